"""A network that scores the tags of a chain, and the sentences that it reads."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Array, Floats, Integers, offsets, stretches
from headway.data.errors import InputError
from headway.data.signatures import parameters_of
from headway.models.structured.features.sentences import batches, place
from headway.models.structured.features.vectors import is_sparse


class Tokens(NamedTuple):
    values: Array  # (tokens, ...): float32, or int64 where a token is one whole number
    bounds: Integers  # of the sentences, some of which may be empty

    def places(self, sentences: Integers) -> tuple[Integers, Integers]:
        """Return these sentences' tokens, and their bounds among those."""
        lengths = self.bounds[sentences + 1] - self.bounds[sentences]
        return stretches(self.bounds[sentences], lengths), offsets(lengths)


def read_tokens(sentences: list[Any], shape: tuple[int, ...] | None = None) -> Tokens:
    """Every token must have the `shape`, or by default that of the first."""
    arrays = [_array(sentence, n) for n, sentence in enumerate(sentences)]
    for n, array in enumerate(arrays):
        shape = array.shape[1:] if shape is None and len(array) else shape
        if len(array) and array.shape[1:] != shape:
            raise InputError(f"The tokens of sentences[{n}] have the shape {array.shape[1:]}, and not {shape}.")
    bounds, filled = offsets(np.array(list(map(len, arrays)), np.int64)), [array for array in arrays if len(array)]
    are_ids = not shape and all(array.dtype.kind in "iu" for array in filled)
    with np.errstate(over="ignore"):
        values = np.concatenate(filled or [np.empty(0, int)], dtype=np.int64 if are_ids else np.float32)
    if not (is_finite := np.isfinite(values)).all():
        token = int(np.argwhere(~is_finite)[0, 0])
        raise InputError(f"{place(bounds, token)} holds a number that is not finite, or is too large.")
    return Tokens(values, bounds)


def _array(sentence: Any, n: int) -> Array:
    try:
        array = sentence.toarray() if is_sparse(sentence) else np.asarray(sentence)
        if array.dtype.kind in "biuf" or not len(array):
            return array
    except TypeError, ValueError:
        pass
    raise InputError(
        f"sentences[{n}] must be an array of numbers, with a row for each token. For words or dicts, use CRF."
    )


class Scorer(nn.Module):
    """`features` is given the tokens of some sentences end to end, and their `lengths` if it takes those."""

    def __init__(self, features: nn.Module, output: nn.Linear) -> None:
        super().__init__()
        self.features, self.output = features, output
        self.links = nn.Parameter(torch.zeros(output.out_features + 2, output.out_features))

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return self.output(features_of(self.features, tokens, lengths))

    def scores(self, tokens: Tokens) -> Floats:
        """Return (tokens, tags), in evaluation."""
        scores, device = np.empty((len(tokens.values), self.output.out_features)), self.links.device
        for start, stop in batches(tokens.bounds):
            own, lengths = slice(*tokens.bounds[[start, stop]]), np.diff(tokens.bounds[start : stop + 1])
            if lengths.any():
                with torch.no_grad():
                    found = self(
                        torch.from_numpy(tokens.values[own]).to(device), torch.from_numpy(lengths[lengths > 0])
                    )
                scores[own] = found.cpu().numpy()
        return scores


def features_of(module: nn.Module, tokens: Tensor, lengths: Tensor) -> Tensor:
    wants_lengths = "lengths" in parameters_of(module.forward)
    features = module(tokens, lengths=lengths) if wants_lengths else module(tokens)
    if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != len(tokens):
        found = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
        raise InputError(f"For {len(tokens):,} tokens the module must return a row each, but returned {found}.")
    return features
