"""BERT's forward pass. The transformers library takes seconds to import, and cannot use `kernels`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, layer_norm, scaled_dot_product_attention

from convrec.understanding.kernels import linear, precision


class Bert:
    """From a model's config.json and its weights, which are on the device that it is to run on."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        if (config["model_type"], config["hidden_act"]) != ("bert", "gelu"):
            raise ValueError("it is not a BERT model")
        self._words = weights["embeddings.word_embeddings.weight"]
        self._places = (
            weights["embeddings.position_embeddings.weight"] + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self._heads, self._dtype = config["num_attention_heads"], precision(self._words.device)

        def joined(*names: str) -> tuple[Tensor, Tensor]:
            weight, bias = (torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
            return weight, bias

        def norm(name: str, dtype: torch.dtype = torch.float32) -> Any:
            weight, bias = (part.to(dtype) for part in joined(f"{name}.LayerNorm"))
            return partial(
                layer_norm, normalized_shape=bias.shape, weight=weight, bias=bias, eps=config["layer_norm_eps"]
            )

        self._norm = norm("embeddings")
        inner = torch.float32 if self._words.is_cpu else self._dtype  # only the CPU's layer_norm mixes precisions
        self._layers = [
            (
                linear(*joined(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))),
                linear(*joined(f"{layer}.attention.output.dense")),
                norm(f"{layer}.attention.output", inner),
                linear(*joined(f"{layer}.intermediate.dense"), gelu=True),
                linear(*joined(f"{layer}.output.dense")),
                norm(f"{layer}.output", inner),
            )
            for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"]))
        ]

    def __call__(self, tokens: Tensor, present: Tensor | None = None) -> list[Tensor]:
        """(texts, tokens, dimensions) before the first layer and after each. `present` is false for padding."""
        states = [self._norm(embedding(tokens, self._words) + self._places[: tokens.shape[1]]).to(self._dtype)]
        mask = None if present is None else present[:, None, None]
        for project, combine, first_norm, widen, narrow, second_norm in self._layers:
            query, key, value = project(states[-1]).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
            state = first_norm(combine(attended).add_(states[-1]))
            states.append(second_norm(narrow(widen(state)).add_(state)))
        return states
