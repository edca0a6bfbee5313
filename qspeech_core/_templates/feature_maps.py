"""Templates without weights, which are made for kernels or to stand before another template."""

from collections.abc import Callable
from itertools import combinations
from math import pi

from .._errors import CircuitError
from .._ir.angles import Angle, Input, Weight
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.measurement import Measurement
from .._ir.stages import Encoding, Variational
from .._numbers import whole_number
from .template import Template

MAX_COUPLED_QUBITS = 32


def _diagonal_map(
    n_qubits: int, depth: int, scale: float, coupling: Callable[[Input, Input], Angle]
) -> Template:
    qubits = range(whole_number("n_qubits of a feature map", n_qubits, 1, MAX_COUPLED_QUBITS))
    stage = Encoding(
        [Gate("h", [qubit]) for qubit in qubits]
        + [Gate("rz", [qubit], scale * Input(qubit)) for qubit in qubits]
        + [Gate("rzz", pair, coupling(*map(Input, pair))) for pair in combinations(qubits, 2)]
    )
    # After one such stage, every ⟨Z⟩ is zero.
    measurement = Measurement(f"X{qubit}" for qubit in qubits)
    return Template(Circuit(n_qubits, [stage] * depth, measurement), n_qubits)


def zz_feature_map(n_qubits: int, depth: int) -> Template:
    """`depth` × (H and RZ(2x) on each qubit, RZZ(2(π − x)(π − y)) on each pair), as in Qiskit."""
    return _diagonal_map(n_qubits, depth, 2, lambda x, y: 2 * ((pi - x) * (pi - y)))


def iqp(n_qubits: int, depth: int) -> Template:
    """`depth` × (H and RZ(x) on each qubit, RZZ(xy) on each pair), as in PennyLane."""
    return _diagonal_map(n_qubits, depth, 1, lambda x, y: x * y)


def joined(encoder: Template, ansatz: Template) -> Template:
    """The encoding of one template, then the layers and the measurement of another."""
    first, second = encoder.circuit, ansatz.circuit
    encodings = [stage for stage in first.stages if isinstance(stage, Encoding)]
    kept = Circuit(first.n_qubits, encodings)
    moved = second.substitute(lambda p: Weight(kept.n_weights + p.index) if p.n_weights else p)
    layers = [stage for stage in moved.stages if isinstance(stage, Variational)]
    if not layers:
        raise CircuitError('the template after "+" must have variational layers, and this has none')
    circuit = Circuit(
        first.n_qubits, encodings + layers, second.measurement, n_inputs=first.n_inputs
    )
    return Template(circuit, encoder.width, encoder.encode, encoder.clipped)
