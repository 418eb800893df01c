import numpy as np
import pytest

from headway import InputError, pipeline_ceilings

ROW = np.arange(1000)


def failing_on(rows):
    def stage(values):
        values[rows] = -1  # in place, as careless stages do
        return values

    return stage


def test_each_stage_is_credited_with_the_rows_that_only_it_still_spoils():
    stages = {
        "detect": (failing_on(ROW < 170), ROW % 7),
        "segment": (failing_on((ROW >= 160) & (ROW < 180)), ROW % 7),
        "read": (failing_on(ROW >= 900), ROW % 7),
    }
    result = pipeline_ceilings(stages, ROW % 7, "accuracy")
    assert result.score.value == pytest.approx(0.72)
    assert [(s.name, round(s.ceiling, 9), round(s.score, 9)) for s in result.stages] == [
        ("detect", 0.16, 0.88), ("read", 0.1, 1.0), ("segment", 0.02, 0.9),
    ]  # fmt: skip
    assert all(stage.low < stage.ceiling < stage.high for stage in result.stages)


def test_numbers_are_scored_by_rmse():
    x = np.linspace(0, 1, 50)
    result = pipeline_ceilings({"shift": (lambda v: v + 1.5, x + 1), "double": (lambda v: 2 * v + 0.25, 2 * x + 2)}, x)
    assert result.metric == "rmse"
    assert [stage.ceiling for stage in result.stages] == pytest.approx([1.0, 0.25])


@pytest.mark.parametrize(("stages", "message"), [([len], "Give the stages"), ({"a": (lambda v: v[:5], ROW)}, "shape")])
def test_bad_stages_are_refused(stages, message):
    with pytest.raises(InputError, match=message):
        pipeline_ceilings(stages, ROW)
