"""Any other encoder that transformers knows."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from headway.data.media import IMAGE, SOUND, TEXT
from headway.systems.senses.backbones import Backbone
from headway.systems.senses.networks.network import Network, pooled
from headway.systems.senses.networks.readers import Pixels, Tokens, Waves

_SAFE = {"local_files_only": True, "trust_remote_code": False}
_UNUSED = ("pooler", "masked_spec_embed", "mask_token", "num_batches_tracked", "decoder")  # weights that may be absent
_BUDGETS = {TEXT: 1024, IMAGE: 2048, SOUND: 1}


class General(Network):
    """It cannot start part of the way up, so a piece is its own state at every layer."""

    def __init__(self, backbone: Backbone, folder: Path) -> None:
        super().__init__()
        with _hushed():
            # A config may name an attention kernel, which is code, to be downloaded.
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                attn_implementation="eager",
                output_loading_info=True,
                **_SAFE,
            )
            if backbone.medium == TEXT:
                tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFE)
                self.reader = Tokens(backbone, tokenizer.backend_tokenizer)
            elif backbone.medium == SOUND:
                self.reader = Waves(transformers.AutoFeatureExtractor.from_pretrained(folder, **_SAFE))
            else:
                self.reader = Pixels(backbone, folder)
        if missing := sorted(name for name in report["missing_keys"] if not any(part in name for part in _UNUSED)):
            raise ValueError(f"its weights lack {missing[0]}")
        self.model = getattr(model, "vision_model", model.get_encoder() if model.config.is_encoder_decoder else model)
        stacks = [part for part in self.model.modules() if isinstance(part, nn.ModuleList | nn.Sequential)]
        self.layers = nn.ModuleList(max(stacks, key=lambda stack: sum(map(torch.numel, stack.parameters()))))
        has_summary = any(name.endswith(("cls_token", "class_embedding")) for name, _ in self.named_parameters())
        self.medium, self.budget = backbone.medium, _BUDGETS[backbone.medium]
        self.may_narrow = backbone.medium != SOUND  # bfloat16 moves the embeddings of wav2vec2 by a tenth
        self.pooling = "first" if has_summary else backbone.pooling

    def below(self, pieces: Sequence[Tensor], layer: int) -> list[Tensor]:
        return list(pieces)

    def above(self, states: Sequence[Tensor], layer: int, depths: Sequence[int]) -> list[Tensor]:
        if self.medium == TEXT:
            mask = pad_sequence([torch.ones_like(state) for state in states], batch_first=True)
            read = self._read(depths, pad_sequence(list(states), batch_first=True), attention_mask=mask)
            return [
                torch.cat([pooled(x[at : at + 1, : len(state)], self.pooling) for at, state in enumerate(states)])
                for x in read
            ]
        parts = []
        for _, same in groupby(states, len):  # padding would change what some of these networks hear
            x = torch.stack(list(same))
            read = self._read(depths, x.permute(0, 3, 1, 2) if self.medium == IMAGE else x)
            parts.append([x.mean((2, 3)) if x.ndim == 4 else pooled(x, self.pooling) for x in read])
        return [torch.cat(depth) for depth in zip(*parts, strict=True)]

    def _read(self, depths: Sequence[int], x: Tensor, **others: Any) -> list[Tensor]:
        output = self.model(x, output_hidden_states=True, return_dict=True, **others)
        hidden = [*output.hidden_states[:-1], output.last_hidden_state]
        return [hidden[depth * (len(hidden) - 1) // len(self.layers)].float() for depth in depths]


@contextmanager
def _hushed() -> Iterator[None]:
    """Loading draws a progress bar, and lists the weights of the head that is left off."""
    log = transformers.logging
    level, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity(log.CRITICAL)
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.set_verbosity(level)
        if had_bars:
            log.enable_progress_bar()
