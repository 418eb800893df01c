"""The runs that a run was picked from, and how much that flatters it."""

from headway.api.projects.ranking import rank
from headway.api.projects.workspace import Workspace
from headway.data.rows import Rows
from headway.diagnosis.runs.selection import optimism
from headway.metrics.scorer import Scorer
from headway.store.records import Run

_MOST_RIVALS = 300  # runs far down the ranking could hardly have won


def selection(work: Workspace, scorer: Scorer, run: Run, dev: Rows) -> tuple[int, float]:
    """Return how many runs it was picked from, and by how much that flatters its loss on dev."""
    runs, own = {one.name: one for one in work.store.runs()}, work.tables[run.table].dev_rows
    rivals = [one for one in rank(work).runs if one.dev_rows == own and one.dev is not None]
    # A run that breaks a limit was never a candidate, unless this one does too.
    standing = next(one for one in rivals if one.name == run.name)
    rivals = [
        one
        for one in rivals
        if (one.meets_limits is not False and not one.remark) or standing.meets_limits is False or one is standing
    ]
    bare = dev.with_features(())
    answers = [work.answered(runs[one.name], bare, "dev") for one in rivals[:_MOST_RIVALS]]
    behind = scorer.value(dev) - min(map(scorer.value, answers))
    return len(rivals), max(optimism(scorer, answers) - behind, 0.0)
