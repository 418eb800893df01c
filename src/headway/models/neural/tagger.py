"""A network under a chain's loss. The inference is that of the linear chains, and the loop that of every network."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.neural.backprop import Backprop, flushed
from headway.models.neural.design import RULES, SHAPE, Design, batch_size_of, plan_of
from headway.models.neural.examples import input_scaling
from headway.models.neural.history import History
from headway.models.neural.loop import Group, device_named, seeded, train
from headway.models.neural.network import Standardise, cause_of, copied, linear
from headway.models.neural.saving import module_state, plain_settings, restore_module, stored_design
from headway.models.neural.sequences import Scorer, Tokens, features_of, read_tokens
from headway.models.neural.supervised import new_network
from headway.models.settings import (
    NONE,
    Rule,
    check_settings,
    generator,
    one_of,
    sample_weights,
    warn_unconverged,
    whole,
)
from headway.models.structured import state as stored
from headway.models.structured.chains.links import count_links, is_enforced
from headway.models.structured.chains.losses import LOSSES
from headway.models.structured.chains.model import LinearChain, by_sentence
from headway.models.structured.chains.tagger import Tagger
from headway.models.structured.features.corpus import Tag, checked_tags, number_tags, stored_classes
from headway.models.structured.features.readers import listed
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.features.vectors import VectorReader
from headway.models.structured.lanes import padded

_RULES = RULES | {
    "loss": one_of(*LOSSES),
    "module": Rule(lambda value: isinstance(value, nn.Module), "a torch module") | NONE,
    "max_iter": whole(1) | NONE,
}
_PASSES, _STEPS = (10, 300), 3000  # by default, as many passes within these bounds as make this many steps
_LINK_PACE = 10.0  # a link moves a score by itself, where hundreds of weights move it together


@dataclass(frozen=True, eq=False)
class _NetworkChain(LinearChain):
    """Its features are the network's scores, each with a weight of 1 for its own tag."""

    scorer: Scorer
    shape: tuple[int, ...]  # of a token

    def read(self, sentences: Any) -> Sentences:
        tokens = read_tokens(listed(sentences), self.shape)
        return self.reader.read(by_sentence(self.scorer.scores(tokens), tokens.bounds))


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralTagger(Design, Tagger):
    """A chain whose scores come from a network, the two trained together. Its settings are in docs/networks.md."""

    loss: str = "crf"
    module: nn.Module | None = None
    hidden_layer_sizes: int | Sequence[int] = field(default=(256, 256), kw_only=False)
    dropout: float = 0.3
    batch_size: int | str = 32
    learning_rate: str = "cosine"
    learning_rate_init: float = 3e-3
    max_iter: Any = None
    n_iter_no_change: int | None = None
    valid_transitions: bool | str = "auto"
    random_state: Any = 0
    n_jobs: int | None = None
    device: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from sentences `X` and their tags `y`. `sample_weight` has one number for each sentence."""
        check_settings(self, _RULES)
        sentences, rng = listed(X), generator(self.random_state)
        tags = checked_tags(sentences, y)
        tokens, weights = read_tokens(sentences), sample_weights(sample_weight, len(tags))
        is_used = (np.diff(tokens.bounds) > 0) & (weights > 0)
        if not is_used.any():
            raise InputError("There is nothing to learn from: no sentence has both a token and a weight above 0.")
        places, bounds = tokens.places(np.flatnonzero(is_used))
        tokens, weights = Tokens(tokens.values[places], bounds), weights[is_used]
        classes, numbers = number_tags(chain.from_iterable(compress(tags, is_used)))
        enforced = is_enforced(self.valid_transitions, classes, count_links(numbers, bounds, weights, len(classes)))
        with seeded(int(rng.integers(2**31))):
            scorer = self._untrained(tokens, weights, len(classes))
        self.history_ = self._train(scorer, tokens, numbers, weights, rng)
        self._keep(scorer.cpu(), classes, enforced, tokens.values.shape[1:])
        self._shape = None if self.module is not None else plain_settings({n: getattr(self, n) for n in SHAPE})
        self.loss_curve_, self.n_iter_ = list(self.history_.loss), len(self.history_.loss)
        self.converged_ = self.history_.converged
        if self.history_.diverged:
            warn_unconverged("Gradients exploded. Lower learning_rate_init, or set clip.", depth=1)
        return self

    def _untrained(self, tokens: Tokens, weights: Floats, tags: int) -> Scorer:
        if self.module is not None:
            features, first = copied(self.module).cpu().float(), torch.from_numpy(tokens.values[: tokens.bounds[1]])
            try:
                with torch.no_grad():
                    width = features_of(features, first, torch.tensor([len(first)])).shape[1]
            except Exception as error:  # the code is the user's
                shape = tuple(first.shape[1:])
                raise InputError(f"The module cannot take tokens of shape {shape}: {cause_of(error)}.") from error
            return Scorer(features, linear(width, tags))
        if tokens.values.ndim != 2 or not tokens.values.shape[1]:
            raise InputError(f"A token has the shape {tokens.values.shape[1:]}. Make it a vector, or give a module.")
        scorer = _plain_scorer(self, tokens.values.shape[1], tags, int(torch.randint(2**31, ())))
        if self.normalise:
            scaling = input_scaling(tokens.values, np.repeat(weights, np.diff(tokens.bounds)))
            scorer.features.normalise = Standardise(*map(torch.from_numpy, scaling))
        return scorer

    def _train(self, scorer: Scorer, tokens: Tokens, tags: Integers, weights: Floats, rng: Any) -> History:
        device, chain_loss = device_named(self.device), LOSSES[self.loss]
        values, learnt, held = torch.from_numpy(tokens.values).to(device), np.arange(len(weights)), None
        scorer.to(device)
        if self.early_stopping and len(learnt) > 1:
            count = int(np.clip(round(self.validation_fraction * len(learnt)), 1, len(learnt) - 1))
            held, learnt = np.split(rng.permutation(learnt), [count])
        shares = weights / weights[learnt].mean()
        backprop = Backprop(nn.Sequential(scorer.features, scorer.output)) if self.module is None else None

        def batch_loss(batch: Tensor, progress: float) -> Tensor:
            sentences = learnt[batch.numpy()]
            places, bounds = tokens.places(sentences)
            inputs = values.index_select(0, torch.from_numpy(places).to(device))
            scores = backprop.forward(inputs) if backprop else scorer(inputs, torch.from_numpy(np.diff(bounds)))
            tables = _array(scores), _array(scorer.links)
            if not all(np.isfinite(table).all() for table in tables):  # which no kernel may meet
                return torch.tensor(np.nan)
            loss, *slopes = chain_loss(*tables, tags[places], bounds, shares[sentences] / len(sentences))
            slope, scorer.links.grad = (torch.from_numpy(one.astype(np.float32)).to(device) for one in slopes)
            (backprop.backward if backprop else scores.backward)(flushed(slope))
            return torch.tensor(loss)

        def held_out(sentences: Integers) -> float:
            places, bounds = tokens.places(sentences)
            scores = scorer.scores(Tokens(tokens.values[places], bounds))
            if not (np.isfinite(scores).all() and scorer.links.isfinite().all()):
                return np.nan
            return chain_loss(scores, _array(scorer.links), tags[places], bounds, shares[sentences] / len(sentences))[0]

        passes = self.max_iter or int(np.clip(_STEPS / -(-len(learnt) // batch_size_of(self)), *_PASSES))
        usual = float(weights[learnt].mean())
        plan = plan_of(replace(self, max_iter=passes), len(learnt), usual, int(rng.integers(2**31)))
        groups = [Group(scorer.parameters()), Group([scorer.links], _LINK_PACE)]
        judge = None if held is None else partial(held_out, held)
        return train(scorer, len(learnt), batch_loss, plan, groups=groups, held_out=judge)

    def _keep(self, scorer: Scorer, classes: list[Tag], enforced: bool, shape: tuple[int, ...]) -> None:
        count, links = len(classes), padded(_array(scorer.links))
        self.chain_ = _NetworkChain(VectorReader(count), classes, padded(np.eye(count)), links, enforced, scorer, shape)
        self.module_, self._token = scorer, shape

    def _learnt(self) -> stored.State:
        own = {"classes": self.classes_, "enforced": self._chain.enforced, "token": list(self._token)}
        return own | {"shape": self._shape} | module_state(self.module_)

    def _restore(self, state: stored.State) -> None:
        classes, token, self._shape = stored_classes(state), stored.value(state, "token", list), state.get("shape")
        stored.require(all(map(whole(1).allows, token)), "its tokens have no shape")
        if self._shape is not None:
            stored.require(len(token) == 1, "its tokens are not vectors")
            scorer = _plain_scorer(stored_design(state), token[0], len(classes), 0)
            self.hidden_layer_sizes = self._shape["hidden_layer_sizes"]
        elif self.module is None:
            raise InputError("This tagger has a module of your own. Give one like it: load(path, module=...).")
        else:
            width = stored.array(state, "module.output.weight", np.float32, len(classes), None).shape[1]
            with seeded(0):
                scorer = Scorer(copied(self.module).cpu().float(), linear(width, len(classes)))
        restore_module(scorer, state)
        self._keep(scorer, classes, stored.value(state, "enforced", bool), tuple(token))


def _plain_scorer(design: Design, inputs: int, tags: int, seed: int) -> Scorer:
    network = new_network(design, inputs, tags, seed)
    output = network.get_submodule("output")
    assert isinstance(output, nn.Linear)
    return Scorer(network[:-1], output)


def _array(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().astype(float)
