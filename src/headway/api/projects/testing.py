"""The one place where a model meets the test rows."""

from headway.api.projects.predicting import load_system
from headway.api.projects.ranking import about, rank
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted
from headway.data.media import check_unchanged
from headway.data.ordering import in_content_order
from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.diagnosis.result import Rung
from headway.diagnosis.runs.final import judge_test
from headway.diagnosis.runs.results import FinalCheck
from headway.diagnosis.runs.selection import optimism
from headway.metrics.scorer import Scorer, UndefinedError
from headway.metrics.units import show, show_gap
from headway.store.records import Run
from headway.systems.features.embedded import embed_ahead

_MOST_RIVALS = 300  # runs far down the ranking could hardly have won


def final_check(work: Workspace, run: Run) -> FinalCheck:
    table = work.tables[run.table]
    dataset = work.dataset(table, ["dev", "test"])
    dev = work.answered(run, dataset.rows.take(dataset.marking("dev")), "dev")
    scorer, sealed = work.scorer(dev), dataset.rows.take(dataset.marking("test"))
    metric = scorer.metric
    if not len(sealed) and run.source == "add":
        raise InputError(f"{run.name} came with no test rows. Add its predictions again, with test=FILE beside dev.")
    if len(sealed) and not run.can_be_tested:
        raise InputError(f"{run.name} has no saved model. Train it with headway fit --run {run.name}.")
    try:
        loss, (rivals, flattery) = scorer.loss(dev), selection(work, scorer, run, dev)
        test = _answered(work, run, sealed) if len(sealed) else None
        rungs = [
            None if rows is None else Rung.of(metric.from_loss(scorer.loss(rows)), len(rows)) for rows in (dev, test)
        ]
    except UndefinedError as error:
        raise InputError(f"{run.name} cannot be scored: {error}. Choose another metric.") from error
    assert rungs[0] is not None
    expected = metric.value_at(loss.value + flattery)
    if test is None:
        summary = f"Dev and test are one set, so the {show(rungs[0].value, metric.is_rate)} on dev is optimistic."
        if flattery:
            summary += f" Allowing for the pick among {rivals:,} runs ({show_gap(flattery, metric.is_rate)}), expect "
            summary += f"{show(expected, metric.is_rate)}."
        steps: tuple[str, ...] = (
            "Label fresh rows for a test set, and add them to the data with test as their split.",
        )
        return FinalCheck(
            *about(metric, work),
            run.name,
            summary,
            rungs[0],
            None,
            None,
            rivals,
            flattery,
            expected,
            "no_test",
            0,
            steps,
        )

    if (lacking := work.reference().sizes["test"] - len(test)) > 0 and table.dev_rows == work.reference().dev_rows:
        whole = f"the project's test {work.task.row_name}s"
        work.note(f"{run.name} has no answer for {lacking:,} of {whole}, so this score may flatter it.")
    both = Predictions(work.task, {"dev": in_content_order(dev), "test": in_content_order(test)}, {}, {})
    verdict, gap, summary, steps = judge_test(both, metric, rivals, flattery)
    uses = work.store.count_test(run)  # on disk before the score is shown
    if len(set(uses)) > 1:
        work.note(
            f"Test has now scored {counted(len(set(uses)), 'run')}. Choosing among them by it makes it a second "
            "dev set, and its score optimistic too."
        )
    return FinalCheck(
        *about(metric, work),
        run.name,
        summary,
        rungs[0],
        rungs[1],
        gap,
        rivals,
        flattery,
        expected,
        verdict,
        len(uses),
        steps,
    )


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


def _answered(work: Workspace, run: Run, rows: Rows) -> Rows:
    if "test" in run.outputs:
        return work.answered(run, rows, "test")
    system = load_system(work, run)
    check_unchanged(rows.features, f"Put it back, or train again with headway fit --run {run.name}.")
    embed_ahead(system.sources, rows.features, work.progress)
    return work.adopted(rows, system.answer_unlabelled(rows.features, len(rows), rows.chain), system.task)
