"""The built-in templates."""

import math
from itertools import count

import torch

from .._ir.angles import Input, Weight
from .._ir.circuit import MAX_QUBITS, Circuit, Encoding, Stage, Variational
from .._ir.gates import Gate
from .._numbers import whole_number
from .amplitude import amplitude_angles, amplitude_encoding
from .template import Template

MAX_DEPTH = 1000
MAX_AMPLITUDE_QUBITS = 12


def checked_size(n_qubits: int, depth: int) -> tuple[int, int]:
    return (
        whole_number("n_qubits", n_qubits, 1, MAX_QUBITS),
        whole_number("depth", depth, 1, MAX_DEPTH),
    )


def _ring(n_qubits: int, reach: int = 1) -> list[Gate]:
    # On two qubits the closing CNOT would only repeat the pair.
    controls = range(n_qubits if n_qubits > 2 else n_qubits - 1)
    return [Gate("cx", [qubit, (qubit + reach) % n_qubits]) for qubit in controls]


def _rotations(n_qubits: int, layer: int, *names: str) -> list[Gate]:
    index = count(layer * n_qubits * len(names))
    return [Gate(name, [qubit], Weight(next(index))) for qubit in range(n_qubits) for name in names]


def _ry_encoding(n_qubits: int) -> Encoding:
    return Encoding(Gate("ry", [qubit], Input(qubit)) for qubit in range(n_qubits))


def _low_qubit_layers(n_qubits: int, depth: int) -> list[Stage]:
    return [
        Variational(_ring(n_qubits) + _rotations(n_qubits, layer, "rz", "ry", "rz"))
        for layer in range(depth)
    ]


def _angle_template(n_qubits: int, stages: list[Stage]) -> Template:
    return Template(Circuit(n_qubits, stages), n_qubits, torch.atan, clipped=True)


def low_qubit(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (CNOT ring, RZ·RY·RZ on each qubit)."""
    return _angle_template(n_qubits, [_ry_encoding(n_qubits), *_low_qubit_layers(n_qubits, depth)])


def reuploading(n_qubits: int, depth: int) -> Template:
    """`low_qubit` with the encoding repeated before every layer."""
    layers = _low_qubit_layers(n_qubits, depth)
    return _angle_template(n_qubits, [s for one in layers for s in (_ry_encoding(n_qubits), one)])


def basic_entangler(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (RX on each qubit, CNOT ring)."""
    layers = [Variational(_rotations(n_qubits, d, "rx") + _ring(n_qubits)) for d in range(depth)]
    return _angle_template(n_qubits, [_ry_encoding(n_qubits), *layers])


def strongly_entangling(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (RZ·RY·RZ on each qubit, a CNOT ring of growing reach)."""
    layers = []
    for layer in range(depth):
        ring = _ring(n_qubits, layer % max(n_qubits - 1, 1) + 1)
        closing = [Gate("cx", [1, 0])] if n_qubits == 2 else []
        layers.append(Variational(_rotations(n_qubits, layer, "rz", "ry", "rz") + ring + closing))
    return _angle_template(n_qubits, [_ry_encoding(n_qubits), *layers])


def transfer(n_qubits: int, depth: int) -> Template:
    """H and RY(xπ/2), then `depth` × (RX, RY, RZ on each qubit, CNOT ring)."""
    encoding = Encoding(
        gate
        for qubit in range(n_qubits)
        for gate in (Gate("h", [qubit]), Gate("ry", [qubit], Input(qubit) * (math.pi / 2)))
    )
    layers = [
        Variational(_rotations(n_qubits, layer, "rx", "ry", "rz") + _ring(n_qubits))
        for layer in range(depth)
    ]
    return Template(Circuit(n_qubits, [encoding, *layers]), n_qubits)


def amplitude(n_qubits: int, depth: int) -> Template:
    """2ⁿ features as normalised amplitudes, then the layers of `low_qubit`."""
    whole_number("n_qubits of the amplitude template", n_qubits, 1, MAX_AMPLITUDE_QUBITS)
    stages = [amplitude_encoding(n_qubits), *_low_qubit_layers(n_qubits, depth)]
    return Template(Circuit(n_qubits, stages), 2**n_qubits, amplitude_angles)


BUILT_IN = {
    factory.__name__: factory
    for factory in (
        low_qubit,
        transfer,
        basic_entangler,
        strongly_entangling,
        reuploading,
        amplitude,
    )
}
