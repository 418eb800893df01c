import numpy as np
import polars as pl
import pytest

from headway import InputError, diagnose, human_level
from tests.builders import causes, ladder


def votes(errors, items=1000, seed=0, first_id=0, gold=True):
    """Each annotator is wrong independently, at their own rate."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=items)
    return pl.concat(
        pl.DataFrame(
            {"id": first_id + np.arange(items), "annotator": f"a{i}", "label": truth ^ (rng.random(items) < error)}
            | ({"gold": truth} if gold else {})
        )
        for i, error in enumerate(errors)
    )


def test_the_consensus_weighs_annotators_as_the_best_rule_would():
    errors = np.array([0.08, 0.35, 0.35, 0.4, 0.4, 0.15, 0.9])
    table = votes(errors, 3000)
    said, truth = table["label"].to_numpy().reshape(7, -1), table["gold"].to_numpy()[:3000]
    best = np.log((1 - errors) / errors) @ (2 * said - 1) > 0
    ours = human_level(table.drop("gold")).consensus["label"].cast(int).to_numpy()
    assert np.mean(ours != truth) < np.mean(best != truth) + 0.005 < np.mean((said.mean(axis=0) > 0.5) != truth) / 3


def test_each_annotators_error_is_counted_on_the_gold_labels():
    table = votes([0.3, 0.1, 0.2])
    counted = table.group_by("annotator").agg((pl.col("label") != pl.col("gold")).mean()).sort("label").rows()
    assert [(person.name, person.error) for person in human_level(table).annotators] == counted


def test_the_floor_is_the_teams_and_its_interval_covers():
    majority_of_five = 10 * 0.2**3 * 0.8**2 + 5 * 0.2**4 * 0.8 + 0.2**5
    floors = [human_level(votes([0.2] * 5, 400, seed)).floor for seed in range(100)]
    assert {floor.who for floor in floors} == {"the team"}
    assert np.mean([floor.low <= majority_of_five <= floor.high for floor in floors]) >= 0.93


def test_without_gold_the_figure_is_called_optimistic():
    level = human_level(votes([0.2] * 3, gold=False))
    assert level.floor.optimistic
    assert "optimistic" in level.summary


def test_the_order_of_votes_changes_nothing():
    table = votes([0.1, 0.2, 0.3], 200)
    assert human_level(table).to_dict() == human_level(table.sample(fraction=1, shuffle=True, seed=0)).to_dict()


def test_the_floors_own_doubt_widens_the_bias():
    table = ladder(train=10, dev=10)
    few, many = (diagnose(table, annotations=votes([0.15] * 3, items)) for items in (40, 4000))
    assert (causes(few), causes(many)) == ([], ["avoidable_bias"])
    assert many.rungs["floor"].source == "human"
    assert many.findings[0].cost == pytest.approx(0.1 - many.human.floor.value)


def test_the_two_by_three_table_of_the_method():
    """General data 4, 7, 10 and target data 6, 6, 6."""
    parts = {"web": ladder(train=7, train_dev=10), "car": ladder(train=6, dev=6)}
    table = pl.concat(part.with_columns(source=pl.lit(name)) for name, part in parts.items())
    people = [
        ladder(dev=error).select(
            id=pl.int_range(pl.len()) + 10**6 * error,
            annotator=1,
            label="prediction",
            gold="label",
            source=pl.lit(name),
        )
        for name, error in (("web", 4), ("car", 6))
    ]
    diagnosis = diagnose(table, annotations=pl.concat(people))
    cells = {
        side: [round(100 * cell.value, 6) for cell in column.values()]
        for side, column in diagnosis.two_by_three.items()
    }
    assert cells == {"general": [4, 7, 10], "target": [6, 6, 6]}
    assert {name: level.value for name, level in diagnosis.human.by_source.items()} == pytest.approx(
        {"web": 0.04, "car": 0.06}
    )
    assert "data_mismatch" not in causes(diagnosis)


def test_ids_tell_general_items_from_target_items():
    table = ladder(n=3000, train=1, train_dev=1, dev=10).with_row_index("id")
    people = pl.concat([votes([0.01], 3000), votes([0.1], 3000, first_id=6000)])
    assert causes(diagnose(table, annotations=people)) == []
    assert diagnose(table, annotations=people.tail(3000)).two_by_three["general"]["human"] is None
    assert causes(diagnose(table, annotations=people.head(3000))) == ["data_mismatch"]


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (votes([0.1]).drop("annotator"), {}, "lacks annotator"),
        (votes([0.1, 0.1]).with_columns(gold="label"), {}, "differs from an earlier row"),
        (votes([0.1]).with_columns(pl.col("label") + 1), {}, "The annotations use 2"),
        (votes([0.1]), {"human": 0.1}, "cannot go with --human"),
    ],
)
def test_bad_annotations_are_refused(people, options, message):
    with pytest.raises(InputError, match=message):
        diagnose(ladder(n=100, dev=10), annotations=people, **options)
