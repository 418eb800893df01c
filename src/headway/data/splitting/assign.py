"""Giving a split to every row that has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers, count_distinct, sums
from headway.data.classes import find_class
from headway.data.conll import DOCUMENT
from headway.data.dataset import Dataset
from headway.data.errors import InputError, counted, listing
from headway.data.features import as_numbers, typed
from headway.data.numbers import as_text
from headway.data.roles import named_column
from headway.data.sentences import Sentences
from headway.data.splits import BLANK, DEV, SPLITS, TEST, TRAIN, TRAIN_DEV
from headway.data.splitting.dealing import Deck, deal
from headway.data.splitting.sizes import FEWEST_FOR_TEST, FEWEST_ROWS, FOLD_BELOW, FOLDS, held_out_size
from headway.data.splitting.units import deck_of
from headway.data.table import Table
from headway.data.wholes import whole_dataset

_PILES = np.array([TRAIN, DEV, TEST])
_A_NEW_RULE = 0.1  # share of the held-out rows; where fewer break a rule, some cells were merely mended
_LARGEST_DOCUMENT = 0.1  # share of the sentences
_FEWEST_FOR_TRAIN_DEV = 100  # train rows


@dataclass(frozen=True)
class SplitRules:
    target: str | None = None  # COLUMN=VALUE
    time: str | None = None
    stratify: Sequence[str] = ()
    test: bool = True  # whether to keep a test set apart from dev
    seed: int = 0


@dataclass(frozen=True)
class _Plan:
    deck: Deck
    target: Booleans  # rows that dev and test may be drawn from
    time: Floats | None
    each: float  # the size of dev, and of test
    test: bool
    seed: int


def assign_splits(
    dataset: Dataset, table: Table, rules: SplitRules, needs_dev: bool, earlier: tuple[Integers, Integers] | None = None
) -> Dataset:
    """Fill in the blanks; no other row changes split. `Rows.origin` indexes `table`.

    With `needs_dev`, data that came with no dev rows has some of its train rows made dev. `earlier` is the split and
    the fold that each row had before, if any. Tokens are dealt out by the sentence.
    """
    sentences = None if dataset.rows.chain is None else Sentences.of(dataset.rows.chain)
    if (count := len(sentences or dataset)) < FEWEST_ROWS:
        amount = counted(count, "labelled sentence" if sentences else "labelled row")
        why = ", each ended by a blank line" if sentences and table.is_conll and count == 1 else ""
        raise InputError(f"{table.name} has {amount}. It takes {FEWEST_ROWS} or more{why}.")
    if sentences is None:
        return _assigned(dataset, table, rules, needs_dev, earlier)
    # A sentence goes with its rarest tag.
    by_rarity = np.argsort(np.bincount(dataset.rows.labels), kind="stable")
    ranks = np.minimum.reduceat(np.argsort(by_rarity)[dataset.rows.labels[sentences.order]], sentences.starts)
    wholes = whole_dataset(dataset, sentences).labelled(by_rarity[ranks])
    earlier = earlier and (earlier[0][sentences.firsts], earlier[1][sentences.firsts])
    wholes = _by_document(wholes, table, wholes.split if earlier is None else np.maximum(wholes.split, earlier[0]))
    wholes, index = _assigned(wholes, table, rules, needs_dev, earlier), sentences.index
    return replace(dataset, split=wholes.split[index], fold=wholes.fold[index], layout=wholes.layout)


def _by_document(wholes: Dataset, table: Table, known: Integers) -> Dataset:
    """Keep documents whole, if the file marks enough of them and no split that is `known` has torn one already."""
    if wholes.rows.group is not None or DOCUMENT not in table.frame:
        return wholes
    document = table.frame[DOCUMENT].gather(wholes.numbers).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    placed = np.unique(np.column_stack([document, known])[known != BLANK], axis=0)[:, 0]
    if np.bincount(document).max() > _LARGEST_DOCUMENT * len(document) or count_distinct(placed) < len(placed):
        return wholes
    return replace(wholes, rows=replace(wholes.rows, group=document))


def _assigned(
    dataset: Dataset, table: Table, rules: SplitRules, needs_dev: bool, earlier: tuple[Integers, Integers] | None
) -> Dataset:
    plan = _plan(dataset, table, rules)
    dataset = dataset if earlier is None else _remembering(dataset, *earlier, plan, needs_dev)
    split, fresh = _inherited(dataset.split, plan.deck.unit), dataset.split == BLANK
    had_dev = dataset.folded or (split == DEV).any()
    if (split == BLANK).any():
        split = _held_out(split, plan, plan.test)
    if needs_dev and not (split == DEV).any() and not dataset.folded:
        fresh, split = fresh | (split == TRAIN), _held_out(np.where(split == TRAIN, BLANK, split), plan, test=False)
        dataset = dataset.noting("The data has no dev rows, so some of its train rows were made dev.")
    # Rows from elsewhere in a held-out group can be neither trained on nor scored as the target.
    split = np.where(fresh & ~plan.target & np.isin(split, (DEV, TEST)), TRAIN_DEV, split)
    if plan.time is not None and (plan.target & (split == DEV)).any() and dataset.rows.group is None:
        start = plan.time[split == DEV].min()  # nor can those from dev's time or later
        split = np.where(fresh & (split == TRAIN) & ~plan.target & (plan.time >= start), TRAIN_DEV, split)
    for code in (TRAIN, DEV) if needs_dev or fresh.all() else ():
        if not (split == code).any() and not dataset.folded:
            raise InputError(
                f"{table.name} leaves no rows for {SPLITS[code]}. It needs more rows, groups or times, "
                "or blank cells in its split column."
            )

    pool = np.isin(split, (TRAIN, DEV)) & ((dataset.fold >= 0) | (split == DEV) | (fresh & plan.target))
    is_small = pool.sum() < 4 * FOLD_BELOW if dataset.folded else not had_dev and plan.each < FOLD_BELOW
    folds = bool(is_small and plan.time is None and count_distinct(plan.deck.unit[pool]) > 1)
    if rules.target or rules.time:
        split = _with_train_dev(split, fresh & ~(pool & folds), plan)
    fold = _folds(np.where(pool, dataset.fold, -1), pool, plan) if folds else np.full(len(split), -1)
    return replace(dataset, split=split, fold=fold)


def _remembering(dataset: Dataset, split: Integers, fold: Integers, plan: _Plan, needs_dev: bool) -> Dataset:
    """The data's own split column comes first, except that rows once taken from its train to be dev stay so."""
    carved = needs_dev and not (dataset.split == DEV).any()
    taken = (dataset.split == BLANK) | (carved & (dataset.split == TRAIN) & np.isin(split, (TRAIN, TRAIN_DEV, DEV)))
    offending = _offending(np.where(taken, split, BLANK), dataset.rows.group, plan)
    if offending.sum() > _A_NEW_RULE * len(offending):
        return dataset.noting(
            "The earlier split does not fit --target, --time or --group, so the rows were split anew."
        )
    if offending.any():
        rows = counted(int(offending.sum()), "held-out row")
        dataset = dataset.noting(f"Rows keep their splits, so --target, --time or --group no longer holds for {rows}.")
    if not plan.test and (taken & (split == TEST)).any() and plan.target.sum() >= FEWEST_FOR_TEST:
        dataset = dataset.noting("Rows keep their splits, so there is still a test set.")
    if moved := int((~taken & (split != BLANK) & (split != dataset.split)).sum()):
        dataset = dataset.noting(f"The data's split column moves {counted(moved, 'row')} to another split.")
    fold = np.where(taken & (dataset.fold < 0), fold, dataset.fold)
    return replace(dataset, split=np.where(taken, split, dataset.split), fold=fold)


def _offending(split: Integers, group: Integers | None, plan: _Plan) -> Booleans:
    """Mark those of the dev and test rows that break a rule."""
    trained, held = split == TRAIN, np.isin(split, (DEV, TEST))
    offending = ~plan.target[held]
    if group is not None:
        offending |= np.isin(group[held], group[trained])
    elif plan.time is not None and trained.any():
        offending |= plan.time[held] < np.quantile(plan.time[trained], 0.98)
    return offending


def _plan(dataset: Dataset, table: Table, rules: SplitRules) -> _Plan:
    def column(name: str, option: str) -> pl.Series:
        return table.frame[named_column(table.frame.columns, name, option, table.name)][dataset.numbers]

    strata = [column(name, "--stratify") for name in rules.stratify]
    target, aside = np.ones(len(dataset), dtype=bool), []
    each = held_out_size(len(dataset))
    if rules.target:
        name, value = read_target(rules.target)
        cells = as_text(column(name, "--target"))
        target, aside = target_rows(cells, value, table.name), [cells.name]
        each = each if target.all() else min(each, target.sum() / 4)
    time = _times(column(rules.time, "--time"), dataset, table) if rules.time else None
    deck = deck_of(dataset, strata, aside, by_time=time is not None)
    test = rules.test and (target.sum() >= FEWEST_FOR_TEST or dataset.rows.group is not None)
    return _Plan(deck, target, time, each, test and count_distinct(deck.unit[target]) > 2, rules.seed)


def read_target(target: str) -> tuple[str, str]:
    """Return the column and the value."""
    column, equals, value = target.partition("=")
    if not equals:
        raise InputError(f'--target is "{target}". Write it as COLUMN=VALUE, such as source=mobile.')
    return column.strip(), value.strip()


def target_rows(cells: pl.Series, value: str, source: str) -> Booleans:
    values = cells.drop_nulls().unique().sort().to_list()
    if (found := find_class(value, values)) is None:
        raise InputError(f'{source}: no labelled row has "{value}" in {cells.name}. It holds {listing(values, 8)}.')
    return (cells == values[found]).fill_null(False).to_numpy()


def _times(cells: pl.Series, dataset: Dataset, table: Table) -> Floats:
    times, note = typed(cells)
    if times.dtype == pl.String:
        why = note or f"{cells.name} holds neither dates nor numbers. Write dates as 2024-12-31."
        raise InputError(f"{table.name} cannot be split by time: {why}")
    lacking = np.zeros(table.frame.height, dtype=bool)
    lacking[dataset.numbers] = times.is_null().to_numpy()
    table.refuse(lacking, cells.name, "is not a time. Fill it in, or remove the row.")
    return as_numbers(times).to_numpy()


def _inherited(values: Integers, unit: Integers) -> Integers:
    """A new row goes where its group or its copy already is."""
    of_unit = np.full(unit.max() + 1, -1)
    np.maximum.at(of_unit, unit, values)
    return np.where(values >= 0, values, of_unit[unit])


def _held_out(split: Integers, plan: _Plan, test: bool) -> Integers:
    """Deal the blank rows of the target out to train, dev and test. The other blank rows are train."""
    deck, blank = plan.deck, split == BLANK
    drawn = np.flatnonzero(blank & plan.target)
    result = np.where(blank & plan.target, BLANK, split)
    if len(drawn) and plan.time is not None:
        result[drawn] = _by_time(split, drawn, plan, test)
    elif len(drawn):
        held = np.column_stack([sums(deck.kind, split == code) for code in _PILES])
        short = (round(plan.each) * np.array([1, test]) - held.sum(axis=0)[1:]).clip(0)
        short *= min(1, (len(drawn) if held[:, 0].any() else 0.7 * len(drawn)) / max(short.sum(), 1))
        result[drawn] = _PILES[deal(deck.take(drawn), np.array([len(drawn) - short.sum(), *short]), plan.seed, held)]
    result = _inherited(result, deck.unit)
    return np.where(result == BLANK, TRAIN, result)


def _by_time(split: Integers, drawn: Integers, plan: _Plan, test: bool) -> Integers:
    """The latest rows are test, and those before them dev. A group counts at its latest time."""
    assert plan.time is not None
    latest = np.full(plan.deck.unit.max() + 1, -np.inf)
    np.maximum.at(latest, plan.deck.unit, plan.time)
    time = latest[plan.deck.unit]
    moments, counts = np.unique(time[drawn], return_counts=True)
    starts, end = {}, len(moments)
    for code in (TEST, DEV) if test and len(moments) > 2 else (DEV,):
        if (split == code).any():  # the borders stay where they were first drawn
            starts[code] = time[split == code].min()
            end = min(end, int(np.searchsorted(moments, starts[code])))
        elif end > (earliest := 1 + (code == TEST)):
            later = counts[earliest:end][::-1].cumsum()[::-1]
            end = earliest + int(np.abs(later - plan.each).argmin())
            starts[code] = moments[end]
    return np.select([time[drawn] >= start for start in starts.values()] or [False], list(starts) or [TRAIN], TRAIN)


def _with_train_dev(split: Integers, movable: Booleans, plan: _Plan) -> Integers:
    """Hold a random part of the training data out. A unit moves only whole."""
    unit, training = plan.deck.unit, int(np.isin(split, (TRAIN, TRAIN_DEV)).sum())
    drawn = np.flatnonzero(sums(unit, ~(movable & (split == TRAIN)))[unit] == 0)
    short = min(min(held_out_size(training), 0.15 * training) - (split == TRAIN_DEV).sum(), len(drawn) / 2)
    if training < _FEWEST_FOR_TRAIN_DEV or short < 1 or count_distinct(unit[drawn]) < 2:
        return split
    split = split.copy()
    split[drawn[deal(plan.deck.take(drawn), np.array([len(drawn) - short, short]), plan.seed + 1) == 1]] = TRAIN_DEV
    return split


def _folds(fold: Integers, pool: Booleans, plan: _Plan) -> Integers:
    fold = np.where(pool, _inherited(fold, plan.deck.unit), -1)
    drawn = np.flatnonzero(pool & (fold < 0))
    count = max(fold.max() + 1, min(FOLDS, count_distinct(plan.deck.unit[pool])))
    if len(drawn):
        fold[drawn] = deal(plan.deck.take(drawn), np.ones(count), plan.seed + 2)
    return fold
