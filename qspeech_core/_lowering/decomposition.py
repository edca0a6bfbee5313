"""Gates in terms of simpler ones, for the SDKs, devices and noise models that lack them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise, product

from .._errors import CircuitError
from .._ir.angles import Angle
from .._ir.circuit import Circuit
from .._ir.gate_table import BASIC_GATES
from .._ir.gates import Amplitudes, Gate
from .synthesis import synthesise

TO_Z = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
"""The gates that turn each Pauli axis into Z."""
_FROM_Z = {"X": ["h"], "Y": ["h", "s"], "Z": []}
_MAX_CONTROLS = 10


def is_basic(gate: Gate) -> bool:
    """Whether every backend and device knows this gate."""
    return gate.name in BASIC_GATES


def is_narrow(gate: Gate) -> bool:
    """Whether noise can follow this gate as a whole."""
    return len(gate.qubits) <= 2


def _is_elementary(gate: Gate) -> bool:
    return gate.name == "cx" or (len(gate.qubits) == 1 and is_basic(gate))


def decompose(gate: Gate, keep: Callable[[Gate], bool] = _is_elementary) -> list[Gate]:
    """`gate`, up to a phase, as gates that `keep` accepts: by default, `cx` and one-qubit gates."""
    if keep(gate) or _is_elementary(gate):
        return [gate]
    return [piece for part in _simpler(gate) for piece in decompose(part, keep)]


def decomposed(circuit: Circuit, keep: Callable[[Gate], bool]) -> Circuit:
    """A circuit with each gate decomposed. `Amplitudes` stay."""

    def stays(gate: Gate) -> bool:
        return isinstance(gate, Amplitudes) or keep(gate)

    if all(map(stays, circuit.gates)):
        return circuit
    return circuit.map_gates(lambda gate: decompose(gate, stays))


def _simpler(gate: Gate) -> list[Gate]:
    spec = gate.spec
    if spec.parts:
        return gate.parts
    if spec.fixed is not None:
        return synthesise(gate.qubits, spec.fixed)
    rotations = [
        turn
        for word, scale in spec.rotations
        for turn in pauli_rotation(gate.qubits, word, gate.angle * scale)
    ]
    return _ladder(gate) if rotations == [gate] else rotations


def _ladder(rotation: Gate) -> list[Gate]:
    """Turn each axis into Z, gather the parity on the last qubit, rotate that, and go back."""
    axes = list(zip(rotation.qubits, rotation.spec.rotations[0][0], strict=True))
    there, back = (
        [Gate(name, [qubit]) for qubit, axis in axes for name in table[axis]]
        for table in (TO_Z, _FROM_Z)
    )
    gather = [Gate("cx", pair) for pair in pairwise(rotation.qubits)]
    turn = Gate("rz", rotation.qubits[-1:], rotation.angle)
    return [*there, *gather, turn, *gather[::-1], *back]


def controlled(gate: Gate, controls: Mapping[int, int]) -> list[Gate]:
    """A gate with angles, applied only where each of the control qubits has its value, 0 or 1."""
    if not gate.angles:
        raise CircuitError(f"{gate!r} has no angle to control")
    if len(controls) > _MAX_CONTROLS:
        raise CircuitError(
            f"a rotation takes at most {_MAX_CONTROLS} controls, got {len(controls)}"
        )
    if list(controls.values()) == [1] and f"c{gate.name}" in ("crx", "cry", "crz", "cp", "crot"):
        return [Gate(f"c{gate.name}", [*controls, *gate.qubits], gate.angles)]
    if len(gate.angles) > 1:
        # Fixed parts come in pairs that undo each other, so they need no control.
        return [
            g
            for part in gate.parts
            for g in (controlled(part, controls) if part.angles else [part])
        ]
    # The projector on the controls' values is the product of each (I ± Z)/2.
    rotations = []
    for word, scale in gate.spec.rotations:
        for chosen in product("IZ", repeat=len(controls)):
            flips = sum(
                value for value, p in zip(controls.values(), chosen, strict=True) if p == "Z"
            )
            angle = gate.angle * (scale * (-1) ** flips / 2 ** len(controls))
            rotations += pauli_rotation([*controls, *gate.qubits], "".join(chosen) + word, angle)
    return rotations


def pauli_rotation(qubits: Iterable[int], word: str, angle: Angle) -> list[Gate]:
    """The gate exp(−i·angle·P/2) for a Pauli word such as "XIZ", or none if it is only a phase."""
    acted_on = [qubit for qubit, letter in zip(qubits, word, strict=True) if letter != "I"]
    return [Gate("r" + word.replace("I", "").lower(), acted_on, angle)] if acted_on else []
