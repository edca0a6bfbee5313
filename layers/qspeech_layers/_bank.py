"""The middle of every layer: features to angles, through parallel circuits or their control."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import Amplitudes, Circuit, PlainCircuit, Template, Variational

from ._initialising import SelfInitialising
from ._options import Settings
from ._projection import is_hooked
from ._vqc import VQC, RowsFirstVQC


class LinearControl(SelfInitialising):
    """An affine map of the circuit's size in place of each circuit."""

    def __init__(self, circuit: Circuit, count: int, **factory: Any) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            torch.empty(count, circuit.n_inputs, circuit.n_outputs, **factory)
        )
        self.bias = nn.Parameter(torch.empty(count, 1, circuit.n_outputs, **factory))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.weight.shape[1] ** -0.5
        for parameter in (self.weight, self.bias):
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, inputs: Tensor) -> Tensor:
        """(..., count, n_inputs) → (..., count, n_outputs)."""
        rows = inputs.reshape(-1, *inputs.shape[-2:]).transpose(0, 1)
        outputs = torch.baddbmm(self.bias, rows, self.weight).transpose(0, 1)
        return outputs.reshape(*inputs.shape[:-1], self.weight.shape[-1])


def unentangled(circuit: Circuit) -> Circuit:
    stages = [
        Variational(gate for gate in stage.gates if len(gate.qubits) == 1)
        if isinstance(stage, Variational)
        else stage
        for stage in circuit.stages
    ]
    return Circuit(circuit.n_qubits, stages, circuit.measurement, n_inputs=circuit.n_inputs)


def _rotation_angles(plain: PlainCircuit, features: Tensor) -> Tensor:
    return plain.inputs(features, features.new_empty(0))


def _for_classical_control(template: Template) -> Template:
    """A control gets the circuit's angles. For amplitudes, those of the gates that make them."""
    circuit = template.circuit
    has_amplitudes = any(isinstance(gate, Amplitudes) for gate in circuit.gates)
    mixes_in_weights = any(
        angle.n_weights and (angle.n_inputs or isinstance(gate, Amplitudes))
        for gate in circuit.gates
        for angle in gate.symbols
    )
    if not has_amplitudes or mixes_in_weights or template.encode:
        return template
    plain = PlainCircuit(circuit)
    return replace(template, circuit=plain.circuit, encode=partial(_rotation_angles, plain))


class CircuitBank(nn.Module):
    """`count` circuits, each on its own slice of the last axis.

    Attributes:
        template: The circuit, and the map from features to its inputs.
        clip: The bound on the features, if the template clips.
        vqc: The circuits, or the control that stands in for them, on (..., count, n_inputs).
    """

    def __init__(self, count: int, settings: Settings, **factory: Any) -> None:
        super().__init__()
        self.count, self.template, self.clip = count, settings.template, settings.clip
        if settings.control in ("identity", "linear"):
            self.template = _for_classical_control(self.template)
        circuit = self.template.circuit
        n_outputs = circuit.n_outputs
        self.vqc: nn.Module
        if settings.control == "identity":
            self.vqc, n_outputs = nn.Identity(), circuit.n_inputs
        elif settings.control == "linear":
            self.vqc = LinearControl(circuit, count, **factory)
        else:
            kept = unentangled(circuit) if settings.control else circuit
            self.vqc = RowsFirstVQC(kept, count, settings.backend, **factory)
        self.in_features, self.out_features = count * self.template.width, count * n_outputs

    def _run(self, circuits: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
        slices = features.unflatten(-1, (self.count, self.template.width))
        return circuits(self.template(slices, self.clip)).flatten(-2)

    def forward(self, features: Tensor) -> Tensor:
        return self._run(self.vqc, features)

    def prepare(self) -> Callable[[Tensor], Tensor]:
        """`forward` for the many calls of one sequence. Work on the weights alone is done once."""
        if isinstance(self.vqc, VQC) and not is_hooked(self):
            return partial(self._run, self.vqc.prepare())
        return self
