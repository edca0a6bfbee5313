"""The middle of every layer: features to angles, through parallel circuits or their control."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import Circuit, Variational

from ._options import Settings
from ._vqc import VQC


class _LinearControl(nn.Module):
    """An affine map of the circuit's size in place of each circuit."""

    def __init__(self, circuit: Circuit, count: int, **factory: Any) -> None:
        super().__init__()
        bound, shape = circuit.n_inputs**-0.5, (circuit.n_inputs, circuit.n_outputs)
        self.weight = nn.Parameter(torch.empty(count, *shape, **factory).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(count, 1, shape[1], **factory).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


def _unentangled(circuit: Circuit) -> Circuit:
    stages = [
        Variational(gate for gate in stage.gates if len(gate.qubits) == 1)
        if isinstance(stage, Variational)
        else stage
        for stage in circuit.stages
    ]
    return Circuit(circuit.n_qubits, stages, circuit.measurement)


class CircuitBank(nn.Module):
    """`count` circuits, each on its own slice of the last axis.

    Attributes:
        template: The circuit, and the map from features to its inputs.
        clip: The bound on the features, if the template clips.
        vqc: The circuits, or the control that stands in for them.
    """

    def __init__(self, count: int, settings: Settings, **factory: Any) -> None:
        super().__init__()
        self.count, self.template, self.clip = count, settings.template, settings.clip
        circuit = settings.template.circuit
        n_outputs = circuit.n_outputs
        self.vqc: nn.Module
        if settings.control == "identity":
            self.vqc, n_outputs = nn.Identity(), circuit.n_inputs
        elif settings.control == "linear":
            self.vqc = _LinearControl(circuit, count, **factory)
        else:
            kept = _unentangled(circuit) if settings.control else circuit
            self.vqc = VQC(kept, count, settings.backend, **factory)
        self.in_features, self.out_features = count * self.template.width, count * n_outputs

    def _run(self, circuits: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
        angles = self.template(features.reshape(-1, self.count, self.template.width), self.clip)
        outputs = circuits(angles.transpose(0, 1)).transpose(0, 1)
        return outputs.reshape(*features.shape[:-1], self.out_features)

    def forward(self, features: Tensor) -> Tensor:
        return self._run(self.vqc, features)

    def prepare(self) -> Callable[[Tensor], Tensor]:
        """`forward` for the many calls of one sequence. Work on the weights alone is done once."""
        if isinstance(self.vqc, VQC) and not (self._forward_hooks or self._forward_pre_hooks):
            return partial(self._run, self.vqc.prepare())
        return self
