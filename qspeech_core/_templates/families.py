"""The built-in templates."""

import math

from .._ir.angles import Input
from .._ir.circuit import MAX_QUBITS, Circuit
from .._ir.gates import Amplitudes, Gate
from .._ir.stages import Encoding, Stage, Variational
from .._numbers import whole_number
from .feature_maps import iqp, zz_feature_map
from .parts import angle_template, line, ring, rotations, ry_encoding
from .template import Template

MAX_DEPTH = 1000
MAX_AMPLITUDE_QUBITS = 12


def checked_size(n_qubits: int, depth: int) -> tuple[int, int]:
    return (
        whole_number("n_qubits", n_qubits, 1, MAX_QUBITS),
        whole_number("depth", depth, 1, MAX_DEPTH),
    )


def _low_qubit_layers(n_qubits: int, depth: int) -> list[Stage]:
    return [
        Variational(ring(n_qubits) + rotations(n_qubits, layer, "rz", "ry", "rz"))
        for layer in range(depth)
    ]


def low_qubit(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (CNOT ring, RZ·RY·RZ on each qubit)."""
    return angle_template(n_qubits, [ry_encoding(n_qubits), *_low_qubit_layers(n_qubits, depth)])


def reuploading(n_qubits: int, depth: int) -> Template:
    """`low_qubit` with the encoding repeated before every layer."""
    layers = _low_qubit_layers(n_qubits, depth)
    return angle_template(n_qubits, [s for one in layers for s in (ry_encoding(n_qubits), one)])


def basic_entangler(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (RX on each qubit, CNOT ring)."""
    layers = [Variational(rotations(n_qubits, d, "rx") + ring(n_qubits)) for d in range(depth)]
    return angle_template(n_qubits, [ry_encoding(n_qubits), *layers])


def strongly_entangling(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), then `depth` × (RZ·RY·RZ on each qubit, a CNOT ring of growing reach)."""
    layers = []
    for layer in range(depth):
        reaching = ring(n_qubits, layer % max(n_qubits - 1, 1) + 1)
        closing = [Gate("cx", [1, 0])] if n_qubits == 2 else []
        layers.append(
            Variational(rotations(n_qubits, layer, "rz", "ry", "rz") + reaching + closing)
        )
    return angle_template(n_qubits, [ry_encoding(n_qubits), *layers])


def transfer(n_qubits: int, depth: int) -> Template:
    """H and RY(xπ/2), then `depth` × (RX, RY, RZ on each qubit, CNOT ring)."""
    encoding = Encoding(
        gate
        for qubit in range(n_qubits)
        for gate in (Gate("h", [qubit]), Gate("ry", [qubit], Input(qubit) * (math.pi / 2)))
    )
    layers = [
        Variational(rotations(n_qubits, layer, "rx", "ry", "rz") + ring(n_qubits))
        for layer in range(depth)
    ]
    return Template(Circuit(n_qubits, [encoding, *layers]), n_qubits)


def amplitude(n_qubits: int, depth: int) -> Template:
    """2ⁿ features as normalised amplitudes, then the layers of `low_qubit`."""
    whole_number("n_qubits of the amplitude template", n_qubits, 1, MAX_AMPLITUDE_QUBITS)
    encoding = Encoding([Amplitudes(range(n_qubits), map(Input, range(2**n_qubits)))])
    return Template(Circuit(n_qubits, [encoding, *_low_qubit_layers(n_qubits, depth)]), 2**n_qubits)


def _line_ansatz(n_qubits: int, depth: int, *names: str) -> Template:
    first, *others = (rotations(n_qubits, layer, *names) for layer in range(depth + 1))
    layers = [Variational(first), *(Variational(line(n_qubits) + turns) for turns in others)]
    return angle_template(n_qubits, [ry_encoding(n_qubits), *layers])


def real_amplitudes(n_qubits: int, depth: int) -> Template:
    """RY(arctan x), RY on each qubit, then `depth` × (CNOT line, RY on each qubit)."""
    return _line_ansatz(n_qubits, depth, "ry")


def efficient_su2(n_qubits: int, depth: int) -> Template:
    """`real_amplitudes` with RY and RZ in place of each trained RY."""
    return _line_ansatz(n_qubits, depth, "ry", "rz")


BUILT_IN = {
    factory.__name__: factory
    for factory in (
        low_qubit,
        transfer,
        basic_entangler,
        strongly_entangling,
        reuploading,
        amplitude,
        real_amplitudes,
        efficient_su2,
        zz_feature_map,
        iqp,
    )
}
