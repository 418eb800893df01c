import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from headway.data.loading import load_dataset
from headway.data.roles import Choices
from headway.diagnosis.leakage.copies import copied_rows
from headway.diagnosis.leakage.removal import leaking_rows
from headway.diagnosis.mismatch.drift import moved_columns
from headway.metrics.catalogue import choose_metric
from headway.metrics.scorer import Scorer
from headway.remedies import families, labels, mismatch, model_knobs
from headway.remedies.situation import Situation
from headway.systems.course import Course, course_of
from headway.systems.recipe import Recipe
from headway.systems.saving import from_bytes, to_bytes
from headway.systems.training import train


def world(rows, seed, classes=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    signal = 2 * x[:, 0] + x[:, 1] + 0.15 * rng.normal(size=rows)
    label = np.searchsorted({2: [0.0], 3: [-1.0, 1.0]}[classes], signal) if classes else signal
    return pl.DataFrame(x, schema=["a", "b", "c"]).with_columns(echo=x[:, 0] + 0.3 * rng.normal(size=rows), label=label)


def course(train_rows, dev_rows, metric=None, costs=None, factory=None):
    plain = course_of(load_dataset({"train": train_rows, "dev": dev_rows}, Choices())[0])
    scorer = Scorer(plain.task, choose_metric(metric, plain.task, plain.dev, costs))
    return Course(**vars(plain) | {"scorer": scorer, "find_copies": leaking_rows, "factories": {"own:model": factory}})


def first_knob(remedy, given, recipe, index=0):
    """Return the dev losses before and after, once the saved system has been seen to hold the whole recipe."""
    known = {}
    before = train(given, recipe, known)
    knobs = list(remedy(Situation(given, recipe, before.chosen, tuple(moved_columns(given.train, given.dev)))))
    after = train(given, knobs[index].recipe, known)
    loaded = from_bytes(to_bytes(after.system), lambda types: None)
    assert loaded.answer(given.dev).prediction == pytest.approx(after.system.answer(given.dev).prediction)
    assert given.scorer.value(loaded.answer(given.dev)) < given.scorer.value(after.dev) * 1.2 + 0.02
    return given.scorer.value(before.dev), given.scorer.value(after.dev)


def flipped(table, chance, to):
    return table.with_columns(
        label=pl.when(pl.Series(np.random.default_rng(5).random(len(table))) < chance).then(to).otherwise("label")
    )


TRAIN, DEV = world(2400, 0), world(900, 1)
GAPS = pl.when(pl.Series(np.arange(900) % 2 == 0)).then("a").alias("a")
CONFUSED = flipped(world(2400, 0, 3), 0.45 * (pl.col("label") == 1), 2), world(900, 1, 3)
ON_THE_DATA = {
    "a shift": (mismatch.align, TRAIN.with_columns(pl.col("a") + 1.5), DEV),
    "a bend": (mismatch.align, TRAIN.with_columns(pl.col("a") ** 3 / 4 + 1), DEV),
    "renamed values": (
        mismatch.align,
        TRAIN.select("label", k=pl.when(pl.col("a") > 0.2).then(pl.lit("hi")).otherwise(pl.lit("lo"))),
        DEV.select("label", k=pl.when(pl.col("a") > 0.2).then(pl.lit("HIGH")).otherwise(pl.lit("LO"))),
    ),
    "a lost column": (mismatch.drop_unstable, TRAIN, DEV.with_columns(a=pl.lit(None, pl.Float64))),
    "gaps": (mismatch.damage, TRAIN, DEV.with_columns(GAPS)),
    "noise": (mismatch.damage, TRAIN, DEV.with_columns(pl.col("a") + 1.5 * np.random.default_rng(2).normal(size=900))),
    "class shares": (
        mismatch.class_shares,
        TRAIN.drop("a").filter((pl.col("label") == 0) | (pl.col("c") > 1.6)).drop("c"),
        DEV.drop("a", "c"),
    ),
    "another rule": (mismatch.target_rows, TRAIN.with_columns(label=(pl.col("c") > 0) * 1), DEV),
    "a corrector": (mismatch.corrector, TRAIN.with_columns(label=(pl.col("a") > 0.8) * 1), DEV),
    "confused answers": (labels.confusion, *CONFUSED),
    "confused labels": (labels.confused_labels, *CONFUSED),
}


@pytest.mark.parametrize("model", ["trees", "own:model"])
@pytest.mark.parametrize("fault", ON_THE_DATA)
def test_a_remedy_on_the_data_repairs_its_fault_for_any_model(fault, model):
    remedy, *rows = ON_THE_DATA[fault]
    before, after = first_knob(remedy, course(*rows, factory=LogisticRegression), Recipe(model))
    assert after < 0.85 * before


def test_reweighting_helps_a_model_that_cannot_fit_both_regions():
    def curved(table):
        return table.with_columns(label=pl.col("a") ** 2)

    before, after = first_knob(
        mismatch.reweight, course(curved(TRAIN), curved(DEV.filter(pl.col("a") > 0.7))), Recipe("linear")
    )
    assert after < 0.75 * before


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("classes", [0, 3])
def test_each_treatment_of_suspects_helps_a_model_that_learns_them_by_heart(classes, index):
    noisy = flipped(world(2400, 0, classes), 0.25, pl.col("label").reverse())
    before, after = first_knob(
        labels.suspects, course(noisy, world(900, 1, classes)), Recipe("kernel", {"gamma": 30, "l2": 0.3}), index
    )
    assert after < 0.85 * before


@pytest.mark.parametrize(
    "factory",
    [
        lambda: DecisionTreeClassifier(max_depth=1),
        lambda: RandomForestClassifier(20, max_depth=1),
        lambda: GradientBoostingClassifier(max_depth=1, n_estimators=15),
        lambda: HistGradientBoostingClassifier(max_leaf_nodes=2, max_iter=15),
        lambda: LGBMClassifier(num_leaves=2, n_estimators=15, verbosity=-1),
        lambda: XGBClassifier(max_depth=1, n_estimators=5),
        lambda: make_pipeline(StandardScaler(), KNeighborsClassifier(2000)),
    ],
)
def test_more_capacity_helps_common_estimators_that_have_too_little(factory):
    rings = [table.with_columns(label=(pl.col("a").abs() + pl.col("b") > 0.9) * 1) for table in (TRAIN, DEV)]
    before, after = first_knob(model_knobs.more_capacity, course(*rings, factory=factory), Recipe("own:model"))
    assert after < 0.8 * before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("factory", "remedies"),
    [
        (LogisticRegression, "l1 l2 weaker_penalty longer_training"),
        (SVC, "l2 weaker_penalty"),
        (lambda: RandomForestClassifier(10), "less_capacity subsampling"),
        (lambda: GradientBoostingClassifier(n_estimators=10), "longer_training subsampling early_stopping"),
        (
            lambda: HistGradientBoostingClassifier(max_iter=10),
            "l2 less_capacity longer_training subsampling early_stopping",
        ),
        (
            lambda: LGBMClassifier(n_estimators=10, verbosity=-1),
            "l1 l2 less_capacity longer_training subsampling early_stopping",
        ),
        (lambda: XGBClassifier(n_estimators=10), "l1 l2 less_capacity longer_training subsampling early_stopping"),
    ],
)
def test_each_knob_of_a_common_estimator_can_be_turned_and_changes_it(factory, remedies):
    given, recipe = (
        course(flipped(TRAIN.head(300), 0.2, 1 - pl.col("label")), DEV, factory=factory),
        Recipe("own:model"),
    )
    before = train(given, recipe)
    for name in remedies.split():
        knob = next(getattr(model_knobs, name)(Situation(given, recipe, {})))
        after = train(given, knob.recipe)
        assert not np.array_equal(after.scores, before.scores) or (name, factory) == (
            "longer_training",
            LogisticRegression,
        )


def test_bagging_helps_a_lone_tree_and_pairs_help_a_line():
    noisy = course(flipped(TRAIN, 0.2, 1 - pl.col("label")), DEV, factory=DecisionTreeClassifier)
    before, after = first_knob(families.bagging, noisy, Recipe("own:model"))
    assert after < 0.8 * before
    products = [table.with_columns(label=pl.col("a") * pl.col("b")) for table in (TRAIN, DEV)]
    before, after = first_knob(families.better_features, course(*products), Recipe("linear"))
    assert after < 0.1 * before


@pytest.mark.parametrize(("metric", "costs"), [("f1", None), ("balanced_error", None), (None, {"1": {"0": 20}})])
def test_a_threshold_is_tuned_for_the_metric(metric, costs):
    rare = [
        world(4000, seed).select("b", "echo", "c", label=(pl.col("a") + pl.col("c").shuffle(0) > 2.2) * 1)
        for seed in (0, 1)
    ]
    given = course(*rare, metric=metric, costs=costs)
    before, after = (
        given.scorer.value(train(given, Recipe("linear", steps=steps)).dev) for steps in ({}, {"threshold": True})
    )
    assert after < 0.92 * before


def test_copies_and_near_copies_are_removed_from_train_and_nothing_else():
    near = DEV.slice(300, 300).with_columns(pl.col("a", "b") + 0.002)
    given = course(pl.concat([TRAIN, DEV.head(300), near]), DEV)
    copied = copied_rows(given.train, given.dev)
    planted = given.train.origin >= len(TRAIN)
    assert copied[planted].mean() > 0.99 and copied[~planted].mean() < 0.02


STEPS = [
    {"learn_dev": 3, "target_weight": 50.0},
    {"correct": True},
    {"recalibrate": "shares"},
    {"recalibrate": "confusion"},
    {"unconfuse": 2},
    {"threshold": True},
    {"align": ["a"], "correct": True},
]


@pytest.mark.parametrize("steps", STEPS, ids=str)
def test_no_dev_row_is_answered_by_what_has_seen_its_label(steps):
    given, recipe = course(TRAIN.head(500), DEV.head(240), metric="f1"), Recipe("trees", steps=steps)
    fold = np.arange(240) % steps.get("learn_dev", steps.get("unconfuse", 5))
    spoilt = np.where(fold == 0, 1 - given.dev.labels, given.dev.labels)
    other = Course(**vars(given) | {"dev": type(given.dev)(**vars(given.dev) | {"labels": spoilt}), "cache": {}})
    one, two = train(given, recipe), train(other, recipe)
    assert np.array_equal(one.scores[fold == 0], two.scores[fold == 0])
    assert np.array_equal(one.dev.prediction[fold == 0], two.dev.prediction[fold == 0])
    assert not (np.array_equal(one.scores, two.scores) and np.array_equal(one.dev.prediction, two.dev.prediction))
