"""Parameter-shift gradients, to inputs and weights, for executables that only run forward."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._ir.angles import Angle, Input, Parameter, Weight
from .._ir.circuit import Circuit
from .._ir.gates import Amplitudes, Gate
from .._plugins.backend import Backend
from .._plugins.executable import Executable, Wrapper
from .shift_rules import Rule, frequencies, rule_for

# Before it is normalised, an output is at most quadratic in the amplitudes, so a central
# difference of any step is exact. This step can never reach the zero vector.
_AMPLITUDE_RULE = [(0.5, 1.0)]
# A state turns at half of a basic rotation's angle.
_STATE_FREQUENCIES = [0.5]


def unshared(circuit: Circuit) -> Circuit:
    """The circuit with an unscaled input or weight of its own for every driven angle."""
    counters: dict[type, Iterator[int]] = {Input: count(), Weight: count()}

    def own(angle: Angle) -> Angle:
        return type(angle)(next(counters[type(angle)])) if isinstance(angle, Parameter) else angle

    return circuit.map_gates(lambda gate: [gate.with_angles(map(own, gate.angles))])


def gate_angles(angles: list[Parameter], values: Tensor) -> Tensor:
    """The value of each affine angle, along the last axis."""
    if not angles:
        return values[..., :0]
    columns = values.unbind(-1)
    return torch.stack([angle.at(columns) for angle in angles], -1)


def _rule_of(circuit: Circuit, gate: Gate, place: int) -> Rule:
    if isinstance(gate, Amplitudes):
        return _AMPLITUDE_RULE
    is_state = circuit.measurement.reads_state
    return rule_for(_STATE_FREQUENCIES if is_state else frequencies(gate.name, place))


def _rule(circuit: Circuit, kind: type[Parameter]) -> tuple[Tensor, Tensor]:
    """Shifts and their coefficients, both (evaluations, angles driven by `kind`)."""
    rules = [
        _rule_of(circuit, gate, place)
        for gate in circuit.gates
        for place, angle in enumerate(gate.angles)
        if isinstance(angle, kind)
    ]
    terms = [
        (column, sign * shift, sign * coefficient)
        for column, rule in enumerate(rules)
        for shift, coefficient in rule
        for sign in (1, -1)
    ]
    table = torch.zeros(2, len(terms), len(rules), dtype=torch.float64)
    for row, (column, shift, coefficient) in enumerate(terms):
        table[0, row, column], table[1, row, column] = shift, coefficient
    return table[0], table[1]


class ParameterShift(Wrapper):
    """Shifts each gate on its own; autograd then adds up scales and shared parameters."""

    def __init__(
        self, backend: Backend, circuit: Circuit, compile_circuit: Callable[[Circuit], Executable]
    ) -> None:
        self.inner = compile_circuit(unshared(circuit))
        self.backend = backend
        self.input_angles, self.weight_angles = circuit.angles(Input), circuit.angles(Weight)
        self.circuit = circuit
        self.n_amplitudes = sum(len(g.angles) for g in circuit.gates if isinstance(g, Amplitudes))

    @cached_property
    def _rules(self) -> list[tuple[Tensor, Tensor]]:
        return [_rule(self.circuit, kind) for kind in (Input, Weight)]

    def _at_shifted_inputs(self, x: Tensor, w: Tensor) -> Tensor:
        if not self.n_amplitudes:
            return self.inner.forward(x, w)
        amplitudes, angles = x.tensor_split([self.n_amplitudes], -1)
        norms = amplitudes.norm(dim=-1, keepdim=True)
        degree = 1 if self.circuit.measurement.reads_state else 2
        return self.inner.forward(torch.cat([amplitudes / norms, angles], -1), w) * norms**degree

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.inner.explain(groups, rows)}, with parameter-shift gradients"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        angles = gate_angles(self.input_angles, inputs), gate_angles(self.weight_angles, weights)
        return _Shifted.apply(*angles, self)

    def gradients(
        self, x: Tensor, w: Tensor, grad: Tensor, wants_x: bool, wants_w: bool
    ) -> tuple[Tensor | None, Tensor | None]:
        (groups, rows), outputs = x.shape[:2], grad.shape[-1]
        x_shifts, x_terms = (table.to(x) for table in self._rules[0])
        w_shifts, w_terms = (table.to(w) for table in self._rules[1])
        x_count, w_count = len(x_shifts) * wants_x, len(w_shifts) * wants_w
        self.backend.experiments.require(
            self.usage(groups, rows * x_count) + self.usage(groups * w_count, rows)
        )
        grad_x = grad_w = None
        if wants_x:
            y = self._at_shifted_inputs((x[:, :, None] + x_shifts).flatten(1, 2), w)
            y = y.reshape(groups, rows, x_count, outputs)
            grad_x = torch.einsum("grso,gro->grs", y, grad) @ x_terms
        if wants_w:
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
        wants_x, wants_w, _ = ctx.needs_input_grad
        return *ctx.shift.gradients(*ctx.saved_tensors, grad, wants_x, wants_w), None
