"""The commonest families, built straight from their weights: transformers takes seconds to import."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from headway.systems.senses.backbones import Backbone
from headway.systems.senses.hub import weights_in
from headway.systems.senses.networks.network import Dense
from headway.systems.senses.networks.packed import Layer, Norm, Packed
from headway.systems.senses.networks.readers import MARGINS, Pixels, Spectra, Tokens


class Weights:
    """Tensors by name, under whatever prefix a model with a head gave them. A missing one raises KeyError."""

    def __init__(self, folder: Path, landmark: str, epsilon: float) -> None:
        files: list[Any] = [safe_open(file, "pt") for file in weights_in(folder)]
        homes = {name: file for file in files for name in list(file.keys())}
        prefix = next((name.removesuffix(landmark) for name in homes if name.endswith(landmark)), "")
        self._epsilon = epsilon
        self._names = {
            name.removeprefix(prefix).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias"): (
                file,
                name,
            )
            for name, file in homes.items()
            if name.startswith(prefix)
        }

    def __getitem__(self, name: str) -> Tensor:
        """A copy, so that the file may change or go."""
        file, stored = self._names[name]
        return file.get_tensor(stored).to(torch.float32, copy=True)

    def dense(self, *names: str, scale: str | None = None) -> Dense:
        """Several side by side. `scale` names a factor for each output, which is folded in."""
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            self[f"{name}.bias"] if f"{name}.bias" in self._names else torch.zeros(len(weights[0])) for name in names
        ]
        weight, bias = torch.cat(weights), torch.cat(biases)
        return Dense(weight, bias) if scale is None else Dense(weight * self[scale][:, None], bias * self[scale])

    def norm(self, name: str) -> Norm:
        return Norm(self[f"{name}.weight"], self[f"{name}.bias"], self._epsilon)


class Bert(Packed):
    """RoBERTa differs only in where its places start, and MPNet in that, its names, and a bias by distance."""

    budget = 1024

    def __init__(self, backbone: Backbone, folder: Path, config: Mapping[str, Any]) -> None:
        super().__init__()
        weights = Weights(folder, "embeddings.word_embeddings.weight", config.get("layer_norm_eps", 1e-12))
        self.reader = Tokens(backbone, Tokenizer.from_file(str(folder / "tokenizer.json")))
        self.words = nn.Buffer(weights["embeddings.word_embeddings.weight"])
        first = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
        places = weights["embeddings.position_embeddings.weight"][first:]
        if config["model_type"] == "mpnet":
            asks, mix, norm = ("attn.q", "attn.k", "attn.v"), "attn.o", "LayerNorm"
            self.bias = weights["encoder.relative_attention_bias.weight"].T[:, _distance_buckets(backbone.size)]
        else:
            asks, mix, norm = ("self.query", "self.key", "self.value"), "output.dense", "output.LayerNorm"
            places += weights["embeddings.token_type_embeddings.weight"][0]
        self.places, self.pooling = nn.Buffer(places), backbone.pooling
        self.first_norm, self.last_norm = weights.norm("embeddings.LayerNorm"), nn.Identity()
        self.layers = nn.ModuleList()
        for at in (f"encoder.layer.{index}." for index in range(config["num_hidden_layers"])):
            ask = weights.dense(*(f"{at}attention.{part}" for part in asks))
            rest = [weights.dense(at + part) for part in (f"attention.{mix}", "intermediate.dense", "output.dense")]
            norms = [weights.norm(f"{at}attention.{norm}"), weights.norm(f"{at}output.LayerNorm")]
            self.layers.append(Layer([ask, *rest], norms, config["num_attention_heads"], norm_first=False))

    def stem(self, pieces: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        lengths = [len(piece) for piece in pieces]
        places = torch.cat([self.places[:length] for length in lengths])
        return self.first_norm(self.words[torch.cat(list(pieces))] + places), lengths


def _distance_buckets(size: int) -> Tensor:
    """(from, to): sixteen each way, exact up to 8 tokens and then logarithmic up to 128."""
    ahead = torch.arange(size) - torch.arange(size)[:, None]
    far = 8 + (torch.log(ahead.abs().clamp(min=8) / 8) / math.log(128 / 8) * 8).long()
    return 16 * (ahead > 0) + torch.where(ahead.abs() < 8, ahead.abs(), far.clamp(max=15))


class Dino(Packed):
    budget, pooling = 1024, "first"

    def __init__(self, backbone: Backbone, folder: Path, config: Mapping[str, Any]) -> None:
        super().__init__()
        weights = Weights(folder, "embeddings.cls_token", config["layer_norm_eps"])
        self.reader, self.patch = Pixels(backbone, folder), config["patch_size"]
        places = weights["embeddings.position_embeddings"][0]
        grid = torch.unflatten(places[1:].T, 1, (round((len(places) - 1) ** 0.5), -1))
        grid = functional.interpolate(grid[None], backbone.size // self.patch, mode="bicubic")
        self.places = nn.Buffer(grid[0].flatten(1).T.contiguous())
        self.first = nn.Buffer(weights["embeddings.cls_token"] + places[0])
        self.project, self.last_norm = (
            weights.dense("embeddings.patch_embeddings.projection"),
            weights.norm("layernorm"),
        )
        self.layers = nn.ModuleList()
        for at in (f"encoder.layer.{index}." for index in range(config["num_hidden_layers"])):
            denses = [
                weights.dense(*(f"{at}attention.attention.{part}" for part in ("query", "key", "value"))),
                weights.dense(f"{at}attention.output.dense", scale=f"{at}layer_scale1.lambda1"),
                weights.dense(f"{at}mlp.fc1"),
                weights.dense(f"{at}mlp.fc2", scale=f"{at}layer_scale2.lambda1"),
            ]
            norms = [weights.norm(f"{at}norm1"), weights.norm(f"{at}norm2")]
            self.layers.append(Layer(denses, norms, config["num_attention_heads"], norm_first=True))

    def stem(self, pieces: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        patches = torch.stack(list(pieces)).unfold(1, self.patch, self.patch).unfold(2, self.patch, self.patch)
        x = self.project(patches.flatten(3).flatten(0, 2)).unflatten(0, (len(pieces), -1)) + self.places
        x = torch.cat([self.first.expand(len(x), -1, -1), x], 1)
        return x.flatten(0, 1), [x.shape[1]] * len(x)


class Whisper(Packed):
    """The encoder alone."""

    budget, pooling, read = 2048, "mean", slice(MARGINS[0] // 2, -MARGINS[1] // 2)

    def __init__(self, backbone: Backbone, folder: Path, config: Mapping[str, Any]) -> None:
        super().__init__()
        weights = Weights(folder, "conv1.weight", 1e-5)
        self.places = nn.Buffer(weights["embed_positions.weight"])
        self.reader = Spectra(config["num_mel_bins"], 2 * len(self.places))
        self.convolutions = nn.ModuleList([weights.dense("conv1"), weights.dense("conv2")])
        self.last_norm = weights.norm("layer_norm")
        self.layers = nn.ModuleList()
        for at in (f"layers.{index}." for index in range(config["encoder_layers"])):
            ask = weights.dense(*(f"{at}self_attn.{part}_proj" for part in "qkv"))
            rest = [weights.dense(at + part) for part in ("self_attn.out_proj", "fc1", "fc2")]
            norms = [weights.norm(f"{at}self_attn_layer_norm"), weights.norm(f"{at}final_layer_norm")]
            self.layers.append(Layer([ask, *rest], norms, config["encoder_attention_heads"], norm_first=True))

    def stem(self, pieces: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        for stride, convolve in enumerate(self.convolutions, 1):
            spans = [functional.pad(piece, (0, 0, 1, 1)).unfold(0, 3, stride) for piece in pieces]
            lengths = [len(span) for span in spans]
            x = functional.gelu(convolve(torch.cat(spans).flatten(1)))
            pieces = torch.split(x, lengths)
        return x + torch.cat([self.places[:length] for length in lengths]), lengths


Family = Callable[[Backbone, Path, Mapping[str, Any]], Packed]
_FAMILIES: dict[str, Family] = {
    "bert": Bert, "roberta": Bert, "xlm-roberta": Bert, "mpnet": Bert, "dinov2": Dino, "whisper": Whisper,
}  # fmt: skip
_ASSUMED = {
    "hidden_act": "gelu", "activation_function": "gelu", "position_embedding_type": "absolute",
    "is_decoder": False, "use_swiglu_ffn": False,
}  # fmt: skip


def family_of(folder: Path, config: Mapping[str, Any]) -> Family | None:
    """None for another family, and for a variant that these classes would get wrong."""
    family = _FAMILIES.get(config.get("model_type", ""))
    if family is Bert and not (folder / "tokenizer.json").exists():
        return None
    return family if all(config.get(name, usual) == usual for name, usual in _ASSUMED.items()) else None
