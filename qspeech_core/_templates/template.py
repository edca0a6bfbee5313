"""What a layer needs to know of its circuit."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .._errors import CircuitError
from .._ir.circuit import Circuit
from .._numbers import whole_number


@dataclass(frozen=True)
class Template:
    """A circuit, how many features it takes, and a differentiable map from them to its inputs.

    Attributes:
        circuit: The circuit.
        width: The number of features.
        encode: Maps (..., width) to (..., circuit.n_inputs). None is the identity.
        clipped: Whether a layer's `clip` applies to the features first.
    """

    circuit: Circuit
    width: int
    encode: Callable[[Tensor], Tensor] | None = None
    clipped: bool = False

    def __post_init__(self) -> None:
        whole_number("a template's width", self.width, 1)
        if self.encode is None and self.width != self.circuit.n_inputs:
            raise CircuitError(
                f"a template of width {self.width} needs an `encode` map to its circuit's "
                f"{self.circuit.n_inputs} inputs"
            )

    def __call__(self, features: Tensor, clip: float | None = 3.0) -> Tensor:
        """The circuit's inputs for these features."""
        if self.clipped and clip is not None:
            # The values of `clamp`, with a backward pass of one operation instead of four.
            features = torch.nn.functional.hardtanh(features, -clip, clip)
        return features if self.encode is None else self.encode(features)
