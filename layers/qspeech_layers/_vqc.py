"""A circuit as a module, and the switch between backends."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import (
    Backend,
    Circuit,
    Runner,
    explain,
    get_backend,
    whole_number,
)

from ._initialising import SelfInitialising
from ._projection import is_hooked


class CircuitModule(nn.Module):
    """A module that runs a circuit on a backend, which `set_backend` can change."""

    def __init__(self, circuit: Circuit, backend: str | Backend, n_circuits: int = 1) -> None:
        super().__init__()
        chosen = get_backend(backend)
        self.runner = Runner.of(circuit, chosen, chosen.take_seats(circuit, n_circuits))

    def flat_weights(self) -> Tensor:
        """The circuit's weights: (n_weights,), or (n_circuits, n_weights)."""
        raise NotImplementedError

    @property
    def circuit(self) -> Circuit:
        return self.runner.circuit

    @property
    def backend(self) -> Backend:
        return self.runner.backend

    @property
    def n_circuits(self) -> int:
        return math.prod(self.flat_weights().shape[:-1])

    def explain(self, rows: int = 1024) -> str:
        """Which method the backend uses for this many rows, and why."""
        return explain(self.circuit, self.backend, rows, self.n_circuits)

    def extra_repr(self) -> str:
        sizes = f"n_qubits={self.circuit.n_qubits}, n_circuits={self.n_circuits}"
        return f"{sizes}, backend={self.backend!r}"


class VQC(CircuitModule, SelfInitialising):
    """A variational circuit with its weights: (..., n_inputs) → (..., n_outputs).

    With `n_circuits`, there is one weight vector for each, and they share one call:
    (n_circuits, ..., n_inputs) → (n_circuits, ..., n_outputs).

    >>> from qspeech_core import get_template
    >>> VQC(get_template("low_qubit", 3).circuit)(torch.zeros(5, 3)).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        circuit: Circuit,
        n_circuits: int | None = None,
        backend: str | Backend = "native",
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        groups = () if n_circuits is None else (whole_number("n_circuits", n_circuits, 1),)
        super().__init__(circuit, backend, math.prod(groups))
        weight = torch.empty(*groups, circuit.n_weights, device=device, dtype=dtype)
        self.weight = nn.Parameter(weight)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.uniform_(self.weight, -math.pi, math.pi)

    def flat_weights(self) -> Tensor:
        return self.weight

    def forward(self, inputs: Tensor) -> Tensor:
        return self.runner(inputs, self.weight)

    def prepare(self) -> Callable[[Tensor], Tensor]:
        """`forward` for the many calls of one sequence, on inputs (n_circuits, rows, n_inputs)."""
        return self if is_hooked(self) else self.runner.prepare(self.weight)


class RowsFirstVQC(VQC):
    """The circuits of a layer: (..., n_circuits, n_inputs) → (..., n_circuits, n_outputs).

    Tools that hook a module, as Opacus does, take its first axis for the batch.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.ndim == 3:
            return self.runner(inputs.transpose(0, 1), self.weight).transpose(0, 1)
        rows = inputs.reshape(math.prod(inputs.shape[:-2]), *inputs.shape[-2:])
        return self.forward(rows).reshape(*inputs.shape[:-1], self.runner.n_outputs)

    def prepare(self) -> Callable[[Tensor], Tensor]:
        """`forward` for the many calls of one sequence, on inputs (rows, n_circuits, n_inputs)."""
        if is_hooked(self):
            return self
        circuits = self.runner.prepare(self.weight)
        return lambda inputs: circuits(inputs.transpose(0, 1)).transpose(0, 1)


def set_backend(module: nn.Module, backend: str | Backend, **options: Any) -> ExitStack:
    """Run every circuit of a model on another backend. In a `with`, the change ends with the block.

    Args:
        module: Any torch module.
        backend: A backend, or a name.
        **options: With a name, the options of `get_backend`.
    """
    chosen = get_backend(backend, **options)
    restore, seats_taken = ExitStack(), Counter[Circuit]()
    for layer in module.modules():
        if isinstance(layer, CircuitModule):
            restore.callback(setattr, layer, "runner", layer.runner)
            layer.runner = Runner.of(layer.circuit, chosen, seats_taken[layer.circuit])
            seats_taken[layer.circuit] += layer.n_circuits
    return restore
