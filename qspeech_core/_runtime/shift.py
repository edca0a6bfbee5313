"""Parameter-shift gradients, to inputs and weights, for executables that only run forward."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._ir.angles import Input, Parameter, Weight
from .._ir.circuit import Circuit
from .._ir.gates import GATES, Gate
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._remote.usage import Usage

# f'(θ) = Σ c·(f(θ + s) − f(θ − s)) over these (s, c). A controlled rotation has two frequencies.
_PAULI_RULE = [(math.pi / 2, 0.5)]
_CONTROLLED_RULE = [
    (math.pi / 2, (math.sqrt(2) + 1) / (4 * math.sqrt(2))),
    (3 * math.pi / 2, -(math.sqrt(2) - 1) / (4 * math.sqrt(2))),
]


def unshared(circuit: Circuit) -> Circuit:
    """The circuit with an unscaled input or weight of its own for every driven gate."""
    counters = {Input: count(), Weight: count()}

    def rewrite(gate: Gate) -> list[Gate]:
        kind = type(gate.angle)
        if kind is Input or kind is Weight:
            return [Gate(gate.name, gate.qubits, kind(next(counters[kind])))]
        return [gate]

    return circuit.map_gates(rewrite)


def gate_angles(angles: list[Parameter], values: Tensor) -> Tensor:
    """The value of each affine angle, along the last axis."""
    if not angles:
        return values[..., :0]
    columns = values.unbind(-1)
    return torch.stack([angle.at(columns) for angle in angles], -1)


def _rule(circuit: Circuit, kind: type[Parameter]) -> tuple[Tensor, Tensor]:
    """Shifts and their coefficients, both (evaluations, gates driven by `kind`)."""
    gates = [gate for gate in circuit.gates if isinstance(gate.angle, kind)]
    terms = [
        (column, sign * shift, sign * coefficient)
        for column, gate in enumerate(gates)
        for shift, coefficient in (
            _PAULI_RULE if len(GATES[gate.name].rotations) == 1 else _CONTROLLED_RULE
        )
        for sign in (1, -1)
    ]
    table = torch.zeros(2, len(terms), len(gates), dtype=torch.float64)
    for row, (column, shift, coefficient) in enumerate(terms):
        table[0, row, column], table[1, row, column] = shift, coefficient
    return table[0], table[1]


class ParameterShift(Executable):
    """Shifts each gate on its own; autograd then adds up scales and shared parameters."""

    def __init__(
        self, backend: Backend, circuit: Circuit, compile_circuit: Callable[[Circuit], Executable]
    ) -> None:
        self.inner = compile_circuit(unshared(circuit))
        self.backend = backend
        self.input_angles, self.weight_angles = circuit.angles(Input), circuit.angles(Weight)
        self.input_rule, self.weight_rule = _rule(circuit, Input), _rule(circuit, Weight)

    def usage(self, groups: int, rows: int) -> Usage:
        return self.inner.usage(groups, rows)

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.inner.explain(groups, rows)}, with parameter-shift gradients"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        angles = gate_angles(self.input_angles, inputs), gate_angles(self.weight_angles, weights)
        return _Shifted.apply(*angles, self)

    def gradients(
        self, x: Tensor, w: Tensor, grad: Tensor, wanted: tuple[bool, ...]
    ) -> tuple[Tensor | None, Tensor | None]:
        (groups, rows), outputs = x.shape[:2], grad.shape[-1]
        x_shifts, x_terms = (table.to(x) for table in self.input_rule)
        w_shifts, w_terms = (table.to(w) for table in self.weight_rule)
        x_count, w_count = len(x_shifts) * wanted[0], len(w_shifts) * wanted[1]
        self.backend.experiments.require(
            self.usage(groups, rows * x_count) + self.usage(groups * w_count, rows)
        )
        grad_x = grad_w = None
        if wanted[0]:
            y = self.inner.forward((x[:, :, None] + x_shifts).flatten(1, 2), w)
            y = y.reshape(groups, rows, x_count, outputs)
            grad_x = torch.einsum("grso,gro->grs", y, grad) @ x_terms
        if wanted[1]:
            shifted = (w[:, None] + w_shifts).flatten(0, 1)
            y = self.inner.forward(x.repeat_interleave(w_count, 0), shifted)
            y = y.reshape(groups, w_count, rows, outputs)
            grad_w = torch.einsum("gsro,gro->gs", y, grad) @ w_terms
        return grad_x, grad_w


class _Shifted(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, shift: ParameterShift) -> Tensor:
        ctx.save_for_backward(x, w)
        ctx.shift = shift
        return shift.inner.forward(x, w)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *ctx.shift.gradients(*ctx.saved_tensors, grad, ctx.needs_input_grad), None
