"""The slow and plain simulator that the conformance kit trusts."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor

from .._ir.angles import Input, Parameter
from .._ir.circuit import Circuit
from .._ir.gate_table import GATES
from .._ir.operations import Channel, Operation
from .._ir.paulis import pauli_matrix
from .._lowering.bases import measurement_bases
from .._lowering.program import Program, lower
from .._plugins.backend import Backend


def _kraus(operation: Operation, x: Tensor, w: Tensor) -> Tensor:
    if isinstance(operation, Channel):
        return torch.tensor(operation.kraus, dtype=torch.complex128)
    angle = getattr(operation, "angle", None)
    if not isinstance(angle, Parameter):
        return torch.tensor(operation.matrix)[None]
    theta = angle.at(x if isinstance(angle, Input) else w)
    generator = sum(scale * pauli_matrix(word) for word, scale in GATES[operation.name].rotations)
    return torch.matrix_exp(-0.5j * theta * torch.tensor(generator))[None]


def _evolve(rho: Tensor, kraus: Tensor, qubits: tuple[int, ...]) -> Tensor:
    axes = [*qubits, *(qubit + rho.ndim // 2 for qubit in qubits)]
    front, size = list(range(len(axes))), kraus.shape[-1] ** 2
    moved = rho.movedim(axes, front)
    channel = torch.einsum("kab,kcd->acbd", kraus, kraus.conj()).reshape(size, size)
    changed = channel @ moved.reshape(size, -1)
    return changed.reshape(moved.shape).movedim(front, axes)


def reference(circuit: Circuit, inputs: Tensor, weights: Tensor, backend: Backend) -> Tensor:
    """The exact outputs under a backend's noise or device, for inputs (R, I) or (G, R, I)."""
    if weights.ndim == 2:
        pairs = zip(inputs, weights, strict=True)
        return torch.stack([reference(circuit, x, w, backend) for x, w in pairs])
    return of_program(lower(circuit, backend.device or backend.noise), inputs, weights)


def of_program(program: Program, inputs: Tensor, weights: Tensor) -> Tensor:
    """The exact outputs of a lowered circuit, for inputs (R, I)."""
    n, circuit = program.n_qubits, program.circuit
    outputs = torch.zeros(len(inputs), circuit.n_outputs, dtype=torch.float64)
    for row, x in enumerate(inputs):
        for basis in measurement_bases(program):
            rho = torch.eye(4**n, 1, dtype=torch.complex128).reshape([2] * 2 * n)
            for operation in (*program.operations, *basis.rotations):
                rho = _evolve(rho, _kraus(operation, x, weights), operation.qubits)
            populations = rho.reshape(2**n, 2**n).diagonal().real.reshape([2] * n)
            first = populations.movedim(basis.qubits, list(range(len(basis.qubits))))
            true = first.reshape(2 ** len(basis.qubits), -1).sum(1)
            confusion = reduce(np.kron, map(program.confusion, basis.qubits))
            outputs[row, basis.outputs] = true @ torch.tensor(basis.values(confusion.T))
    return outputs
