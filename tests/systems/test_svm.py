from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_moons

import headway
from headway.data.tasks.classification import Classification
from headway.remedies import model_knobs
from headway.remedies.situation import Situation
from headway.systems.recipe import Recipe


def moons(rows=900, classes=2):
    """Far from linear, and with columns a million times apart in scale."""
    x, y = make_moons(rows, noise=0.15, random_state=0)
    y = np.where(x[:, 0] > 1.5, 2, y) if classes == 3 else y
    return pl.DataFrame({"small": x[:, 0] / 1000, "large": x[:, 1] * 1000 + 5000, "label": np.array(list("abc"))[y]})


@pytest.mark.parametrize("classes", [2, 3])
def test_inputs_are_scaled_and_the_stored_model_answers(tmp_path, classes):
    project, table = headway.Project(tmp_path), moons(classes=classes)
    project.fit(table, label="label", model="linear-svm")
    project.fit(model="svm")
    first, second = project.runs().to_dict()["runs"]
    assert first["name"] == "svm" and first["dev"] < 0.04 and 0.06 < second["dev"] < 0.2
    assert (headway.Project(tmp_path).predict(table)["prediction"] == table["label"]).mean() > 0.96


@pytest.mark.parametrize(("settings", "model"), [({}, "linear-svm"), ({"kernel": "rbf"}, "svm")])
def test_free_text_goes_to_the_linear_svm_unless_a_kernel_is_asked_for(tmp_path, settings, model):
    rng, project = np.random.default_rng(0), headway.Project(tmp_path)
    labels = rng.integers(0, 3, 500)
    texts = [" ".join([*(f"w{k}" for k in rng.integers(0, 200, 6)), f"topic{label}"]) for label in labels]
    project.fit(pl.DataFrame({"text": texts, "label": labels}), label="label", model="svm", settings=settings)
    (run,) = project.runs().to_dict()["runs"]
    assert run["name"] == model and run["dev"] < 0.03


def test_numbers_and_unknown_kernels_are_refused(tmp_path):
    with pytest.raises(headway.InputError, match="must be rbf or linear"):
        headway.Project(tmp_path).fit(moons(), label="label", model="svm", settings={"kernel": "gauss"})
    with pytest.raises(headway.InputError, match="tells classes apart"):
        headway.Project(tmp_path).fit(moons(), label="large", model="svm")


@pytest.mark.usefixtures("one_worker")
def test_improve_repairs_an_underfitted_svm_by_its_own_knobs(tmp_path):
    project = headway.Project(tmp_path)
    project.fit(moons(1500), label="label", model="svm", settings={"C": 0.3, "gamma": 0.1})
    start = project.runs().to_dict()["runs"][0]["dev"]
    project.improve(budget=120, keep_model=True)
    best = project.runs().to_dict()["runs"][0]
    assert start > 0.07 and best["dev"] < start / 2


@pytest.mark.parametrize(
    ("model", "chosen", "remedy", "changed"),
    [
        ("svm", {"C": 3.0, "gamma": 0.1}, model_knobs.more_capacity, {"gamma": 0.3}),
        ("svm", {"C": 3.0, "gamma": 0.3}, model_knobs.less_capacity, {"gamma": 0.1}),
        ("svm", {"kernel": "poly", "gamma": 0.1}, model_knobs.more_capacity, {"degree": 4}),
        ("svm", {"C": 3.0}, model_knobs.weaker_penalty, {"C": 30.0}),
        ("linear-svm", {"C": 0.1}, model_knobs.l2, {"C": 0.01}),
        ("linear-svm", {"C": 0.1}, model_knobs.l1, {"penalty": "l1"}),
    ],
)
def test_each_remedy_turns_the_knob_that_an_svm_has_for_it(model, chosen, remedy, changed):
    (knob,) = remedy(Situation(SimpleNamespace(train=(), task=Classification(("a", "b"))), Recipe(model), chosen))
    assert knob.recipe.settings == changed
