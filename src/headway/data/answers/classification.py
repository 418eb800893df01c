"""Classes as labels, with predictions, probabilities or both."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.answers.inference import are_probabilities
from headway.data.answers.result import NO_ANSWER, Answers
from headway.data.arrays import Booleans, Floats, Integers, all_classes, sums
from headway.data.classes import Classes, class_key, conventional_positive, find_class, gather_classes, usual_positive
from headway.data.errors import InputError, listing
from headway.data.limits import MOST_CLASSES
from headway.data.numbers import as_text, is_missing, to_numbers
from headway.data.probabilities import check_sums, read_probabilities
from headway.data.roles import Roles
from headway.data.splits import SPLITS
from headway.data.table import Table
from headway.data.tasks.classification import Classification


def read_classification(table: Table, roles: Roles, splits: Integers, positive: str | None) -> Answers:
    assert roles.label is not None
    label, notes = roles.label, list[str]()
    if roles.prediction and not (roles.proba or roles.probas) and _holds_probabilities(table, roles):
        notes.append(f"{roles.prediction} lies between 0 and 1, so it was read as the probability of class 1.")
        roles = replace(roles, prediction=None, proba=roles.prediction)
    guesses = as_text(table.frame[roles.prediction]) if roles.prediction else None
    truths = _without_placeholders(as_text(table.frame[label]), guesses, roles)
    _check_count(table, truths, guesses)
    if len(roles.probas) > MOST_CLASSES:
        raise InputError(
            f"{table.name} has {len(roles.probas):,} columns of probabilities, past the limit of {MOST_CLASSES:,} "
            "classes. Keep the prediction column alone, or merge the rarest classes."
        )
    roles = _by_class_name(roles, truths, notes)
    classes = gather_classes(truths, guesses, roles.probas)
    labels = classes.codes(truths)
    labelled = labels >= 0
    prediction = np.full(len(labels), -1) if guesses is None else classes.codes(guesses)
    _check_overlap(table, classes, labels, prediction)

    # The test rows have no say in any choice.
    open_rows = labelled & (splits != SPLITS.index("test"))
    open_rows = open_rows if open_rows.any() else labelled
    chosen = None if positive is None else _named_class(table, classes, positive)
    sides = None
    if roles.proba or len(roles.probas) == 1:
        sides = _sides_of_one_column(table, roles, splits, classes, chosen, labels, prediction, open_rows)
        chosen = sides[1] if chosen is None else chosen
    if chosen is None and len(classes.names) == 2:
        chosen = usual_positive(classes.names, labels[open_rows], _true_counts(table, classes))

    reader = _Reader(Classification(classes.names, chosen), roles, classes, sides)
    answers = reader.completed(table, splits, labels, prediction)
    if answers.proba is not None and sides is None:
        _check_agreement(table, answers.proba, prediction)
    return replace(answers, notes=tuple(notes), again=reader)


@dataclass(frozen=True)
class _Reader:
    """All that was decided about a table."""

    task: Classification
    roles: Roles
    classes: Classes
    sides: tuple[int, int] | None  # with one column of probabilities: the other class, and its own

    def __call__(self, table: Table, splits: Integers) -> Answers:
        columns = [table.frame[name] if name else None for name in (self.roles.label, self.roles.prediction)]
        codes = [np.full(len(splits), -1) if c is None else self.classes.codes(c) for c in columns]
        return self.completed(table, splits, *codes)

    def completed(self, table: Table, splits: Integers, labels: Integers, prediction: Integers) -> Answers:
        roles = self.roles
        proba: Floats | None = None
        if self.sides is not None:
            values = read_probabilities(table, [_first_proba(roles)], splits)
            proba = np.zeros((len(values), len(self.classes.names)))
            proba[:, self.sides] = all_classes(values)
        elif roles.probas:
            proba = _from_all_columns(table, roles, splits, self.classes)
        if proba is not None and (prediction < 0).any():
            prediction = np.where((prediction < 0) & ~np.isnan(proba).any(axis=1), proba.argmax(axis=1), prediction)
        table.refuse((labels >= 0) & (prediction < 0), roles.prediction or _first_proba(roles), NO_ANSWER)
        return Answers(self.task, labels >= 0, labels, prediction, proba)


def _true_counts(table: Table, classes: Classes) -> Floats | None:
    """Which of two classes is the rarer must not be left to a sample."""
    known = {text: n for text, n in (table.label_counts or {}).items() if text in classes.code_of}
    return sums(classes.codes(pl.Series(list(known))), np.array([*known.values()]), 2) if known else None


def _first_proba(roles: Roles) -> str:
    return roles.proba or next(iter(roles.probas.values()))


def read_class_labels(table: Table, roles: Roles, positive: str | None) -> Answers:
    assert roles.label is not None
    truths = _without_placeholders(as_text(table.frame[roles.label]), None, roles)
    _check_count(table, truths)
    # With no model to tell them apart, `a` and `A` are two classes only among many such pairs: an alphabet.
    letters = [spelling for spelling in truths.drop_nulls().unique() if len(spelling) == 1]
    is_alphabet = len(letters) - len({letter.casefold() for letter in letters}) >= 8
    apart = letters if is_alphabet else []
    if table.is_folder:  # two folders side by side are two classes, however alike their names
        split = table.frame.get_column("split", default=pl.Series([""] * len(truths)))
        places = set(zip(table.source.tolist(), split, truths, strict=True))
        alike = Counter((*place, class_key(name)) for *place, name in places if name)
        apart += [name for *place, name in places if name and alike[*place, class_key(name)] > 1]
    classes = gather_classes(truths, None, apart)
    labels = classes.codes(truths)
    if len(classes.names) == 1:
        raise InputError(f'{table.name}: {roles.label} is "{classes.names[0]}" on every row. Check --label.')
    if len(classes.names) > max(20, 0.5 * truths.count()):
        raise InputError(
            f"{table.name}: {roles.label} has {len(classes.names):,} different values in {truths.count():,} rows, "
            "too many for classes. Check --label."
        )
    chosen = None if positive is None else _named_class(table, classes, positive)
    if chosen is None and len(classes.names) == 2:
        chosen = usual_positive(classes.names, labels[labels >= 0])
    return Answers(Classification(classes.names, chosen), labels >= 0, labels, labels)


def _check_count(table: Table, *columns: pl.Series | None) -> None:
    for cells in columns:
        if cells is not None and (distinct := cells.n_unique()) > MOST_CLASSES:
            raise InputError(
                f"{table.name}: {cells.name} has {distinct:,} different values, past the limit of {MOST_CLASSES:,} "
                "classes. Check that it is the right column, or pass --task regression."
            )


def _holds_probabilities(table: Table, roles: Roles) -> bool:
    labels, guesses = (to_numbers(table.frame[c]).drop_nulls() for c in (roles.label, roles.prediction) if c)
    return len(labels) > 0 and len(guesses) > 0 and are_probabilities(labels.to_numpy(), guesses.to_numpy())


def _without_placeholders(truths: pl.Series, guesses: pl.Series | None, roles: Roles) -> pl.Series:
    """Among numbered classes, an `NA` that the model knows nothing of is a missing label, as R writes it."""
    spellings = truths.drop_nulls().unique()
    words = spellings.filter(to_numbers(spellings).is_null())
    known = {*roles.probas, *([] if guesses is None else guesses.unique())}
    if 0 < len(words) <= len(spellings) - 2 and is_missing(words).all() and known.isdisjoint(words):
        return truths.replace(words.to_list(), None)
    return truths


def _by_class_name(roles: Roles, truths: pl.Series, notes: list[str]) -> Roles:
    """`proba_0` and `proba_1` beside the labels `cat` and `dog` are in scikit-learn's sorted order."""
    names = sorted(truths.drop_nulls().unique())
    numbered = set(roles.probas) == {str(i) for i in range(len(names))}
    if not numbered or all(find_class(number, names) is not None for number in roles.probas):
        return roles
    if (numbers := to_numbers(pl.Series(names))).null_count() == 0:
        names = [names[i] for i in numbers.arg_sort()]
    probas = {name: roles.probas[str(i)] for i, name in enumerate(names)}
    notes.append(f"{listing(probas.values())} were read as {listing(probas)}, in that order.")
    return replace(roles, probas=probas)


def _check_overlap(table: Table, classes: Classes, labels: Integers, prediction: Integers) -> None:
    given, guessed = (np.unique(codes[codes >= 0]) for codes in (labels, prediction))
    if len(given) < 2 or not len(guessed):
        return
    never_guessed, never_given = ~np.isin(labels[labels >= 0], guessed), ~np.isin(prediction[prediction >= 0], given)
    if never_given.all() or (min(never_guessed.mean(), never_given.mean()) > 0.2 and len(labels) >= 20 * len(given)):
        raise InputError(
            f"{table.name}: the labels are {listing(classes.names[c] for c in given)}, but the predictions are "
            f"{listing(classes.names[c] for c in guessed)}. Write both with the same class names."
        )


def _named_class(table: Table, classes: Classes, name: str) -> int:
    code = find_class(name.strip(), classes.names)
    if code is None:
        raise InputError(f'{table.name} has no class "{name}" for --positive. It has {listing(classes.names, 12)}.')
    return code


def _from_all_columns(table: Table, roles: Roles, splits: Integers, classes: Classes) -> Floats:
    columns, codes = list(roles.probas.values()), [classes.code_of[name] for name in roles.probas]
    if len(set(codes)) < len(codes):
        raise InputError(f"{table.name}: two of {listing(columns, 12)} name the same class. Remove one.")
    given = read_probabilities(table, columns, splits)
    check_sums(table, columns, given)
    proba = np.zeros((len(given), len(classes.names)))
    proba[:, codes] = given
    return proba


def _check_agreement(table: Table, proba: Floats, prediction: Integers) -> None:
    """Whatever threshold a model uses, it gives a class more probability on the rows where it predicts it."""
    rows = np.flatnonzero((prediction >= 0) & ~np.isnan(proba).any(axis=1))
    if len(rows) >= 20:
        above_usual = proba[rows, prediction[rows]] - proba[rows].mean(axis=0)[prediction[rows]]
        if above_usual.mean() < -4 * above_usual.std() / np.sqrt(len(rows)) - 1e-9:
            raise InputError(
                f"{table.name}: the probabilities contradict the predictions. "
                "Check that each proba_<class> column is named after the right class."
            )


def _sides_of_one_column(
    table: Table, roles: Roles, splits: Integers, classes: Classes,
    chosen: int | None, labels: Integers, prediction: Integers, open_rows: Booleans,
) -> tuple[int, int]:  # fmt: skip
    """Return the class that the column is not about, and the one that it is."""
    column = _first_proba(roles)
    # A class that only turns up outside train has no probability, and must not stop the reading.
    trained = labelled if (labelled := open_rows & (splits == 0)).any() else open_rows
    pair = np.union1d(labels[trained], prediction[prediction >= 0]) if len(classes.names) > 2 else np.arange(2)
    if len(pair) != 2 or len(classes.names) < 2:
        raise InputError(
            f"{table.name}: {column} alone fits two classes, but there are {len(classes.names)} "
            f"({listing(classes.names)}). Give a proba_<class> column for each, or pass --ignore {column}."
        )
    values = read_probabilities(table, [column], splits)[:, 0]
    tracked = _tracked(values[open_rows], np.where(prediction >= 0, prediction, labels)[open_rows], pair)
    if roles.probas:
        own = classes.code_of[next(iter(roles.probas))]
    else:
        by_name = conventional_positive([classes.names[code] for code in pair])
        choices = chosen, None if by_name is None else pair[by_name], tracked, pair[1]
        own = int(next(code for code in choices if code is not None))
    if own not in pair or tracked not in (None, own):
        other = classes.names[pair[0] if tracked is None else tracked]
        raise InputError(
            f'{table.name}: {column} should be the probability of "{classes.names[own]}", but it does not rise '
            f'with that class. If it belongs to "{other}", call it proba_{other}.'
        )
    return int(pair[pair != own][0]), own


def _tracked(values: Floats, codes: Integers, pair: Integers) -> int | None:
    """Return the class whose rows clearly have the higher values, if either does."""
    low, high = (values[(codes == code) & ~np.isnan(values)] for code in pair)
    if min(len(low), len(high)) < 2:
        return None
    few, many = sorted((low, high), key=len)  # a few values may lie close together by chance
    difference = high.mean() - low.mean()
    spread = np.sqrt(max(few.var(), many.var()) / len(few) + many.var() / len(many))
    return int(pair[int(difference > 0)]) if abs(difference) > 4 * spread + 1e-9 else None
