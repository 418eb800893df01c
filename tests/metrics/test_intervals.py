import numpy as np
import polars as pl
import pytest
from scipy.stats import binom, ttest_rel

from benchmarks.coverage import coverage, settings
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.data.tasks.regression import Regression
from headway.metrics.catalogue import METRICS
from headway.metrics.scorer import Scorer

ERROR = Scorer(Classification(("0", "1"), 1), METRICS["error"])


def rows_with(wrong, group=None):
    return Rows(np.zeros(len(wrong), dtype=int), wrong.astype(int), None, np.ones(len(wrong)), pl.DataFrame(), group)


@pytest.mark.parametrize("n", [20, 50, 150, 1000])
def test_exact_coverage_of_the_error_at_every_true_rate(n):
    intervals = [ERROR.loss(rows_with(np.arange(n) < errors)) for errors in range(n + 1)]
    low, high = np.array([(interval.low, interval.high) for interval in intervals]).T
    rates = np.linspace(0.0005, 0.9995, 2000)[:, None]
    covered = (binom.pmf(np.arange(n + 1), n, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
    assert covered.min() >= 0.93
    assert (covered[n * np.minimum(rates, 1 - rates)[:, 0] >= 30] <= 0.97).all()


@pytest.mark.parametrize(
    "setting", [s for s in settings() if s.name.startswith(("balanced", "normal"))], ids=lambda s: s.name
)
def test_simulated_coverage_with_weights_and_groups(setting):
    population = setting.draw(np.random.default_rng(0), 400_000)
    for metric in (name for name in setting.metrics if name in ("error", "f1", "roc_auc", "rmse", "r2")):
        assert 0.93 <= coverage(setting, metric, 1000, 2000, population)[0] <= 0.97, metric


@pytest.mark.parametrize(("metric", "size"), [("log_loss", 100), ("roc_auc", 400), ("average_precision", 400)])
def test_a_sure_model_s_intervals_allow_for_wrong_labels_that_the_sample_missed(metric, size):
    (setting,) = (s for s in settings() if s.name == "wrong labels, plain")
    population = setting.draw(np.random.default_rng(0), 400_000)
    assert coverage(setting, metric, size, 1000, population)[0] >= 0.93


def test_copies_within_a_group_add_no_certainty():
    wrong = np.arange(400) < 60
    once, tenfold = ERROR.loss(rows_with(wrong)), ERROR.loss(rows_with(wrong.repeat(10), np.arange(400).repeat(10)))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high), abs=1e-3)


def test_a_paired_difference_is_the_paired_t_interval():
    one, other = np.random.default_rng(0).random((2, 30))
    pair = [Rows(np.zeros(30), guesses, None, np.ones(30), pl.DataFrame()) for guesses in (one, other)]
    excess = Scorer(Regression(), METRICS["mae"]).excess(*pair)
    assert (excess.low, excess.high) == pytest.approx(tuple(ttest_rel(one, other).confidence_interval()))
