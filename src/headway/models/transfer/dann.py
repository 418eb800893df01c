"""Domain-adversarial training (Ganin and Lempitsky, 2015)."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from headway.data.arrays import Array, Floats
from headway.models.neural.examples import Examples
from headway.models.neural.layers import layers_of
from headway.models.neural.loop import History, seeded, train
from headway.models.neural.network import Standardise, linear, multilayer
from headway.models.neural.supervised import scaled_feeder
from headway.models.settings import NOT_NEGATIVE, SWITCH, Rule, sample_weights
from headway.models.transfer.contest import Contest
from headway.models.transfer.estimator import Featured
from headway.models.transfer.lessons import checked
from headway.models.transfer.reading import Reading, feeder
from headway.models.transfer.rows import checked_classes, checked_rows, stacked
from headway.models.transfer.targets import Classes, Target

_STEPS, _RATE = 1000, 5e-3
_RISE = 0.3  # the share of the steps over which the reversed gradient grows: the classes should be learnt first
_CRITIC = (64,)  # the hidden layers of the domain classifier
_MOMENTUM = 0.5  # with Adam's usual 0.9 the two players overshoot each other, and a fit may end anywhere


@dataclass(eq=False, repr=False)
class DANN(ClassifierMixin, Featured):  # type: ignore[misc]
    """A classifier whose features are trained so that a second classifier cannot tell the two domains apart by them.

    The reversed gradient rises from 0 to `strength` early in training; 0 is no adaptation. With `conditional`, the
    domain classifier has an output for each class, weighted by the row's predicted probabilities, so that like is
    matched with like. `module_` is a Sequential from X to the classes' logits.
    """

    hidden_layer_sizes: int | Sequence[int] = (128, 64)
    _: KW_ONLY
    dropout: float = 0.1
    strength: float = 0.6
    conditional: bool = True
    _rules: ClassVar[Mapping[str, Rule]] = {**Featured._rules, "strength": NOT_NEGATIVE, "conditional": SWITCH}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_target: Any = None) -> Self:
        """`X_target` are unlabelled rows of the target domain. Without them this is an ordinary network."""
        with self._fitting():
            X, seed = self._begin(X)
            X, target = self._source(X, y, sample_weights(sample_weight, X.shape[0]))
            both = X if X_target is None else stacked(X, checked_rows(self, X_target, "X_target"))
            rows, others = X.shape[0], both.shape[0] - X.shape[0]
            weights = np.r_[target.weights[:, 0].numpy() / rows, np.full(others, 1 / max(others, 1))]
            with seeded(seed):
                body, width = self._body(both, weights)
                head = linear(width, target.width)
                critic = multilayer(width, _CRITIC, target.width if self.conditional else 1)
            self.history_ = self._trained(body, head, critic, both, target, seed)
            self.module_: nn.Module = nn.Sequential(OrderedDict([*body.named_children(), ("output", head)])).eval()
            if self.module is None:
                self.module_.cpu()
        return self

    def _source(self, X: Any, y: Any, weights: Floats) -> tuple[Any, Target]:
        y = checked_classes(y, len(weights))
        reading = Reading.of(y, Classes.task)
        assert reading.classes is not None
        self.classes_ = reading.classes
        codes = reading.target(y, weights).values.numpy()
        examples = Examples(X, codes, weights, "softmax", len(self.classes_))
        examples = examples if weights.all() else examples.take(np.flatnonzero(weights))
        if X.ndim == 2 and len(examples) <= self.batch_size:  # a weight of 2 becomes exactly a row given twice
            examples = examples.merged()
        return examples.matrix, Target.of_classes(examples.targets[:, 0].astype(int), examples.outputs, examples.weight)

    def _trained(
        self, body: nn.Sequential, head: nn.Module, critic: nn.Module, both: Any, target: Target, seed: int
    ) -> History:
        players = self._placed(nn.ModuleDict({"features": body, "output": head, "domain": critic}))
        rows, device, scaler = len(target), next(players.float().parameters()).device, next(body.children())
        if self.module is None and isinstance(scaler, Standardise):
            feed, contest = scaled_feeder(both, scaler, device), Contest(body[1:], head, critic, is_plain=True)
        else:
            feed, contest = feeder(both, players), Contest(body, head, critic, is_plain=False)
        labels, weights = target.values.to(device), target.weights.to(device)
        is_contested = both.shape[0] > rows and self.strength > 0

        def batch_loss(batch: Tensor, progress: float) -> Tensor:
            places = torch.cat([batch, torch.randint(rows, both.shape[0], batch.shape)]) if is_contested else batch
            batch = batch.to(device)
            answers = labels.index_select(0, batch), weights.index_select(0, batch)
            return contest.play(feed(places), *answers, self.strength * min(progress / _RISE, 1))

        plan = replace(self._plan(rows, seed, _STEPS, _RATE, body), schedule="cosine", beta_1=_MOMENTUM, patience=None)
        return checked(train(players, rows, batch_loss, plan))

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "module_")
        if self.module is not None:
            return Classes.answers(self._outputs(X))
        X = checked_rows(self, X)  # in float64, so that a row's answer does not depend on the rows that come with it
        return Classes.answers(torch.from_numpy(layers_of(self.module_).raw(X)))

    def predict(self, X: Any) -> Array:
        proba = self.predict_proba(X)
        return self.classes_[proba.argmax(axis=1)]

    def features(self, X: Any) -> Floats:
        """Return the features that were made alike."""
        return self._outputs(X, lambda inputs: self.module_[:-1](inputs)).numpy()  # type: ignore[index]
