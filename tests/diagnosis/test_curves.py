import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from headway import InputError, compare_curves, learning_curve
from headway.diagnosis.curves.power_law import fit_power_law, spread

COLUMNS = 20


def linear(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, COLUMNS))
    return x, x[:, 0] + 0.1 * x[:, 1:].sum(axis=1) + rng.normal(size=rows)


def least_squares_rmse(rows, columns=COLUMNS, noise=1.0):
    """The closed form for Gaussian inputs."""
    return np.sqrt(noise * (1 + 1 / rows) * (1 + columns / (rows - columns - 2)))


class FirstColumn:
    """No scikit-learn base class: `fit` and `predict` are enough."""

    def fit(self, x, y):
        self.line = np.polyfit(x[:, 0], y, 1)

    def predict(self, x):
        return np.polyval(self.line, x[:, 0])


def test_an_exact_power_law_is_extended():
    sizes = np.geomspace(100, 1200, 6)
    told = spread(fit_power_law(sizes, 0.05 + 3 * sizes**-0.45, np.zeros((6, 6))).losses(12_000))
    assert told.value == pytest.approx(0.05 + 3 * 12_000**-0.45, rel=0.08)
    assert told.low < 0.05 + 3 * 12_000**-0.45 < told.high


def test_forecasts_cover_the_closed_form():
    told = [learning_curve(LinearRegression(), *linear(1000, seed)).forecast(2).score for seed in range(60)]
    assert np.mean([score.low <= least_squares_rmse(2000) <= score.high for score in told]) >= 0.9


@pytest.mark.parametrize("metric", ["error", "f1", "log_loss"])
def test_a_quarter_of_the_digits_shows_that_more_would_help(metric):
    x, y = load_digits(return_X_y=True)
    curve = learning_curve(
        LogisticRegression(solver="newton-cg"), x[::4] / 16, np.array(list("jihgfedcba"))[y[::4]], metric
    )
    assert curve.can_tell
    assert 0 < curve.forecast(2).gain.low < curve.forecast(2).gain.value < curve.forecast(10).gain.value
    assert json.loads(json.dumps(curve.to_dict()))["forecasts"][1]["rows"] == 10 * curve.rows


def test_a_flat_curve_promises_nothing():
    x, y = linear(4000, 0)
    curve = learning_curve(DummyClassifier(), x, y > 1)
    assert curve.can_tell
    assert curve.forecast(10).gain.high < 0.05 * curve.forecast(1).score.value


def test_a_noisy_curve_says_that_it_cannot_tell():
    rng = np.random.default_rng(0)
    curves = [learning_curve(KNeighborsClassifier(1), rng.random((60, 3)), rng.integers(2, size=60)) for _ in range(10)]
    assert sum("cannot tell" in curve.summary for curve in curves) >= 8


def test_groups_are_never_split():
    rng, group = np.random.default_rng(0), np.arange(100).repeat(6)
    x, y = rng.random((100, 3))[group], rng.integers(2, size=100)[group]
    leaky, honest = (learning_curve(KNeighborsClassifier(1), x, y, groups=g).points[480].value for g in (None, group))
    assert leaky < 0.05 < 0.35 < honest


@pytest.mark.parametrize("form", [pd.DataFrame, coo_matrix, np.ndarray.tolist])
def test_any_form_of_input_gives_the_same_curve(form):
    x, y = linear(600, 0)
    curves = [learning_curve(LinearRegression(tol=1e-12), inputs, y).forecast(2).score.value for inputs in (x, form(x))]
    assert curves[0] == pytest.approx(curves[1], rel=1e-3)


@pytest.mark.parametrize(("rows", "winner"), [(90, "pipeline"), (1000, "end_to_end")])
def test_a_simple_model_wins_until_the_curves_cross(rows, winner):
    sizes = np.arange(30, 1000)
    crossing = sizes[(least_squares_rmse(sizes) < least_squares_rmse(sizes, 1, 1.19)).argmax()]
    contests = [compare_curves(FirstColumn(), LinearRegression(), *linear(rows, seed)) for seed in range(8)]
    assert {contest.winner for contest in contests} <= {winner, None}
    assert any(contest.winner for contest in contests)
    told = [contest.crossing.value for contest in contests if contest.crossing]
    assert crossing / 2 < np.median(told) < crossing * 2


def test_too_few_rows_and_unequal_lengths_are_refused():
    x, y = linear(100, 0)
    for inputs, labels, message in ((x[:10], y[:10], "at least 20 rows"), (x, y[:50], "100 rows, but y has 50")):
        with pytest.raises(InputError, match=message):
            learning_curve(LinearRegression(), inputs, labels)
