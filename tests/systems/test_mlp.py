import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import torch
from click.testing import CliRunner
from sklearn.datasets import make_moons
from sklearn.neural_network import MLPClassifier

import headway
from headway.cli.main import main
from headway.data.tasks.base import Target
from headway.data.tasks.classification import Classification
from headway.models.neural.network import Standardise, multilayer
from headway.remedies import catalogue, model_knobs, networks
from headway.remedies.catalogue import knobs_for
from headway.remedies.situation import Situation
from headway.systems.learners import mlp
from headway.systems.learners.base import Effort
from headway.systems.learners.catalogue import teach_all
from headway.systems.learning import Lesson
from headway.systems.recipe import Recipe
from tests.cli.test_schema import check

X, Y = make_moons(900, noise=0.15, random_state=0)
MOONS = pl.DataFrame({"small": X[:, 0] / 1000, "large": X[:, 1] * 1000 + 5000, "label": np.array(["a", "b"])[Y]})
COURSE = SimpleNamespace(train=(), task=Classification(("a", "b")), factories={"own:make": MLPClassifier})
SMALL = {"hidden_layer_sizes": [32, 32]}
FAULTS = [
    ({"hidden_layer_sizes": [16] * 10, "activation": "logistic"}, "vanishing", "activation=relu"),
    ({"hidden_layer_sizes": [16] * 4, "init": 0.01, "solver": "sgd"}, "vanishing", "init=he"),
    (SMALL | {"alpha": 100, "n_iter_no_change": 40}, "vanishing", "alpha=0.01"),
    ({"hidden_layer_sizes": [32] * 8, "init": 30, "max_iter": 20}, "exploding", "init=he"),
    (SMALL | {"solver": "sgd", "learning_rate_init": 50}, "exploding", "learning_rate_init=0.02"),
    (SMALL | {"max_iter": 2}, "unfinished", "max_iter=200"),
    (SMALL | {"learning_rate_init": 1e-7}, "unfinished", "learning_rate_init=0.001"),
]


def lesson(values, classes):
    fold = np.where(np.arange(len(X)) % 5, -1, 0)
    matrix = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    return Lesson(matrix, [0, 0], Target(values.astype(float), classes), np.ones(len(X)), fold)


def error(taught):
    return np.mean((taught.learner.scores(lesson(Y, 2).matrix)[:, 0] > 0.5) != Y)


def test_a_stored_network_answers_without_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MOONS.write_csv("data.csv")
    arguments = ["fit", "data.csv", "--label", "label", "--model", "mlp", "--set", "hidden_layer_sizes=32,32", "--json"]
    result = json.loads(CliRunner().invoke(main, arguments).stdout)
    assert result["rungs"]["dev"]["value"] < 0.04
    assert result["training"]["fault"] is None and result["training"]["converged"]
    assert [layer["name"] for layer in result["training"]["layers"]] == ["hidden1", "hidden2", "output"]
    script = "import sys; sys.modules['torch'] = None; from headway.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "predict", "data.csv", "--out", "out.csv"], check=True)
    assert (pl.read_csv("out.csv")["prediction"] == MOONS["label"]).mean() > 0.96


def test_without_torch_or_with_a_bad_setting_fit_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(headway.InputError, match="must be a number from 0 to under 1"):
        headway.Project(tmp_path).fit(MOONS, label="label", model="mlp", settings={"dropout": 2})
    monkeypatch.setattr(mlp, "has_torch", lambda: False)
    with pytest.raises(headway.InputError, match=r"headway\[deep\]"):
        headway.Project(tmp_path).fit(MOONS, label="label", model="mlp")


def test_numbers_are_answered_in_their_own_units():
    values = 1e6 + 1e4 * X[:, 0] * X[:, 1]
    scores = mlp.fit_mlp([lesson(values, 0)], SMALL, Effort(0, 1)).learner.scores(lesson(values, 0).matrix)
    assert np.std(scores[:, 0] - values) < 0.1 * values.std()


def test_labels_share_one_network_which_skips_those_that_are_unknown():
    truth = np.column_stack([Y, X[:, 0] > 0.5, np.zeros(len(Y))])
    known = np.where(np.random.default_rng(0).random(truth.shape) < 0.6, np.nan, truth)
    lessons = [lesson(values, 2) for values in known.T]
    (taught,) = teach_all(mlp.MODEL, lessons, SMALL, Effort(0, 1))
    assert ((taught.learner.scores(lessons[0].matrix) > 0.5) == truth).mean(axis=0).min() > 0.96


@pytest.mark.parametrize(("outputs", "classes"), [(2, 2), (4, 4)])
def test_a_module_becomes_a_learner_with_its_probabilities(outputs, classes):
    first, last = (Standardise(torch.arange(1.0, n + 1), torch.arange(2.0, n + 2)) for n in (2, outputs))
    module = torch.nn.Sequential(first, multilayer(2, [5], None, dropout=0.5), multilayer(5, [3], outputs), last).eval()
    wanted = module(torch.tensor(X).float()).softmax(1).detach()[:, int(classes == 2) :]
    np.testing.assert_allclose(mlp.from_module(module, classes).scores(X), wanted, atol=1e-5)


@pytest.mark.parametrize(("settings", "state", "knob"), FAULTS)
def test_a_planted_fault_is_named_and_the_first_remedy_mends_it(settings, state, knob):
    taught = mlp.fit_mlp([lesson(Y, 2)], settings, Effort(0, 1))
    assert taught.chosen["training"] == state and knob in taught.learner.training.knobs[0]
    first = next(knobs_for(Situation(COURSE, Recipe("mlp", settings), taught.chosen), None))
    assert error(mlp.fit_mlp([lesson(Y, 2)], first.recipe.settings, Effort(0, 1))) < 0.04 < error(taught)


@pytest.mark.parametrize("labels", [Y, np.random.default_rng(0).permutation(Y), np.arange(900) % 97 == 0])
@pytest.mark.parametrize(
    "settings", [{}, {"dropout": 0.3, "batch_norm": True}, {"solver": "sgd", "activation": "tanh"}]
)
def test_healthy_training_raises_no_alarm_even_with_nothing_to_learn(labels, settings):
    assert mlp.fit_mlp([lesson(labels, 2)], SMALL | settings, Effort(0, 1)).chosen["training"] == "sound"


@pytest.mark.usefixtures("one_worker")
def test_a_fault_is_kept_with_the_run_shown_in_every_view_and_mended_by_improve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = SMALL | {"solver": "sgd", "learning_rate_init": 1e6}
    headway.Project(tmp_path).fit(MOONS, label="label", model="mlp", settings=settings)
    shown = CliRunner().invoke(main, ["diagnose", "--report", "report.html"]).stdout
    for text in (shown, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "Gradients exploded" in text and "learning_rate_init=0.02" in text
    result = check("diagnose", headway.Project(tmp_path).diagnose().to_dict())
    assert result["training"]["fault"] == result["cautions"][0]["kind"] == "exploding_gradients"
    assert "learning_rate_init" in result["findings"][0]["next"][0]
    monkeypatch.setattr(catalogue, "_REMEDIES", {})  # which leaves the cures alone
    monkeypatch.setattr(catalogue, "_PORTFOLIO", ())
    headway.Project(tmp_path).improve(budget=60, keep_model=True)
    assert headway.Project(tmp_path).runs().to_dict()["runs"][0]["dev"] < 0.04


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_our_estimator_as_a_users_own_is_stored_and_its_training_diagnosed(tmp_path):
    model, settings = "headway.models:MLPClassifier", {"max_iter": 4, "learning_rate_init": 0.003}
    headway.Project(tmp_path).fit(MOONS, label="label", model=model, settings=settings)
    assert headway.Project(tmp_path).diagnose().training.fault == "unfinished_training"
    assert (headway.Project(tmp_path).predict(MOONS)["prediction"] == MOONS["label"]).mean() > 0.8


@pytest.mark.parametrize(
    ("model", "remedy", "changed"),
    [
        ("mlp", networks.dropout, [{"dropout": 0.2}]),
        ("mlp", networks.depth, [{"hidden_layer_sizes": [256] * 3}]),
        ("mlp", model_knobs.l1, [{"l1": 0.01}]),
        ("mlp", model_knobs.longer_training, []),
        ("own:make", networks.easier_training, [{"learning_rate_init": 0.003}]),
        ("own:make", networks.dropout, []),
        ("trees", networks.depth, []),
    ],
)
def test_each_remedy_turns_the_knob_that_a_network_has_for_it(model, remedy, changed):
    knobs = remedy(Situation(COURSE, Recipe(model), {"epochs": 30}))
    assert [knob.recipe.settings for knob in knobs] == changed
