import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, f1_score

from headway import diagnose


def test_confusions_are_the_largest_cells_and_their_ceilings_are_exact():
    rng = np.random.default_rng(0)
    labels, weight = rng.integers(4, size=900), rng.uniform(1, 3, 900)
    guesses = np.where(rng.random(900) < 0.1 * (1 + labels), (labels + 1) % 4, labels)
    first = diagnose(
        pl.DataFrame({"label": labels, "prediction": guesses, "w": weight}), metric="f1", weight="w"
    ).confusions[0]
    assert (first.label, first.prediction, first.n) == ("3", "0", confusion_matrix(labels, guesses)[3, 0])
    before, after = (
        f1_score(labels, g, average="macro", sample_weight=weight) for g in (guesses, np.where(labels == 3, 3, guesses))
    )
    assert first.ceiling == pytest.approx(after - before)


def test_a_multilabel_confusion_is_one_label_one_way():
    table = pl.DataFrame(
        {
            "label_a": [1, 1, 0, None],
            "prediction_a": [0, 0, 0, 1],
            "label_b": [0, 1, 1, 1],
            "prediction_b": [1, 1, 1, 1],
        }
    )
    found = [(c.label, c.prediction, c.ceiling) for c in diagnose(table).confusions]
    assert found == [("a", "not a", pytest.approx(2 / 7)), ("not b", "b", pytest.approx(1 / 7))]


def scored(sharpness, n=5000, seed=0):
    rng = np.random.default_rng(seed)
    scores = 2 * rng.normal(size=n)
    return pl.DataFrame({"label": rng.random(n) < expit(scores), "proba": expit(sharpness * scores)})


@pytest.mark.parametrize(("sharpness", "state"), [(1, "calibrated"), (3, "overconfident"), (0.4, "underconfident")])
def test_calibration_agrees_with_scikit_learn(sharpness, state):
    table = scored(sharpness)
    calibration, proba = diagnose(table).calibration, table["proba"].to_numpy()
    right = (proba > 0.5) == table["label"].to_numpy()
    accuracy, confidence = calibration_curve(right, np.maximum(proba, 1 - proba), n_bins=10, strategy="quantile")
    assert calibration.state == state
    assert calibration.error == pytest.approx(np.abs(accuracy - confidence).mean())


def test_true_probabilities_are_seldom_called_miscalibrated():
    assert np.mean([diagnose(scored(1, 300, seed)).calibration.state != "calibrated" for seed in range(100)]) <= 0.05


def test_faults_of_calibration_that_cancel_out_are_each_shown():
    right = np.concatenate([np.arange(1000) < 800, np.arange(1000) < 750])
    calibration = diagnose(pl.DataFrame({"label": right, "proba": np.repeat([0.6, 0.95], 1000)})).calibration
    assert calibration.state == "miscalibrated" and calibration.confidence == pytest.approx(calibration.accuracy)
    assert "95% sure it is right 75% of the time, and where it is 60% sure, 80%" in calibration.summary
