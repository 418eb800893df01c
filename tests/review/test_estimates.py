import numpy as np
import polars as pl
import pytest

from headway import InputError, Project
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.data.tasks.regression import Regression
from headway.diagnosis.labels.audit import draw_audit, measure_audit
from headway.diagnosis.tags import sample_errors
from headway.metrics.catalogue import METRICS
from headway.metrics.scorer import Scorer
from tests.builders import customers, graded

ERROR = Scorer(Classification(("a", "b")), METRICS["error"])


def rows_of(labels, prediction, first, proba=None, weight=None):
    weight = np.ones(len(labels)) if weight is None else weight
    return Rows(labels, prediction, proba, weight, pl.DataFrame(), origin=first + np.arange(len(labels)))


def test_at_ten_percent_error_five_tags_in_a_hundred_can_bring_half_a_point():
    errors = sample_errors(ERROR, rows_of(np.zeros(5000, int), (np.arange(5000) < 500) * 1, 0), 100)
    drawn = errors.sample.rows
    dog, blur = errors.ceilings({"dog": drawn[:5], "blur": drawn[:50]}, drawn)
    assert (0.1 - dog.ceiling, 0.1 - blur.ceiling) == pytest.approx((0.095, 0.05))


@pytest.mark.parametrize("kind", ["plain", "weighted", "rmse"])
def test_ceilings_are_unbiased_and_their_intervals_cover(kind):
    rng, found = np.random.default_rng(0), []
    for trial in range(300):
        tagged = rng.random(3000) < 0.2
        if kind == "rmse":
            scorer, truth = Scorer(Regression(), METRICS["rmse"]), np.sqrt(0.8 + 0.2 * 4) - np.sqrt(0.8)
            rows = rows_of(np.zeros(3000), rng.normal(size=3000) * (1 + tagged), 3000 * trial)
        else:
            weight = 1 + 4.0 * tagged if kind == "weighted" else None
            scorer, truth = ERROR, 0.1 * (1 / 1.8 if kind == "weighted" else 0.2)
            rows = rows_of(np.zeros(3000, int), (rng.random(3000) < 0.1) * 1, 3000 * trial, weight=weight)
        errors = sample_errors(scorer, rows, 100)
        (tag,) = errors.ceilings({"tag": rows.origin[tagged]}, errors.sample.rows[:60])
        found.append((tag.ceiling / truth, tag.low <= truth <= tag.high))
    ratio, covered = np.mean(found, axis=0)
    assert ratio == pytest.approx(1, abs=0.05) and covered >= 0.93


@pytest.mark.parametrize("seen_by_model", [1.0, 0.7])
def test_the_audit_is_unbiased_covers_and_beats_a_uniform_draw(seen_by_model):
    rng, found = np.random.default_rng(0), []
    for trial in range(400):
        wrong = rng.random(4000) < 0.05  # the true class is always 0
        fooled = wrong & (rng.random(4000) > seen_by_model)
        sure = np.where(fooled, rng.beta(1, 30, 4000), rng.beta(12, 0.4, 4000))
        rows = rows_of(wrong * 1, (sure < 0.5) * 1, 4000 * trial, np.column_stack([sure, 1 - sure]))
        sample = draw_audit(ERROR.task, rows)
        judged = np.arange(len(sample.rows)) < 100
        audit = measure_audit(
            ERROR, "dev", sample, judged, rows.take(sample.rows[judged] - 4000 * trial), np.zeros(100, int)
        )
        found.append((audit.rate.value, audit.rate.low <= 0.05 <= audit.rate.high, audit.cost.value))
    rates, covered, costs = np.array(found).T
    assert rates.mean() == pytest.approx(0.05, abs=0.003) and covered.mean() >= 0.92
    assert costs.mean() == pytest.approx(0.05 * (2 * seen_by_model - 1), abs=0.005)
    assert rates.std() < np.sqrt(0.05 * 0.95 / 100) * (0.5 if seen_by_model == 1 else 1)


@pytest.mark.parametrize("labels_are_wrong", [True, False])
def test_the_measured_rate_replaces_the_suspected_one(tmp_path, labels_are_wrong):
    project, noisy = Project(tmp_path), customers(8000, noise=0.12)
    (suspected,) = project.fit(noisy, "churn").findings
    assert (suspected.cause, suspected.suspected) == ("label_noise", True)
    truth = (customers(8000) if labels_are_wrong else noisy)["churn"]
    with project.review() as review:
        for row in review._desk.queues["audit"]:
            review._desk.act("audit", row, "label", truth[row - 1])
        rate = review.summary().audit.rate
    diagnosis = project.diagnose()
    assert diagnosis.label_errors.rate == rate.value and diagnosis.rungs["dev"].value > 0.1  # an audit changes no label
    if labels_are_wrong:
        assert rate.low < 0.12 < rate.high
        assert (diagnosis.findings[0].suspected, diagnosis.findings[0].rate) == (False, rate.value)
    else:
        assert rate.value == 0 and diagnosis.verdict != "label_noise"


def test_labels_to_correct_are_drawn_from_dev_and_test_alike_whatever_the_run(tmp_path):
    project = Project(tmp_path)
    project.add(graded(range(300), test_wrong=range(300)), "a")
    project.add(graded(range(600, 700), test_wrong=range(900, 1000)), "b")
    with project.review("a", size=400) as a, project.review("b", size=400) as b:
        queue = np.array(a._desk.queues["correct"])
        assert queue.tolist() == b._desk.queues["correct"]
        assert max(a._desk.queues["errors"] + a._desk.queues["audit"]) <= 1000
    assert (queue > 1000).mean() == pytest.approx(0.5, abs=0.06)
    assert ((queue - 1) % 1000 < 300).mean() == pytest.approx(0.3, abs=0.06)


def test_corrections_rank_again_leave_the_file_alone_and_can_be_taken_back(tmp_path):
    project, table = Project(tmp_path), graded(range(20), test_wrong=range(5))
    table.write_csv(tmp_path / "a.csv")
    before = (tmp_path / "a.csv").read_bytes()
    project.add(tmp_path / "a.csv")
    project.add(graded(range(50, 60)), "b")
    fixes = table.filter(pl.col("label") != pl.col("prediction")).select("id", correction="prediction")
    with project.review("a") as review:
        review.load(fixes)
        assert [(run.name, run.dev) for run in project.runs().runs] == [("a", 0), ("b", pytest.approx(0.03))]
        assert project.test("a").test.value == 0
        review.revert()
    assert [run.name for run in project.runs().runs] == ["b", "a"] and (tmp_path / "a.csv").read_bytes() == before


def test_tags_notes_and_corrections_come_back_from_csv_as_they_were(tmp_path):
    one, other = Project(tmp_path / "one"), Project(tmp_path / "other")
    for project in (one, other):
        project.add(graded(range(200), test_wrong=[], remark=["=1+1", "fine"]))
    with one.review() as review:
        desk = review._desk
        rows, held = desk.queues["errors"], next(row for row in desk.queues["correct"] if row > 1000)
        for row, action, value in (
            (0, "tag", "=SUM(A1)"),
            (0, "tag", "50%"),
            (1, "note", 'a, "b"\nc'),
            (2, "seen", ""),
        ):
            desk.act("errors", rows[row], action, value)
        desk.act("correct", held, "label", str(1 - int(desk.given_label(held))))
        review.export(tmp_path / "one.csv")
    with other.review() as review:
        review.load(tmp_path / "one.csv")
        review.export(tmp_path / "other.csv")
        assert [tag.tag for tag in review.summary().tags] == ["=SUM(A1)", "50%"] and review.summary().reviewed == 3
    assert (tmp_path / "one.csv").read_text() == (tmp_path / "other.csv").read_text()
    sheet = pl.read_csv(tmp_path / "one.csv", infer_schema=False)
    assert sheet.filter(split="test")["prediction"].to_list() == [None]
    assert not any(cell.startswith("=") for row in sheet.rows() for cell in row if cell)


def test_one_bad_line_imports_nothing(tmp_path):
    project = Project(tmp_path)
    project.add(graded(range(200)))
    (tmp_path / "tags.csv").write_text("row,tags,correction\n1,dark,\n2,,maybe\n")
    with project.review() as review:
        with pytest.raises(InputError, match=r'tags.csv, line 3: "maybe" is not a class'):
            review.load(tmp_path / "tags.csv")
        with pytest.raises(InputError, match="another project"):
            review.load(pl.DataFrame({"row": [1], "id": [77], "tags": ["dark"]}))
        assert review.summary().tags == ()
