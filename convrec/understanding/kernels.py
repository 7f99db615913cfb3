"""Layers for inference alone, with their weights laid out once for the processor.

Left to itself, torch lays them out again on every call, which on a few words costs more than the arithmetic. The
operations that avoid it are private ones of its own compiler, so where they are missing the plain ones serve.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

USUAL_LENGTH = 16
_ONEDNN = torch.ops.mkldnn


def precision(device: torch.device) -> torch.dtype:
    """16 bits where the hardware has them, which halves the time."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if _can_pack(device) and torch.cpu._is_avx512_bf16_supported() else torch.float32


def linear(weight: Tensor, bias: Tensor, gelu: bool = False) -> Callable[[Tensor], Tensor]:
    weight, bias = (part.detach().to(precision(weight.device)) for part in (weight, bias))
    if _can_pack(weight.device):
        packed, then = _ONEDNN._reorder_linear_weight(weight, USUAL_LENGTH), "gelu" if gelu else "none"
        return lambda inputs: _ONEDNN._linear_pointwise(inputs.to(bias.dtype), packed, bias, then, [], "none")
    activation = nn.GELU() if gelu else nn.Identity()
    return lambda inputs: activation(nn.functional.linear(inputs.to(bias.dtype), weight, bias))


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._apply_to = linear(layer.weight, layer.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._apply_to(inputs).float()


class _BiLSTM(nn.Module):
    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self._size, self._dtype = lstm.hidden_size, precision(torch.device("cpu"))
        directions = [[weight.detach().to(self._dtype) for weight in four] for four in lstm.all_weights]
        self._weights = [
            (
                *_ONEDNN._reorder_mkldnn_rnn_layer_weight(
                    of_input, of_memory, self._size, bool(n % 2), True, False, [USUAL_LENGTH, 1, of_input.shape[1]]
                ),
                *biases,
            )
            for n, (of_input, of_memory, *biases) in enumerate(directions)
        ]

    def forward(self, inputs: Tensor) -> tuple[Tensor, None]:
        steps = inputs.transpose(0, 1).to(self._dtype).contiguous()
        blank = steps.new_zeros(len(inputs), self._size)
        for both in zip(self._weights[::2], self._weights[1::2], strict=True):
            outputs = (
                torch.ops.aten.mkldnn_rnn_layer.default(
                    steps, *weights, blank, blank, backwards, [], mode=2, hidden_size=self._size, num_layers=1,
                    has_biases=True, bidirectional=True, batch_first=False, train=False,
                )[0]
                for weights, backwards in zip(both, (False, True), strict=True)
            )  # fmt: skip
            steps = torch.cat(list(outputs), 2)
        return steps.transpose(0, 1).float(), None


def pack(model: nn.Module) -> None:
    """Replaces its wide linear layers and its LSTMs, which are to be bidirectional and batch first."""
    for name, layer in list(model.named_modules()) if _can_pack(next(model.parameters()).device) else ():
        if isinstance(layer, nn.LSTM):
            model.set_submodule(name, _BiLSTM(layer))
        elif isinstance(layer, nn.Linear) and layer.weight.numel() > 100_000:
            model.set_submodule(name, _Linear(layer))


def _can_pack(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    needed = ("_reorder_linear_weight", "_reorder_mkldnn_rnn_layer_weight")
    return device.type == "cpu" and is_x86 and all(hasattr(_ONEDNN, name) for name in needed)
