"""Learning one space for rows and for what classes mean, so that a class needs no examples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn import functional

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError, listing
from headway.models.neural.loop import Group, seeded, train
from headway.models.neural.network import Standardise, linear, outputs_of
from headway.models.settings import NONE, POSITIVE, SWITCH, Rule, sample_weights
from headway.models.transfer.estimator import AUTO, Featured
from headway.models.transfer.lessons import CHUNK, checked
from headway.models.transfer.meanings import EMBED, Embed, class_vectors, embedded, places_in
from headway.models.transfer.reading import through
from headway.models.transfer.rows import checked_classes

_STEPS, _RATE, _SAME_SPACE_RATE = 1000, 1e-3, 2e-4
_CLASS_PACE = 10.0  # for the classes' own map, whose inputs are small


def margin_loss(scores: Tensor, labels: Tensor, margin: float | None) -> Tensor:
    """How far each row's own class falls short of beating the best other by the margin. `scores` is (rows, classes).

    With no margin it only pulls each row to its own class, which is done best by putting everything at one point.
    """
    own = scores.gather(1, labels[:, None])[:, 0]
    if margin is None:
        return 1 - own
    return functional.relu(margin + scores.scatter(1, labels[:, None], -torch.inf).amax(dim=1) - own)


class Direction(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return functional.normalize(inputs, dim=1)


@dataclass(eq=False, repr=False)
class ZeroShotNetwork(ClassifierMixin, Featured):  # type: ignore[misc]
    """Maps rows and the classes' vectors to one space, by the classes that have examples, and takes the nearest class.

    `classes` is a list of names, or a dict from each class to a description or to attributes; `embed` turns words into
    vectors. With `same_space`, rows come from the classes' own encoder, and one map for both starts from their
    likeness; "auto" takes that to be so where `embed` is given and the widths agree.
    """

    classes: Any = None
    _: KW_ONLY
    hidden_layer_sizes: int | Sequence[int] = (256,)
    embed: Embed | None = None
    margin: float | None = 0.4
    same_space: bool | str = "auto"
    _rules: ClassVar[Mapping[str, Rule]] = {
        **Featured._rules,
        "embed": EMBED,
        "margin": POSITIVE | NONE,
        "same_space": SWITCH | AUTO,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with self._fitting():
            X, seed = self._begin(embedded(X, EMBED.check("embed", self.embed)))
            self.classes_, vectors = class_vectors(self.classes, self.embed)
            weights = sample_weights(sample_weight, X.shape[0])
            codes, rows = places_in(self.classes_, checked_classes(y, X.shape[0])), np.flatnonzero(weights)
            seen, labels = np.unique(codes[rows], return_inverse=True)
            if len(seen) < 2:
                raise InputError("Only 1 class has examples. At least two are needed to learn the space from.")
            X = X[rows]
            is_alike = self.embed is not None and self.module is None and X.shape[1:] == vectors.shape[1:]
            self.same_space_ = is_alike if isinstance(self.same_space, str) else bool(self.same_space)
            with seeded(seed):
                sides = self._placed(nn.ModuleList(self._sides(X, vectors)))
            row_side, class_side = sides.children()
            first = next(sides.parameters())
            place, meanings = through(row_side, X), torch.from_numpy(vectors).to(first)
            taught, shares = meanings[seen], torch.from_numpy(weights[rows] / weights[rows].mean())
            truth = torch.from_numpy(labels)

            def batch_loss(batch: Tensor, progress: float) -> Tensor:
                losses = margin_loss(place(batch) @ class_side(taught).T, truth[batch].to(first.device), self.margin)
                return (losses * shares[batch].to(first)).mean()

            rate = _SAME_SPACE_RATE if self.same_space_ else _RATE
            plan = replace(self._plan(len(rows), seed, _STEPS, rate, sides), schedule="cosine", patience=None)
            groups = [Group(class_side.parameters(), _CLASS_PACE), Group(row_side.parameters())]
            self.history_ = checked(train(sides, len(rows), batch_loss, plan, groups=groups))
            self.module_, self.class_module_, self.vectors_ = row_side, class_side, vectors
            self.seen_ = self.classes_[seen]
            some = outputs_of(place, torch.arange(0, len(rows), len(rows) // 2000 + 1), CHUNK)
            self.spread_ = float(some.var(dim=0, correction=0).sum().sqrt())
        return self

    def _sides(self, X: Any, vectors: Floats) -> tuple[nn.Module, nn.Module]:
        """Return the maps for the rows and for the classes."""
        width = vectors.shape[1]
        centre, spread = torch.from_numpy(vectors.mean(axis=0)), float(vectors.var(axis=0).sum()) ** 0.5 or 1.0
        if not self.same_space_:
            body, features = self._body(X)
            kind = next(body.parameters()).dtype
            rows = nn.Sequential(body, linear(features, width), Direction())
            return rows.to(kind), nn.Sequential(
                Standardise(centre, torch.tensor(spread)), _identity(width), Direction()
            ).to(kind)
        if self.module is not None or X.shape[1:] != (width,):
            raise InputError(
                f"With same_space, each row of X must be {width:,} numbers as the classes are, and no module."
            )
        both = nn.Sequential(Direction(), _identity(width), Direction())
        return both, nn.Sequential(*both)

    def similarities(self, X: Any, among: Any = None) -> Floats:
        """Return the cosine of each row with each class, the classes being sorted. See `predict` for `among`."""
        return self._scores(X, among)[1]

    def predict(self, X: Any, among: Any = None) -> Array:
        """`among` limits the answers to some classes, or brings new ones, in either form that `classes` takes."""
        classes, scores = self._scores(X, among)
        return classes[scores.argmax(axis=1)]

    def _scores(self, X: Any, among: Any) -> tuple[Array, Floats]:
        check_is_fitted(self, "module_")
        classes, vectors = self.classes_, self.vectors_
        if among is not None:
            known = dict(zip(classes.tolist(), vectors, strict=True))
            is_listed = isinstance(among, Iterable) and not isinstance(among, str | Mapping)
            among = list(among) if is_listed else among
            strange = [name for name in among if name not in known] if is_listed else []
            if strange and self.embed is None:
                raise InputError(
                    f"among names {listing(strange)}, which classes lacks. Bring new ones in a dict, with attributes."
                )
            is_known = is_listed and not strange
            classes, vectors = class_vectors({name: known[name] for name in among} if is_known else among, self.embed)
            if vectors.shape[1] != self.vectors_.shape[1]:
                raise InputError(
                    f"The classes in among must have {self.vectors_.shape[1]:,} attributes, as the others do."
                )
        places = outputs_of(self.class_module_, torch.from_numpy(vectors).to(next(self.class_module_.parameters())))
        return classes, (self._outputs(embedded(X, self.embed)) @ places.cpu().T).double().numpy()


def _identity(width: int) -> nn.Linear:
    layer = nn.Linear(width, width)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
