"""The one place where a model meets the test rows."""

from headway.api.projects.predicting import load_system
from headway.api.projects.ranking import about
from headway.api.projects.rivals import selection
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted
from headway.data.media import check_unchanged
from headway.data.ordering import in_content_order
from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.diagnosis.runs.final import judge_test
from headway.diagnosis.runs.results import FinalCheck, rung_of
from headway.metrics.scorer import UndefinedError
from headway.metrics.units import show, show_gap
from headway.store.records import Run
from headway.systems.features.embedded import embed_ahead

_NO_TEST: tuple[str, ...] = ("Label fresh rows for a test set, and add them to the data with test as their split.",)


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
        rungs = [None if rows is None else rung_of(scorer, rows) for rows in (dev, test)]
    except UndefinedError as error:
        raise InputError(f"{run.name} cannot be scored: {error}. Choose another metric.") from error
    assert rungs[0] is not None
    expected = metric.value_at(loss.value + flattery)
    if test is None:
        summary = f"Dev and test are one set, so the {show(rungs[0].value, metric.is_rate)} on dev is optimistic."
        if flattery:
            summary += f" Allowing for the pick among {rivals:,} runs ({show_gap(flattery, metric.is_rate)}), expect "
            summary += f"{show(expected, metric.is_rate)}."
        verdict, gap, uses, steps = "no_test", None, [], _NO_TEST
    else:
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
        *about(metric, work), run.name, summary, rungs[0], rungs[1], gap,
        rivals, flattery, expected, verdict, len(uses), steps,
    )  # fmt: skip


def _answered(work: Workspace, run: Run, rows: Rows) -> Rows:
    if "test" in run.outputs:
        return work.answered(run, rows, "test")
    system = load_system(work, run)
    check_unchanged(rows.features, f"Put it back, or train again with headway fit --run {run.name}.")
    embed_ahead(system.sources, rows.features, work.progress)
    return work.adopted(rows, system.answer_unlabelled(rows.features, len(rows), rows.chain), system.task)
