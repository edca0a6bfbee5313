"""The runs of gates that templates are made of."""

from collections.abc import Iterable
from itertools import count, pairwise

import torch

from .._ir.angles import Input, Weight
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.stages import Encoding, Stage
from .template import Template


def ring(n_qubits: int, reach: int = 1) -> list[Gate]:
    # On two qubits the closing CNOT would only repeat the pair.
    controls = range(n_qubits if n_qubits > 2 else n_qubits - 1)
    return [Gate("cx", [qubit, (qubit + reach) % n_qubits]) for qubit in controls]


def line(n_qubits: int) -> list[Gate]:
    return [Gate("cx", pair) for pair in pairwise(range(n_qubits))]


def rotations(n_qubits: int, layer: int, *names: str) -> list[Gate]:
    index = count(layer * n_qubits * len(names))
    return [Gate(name, [qubit], Weight(next(index))) for qubit in range(n_qubits) for name in names]


def ry_encoding(n_qubits: int) -> Encoding:
    return Encoding(Gate("ry", [qubit], Input(qubit)) for qubit in range(n_qubits))


def angle_template(n_qubits: int, stages: Iterable[Stage]) -> Template:
    return Template(Circuit(n_qubits, stages), n_qubits, torch.atan, clipped=True)
