"""A small device on which every shortcut shows: nothing about it is uniform or symmetric."""

from collections.abc import Sequence

import numpy as np

from .._ir.circuit import Circuit
from .._ir.gate_table import GATES
from .._ir.gates import Gate
from .._ir.operations import Channel, Unitary
from .._lowering.device import Device, Route

_PLACES = (5, 0, 3)
_DECAY = 0.4
# The first qubit decays, and the second is left alone.
_ONE_SIDED = np.array(
    [np.kron(k, np.eye(2)) for k in (np.diag([1, (1 - _DECAY) ** 0.5]), [[0, _DECAY**0.5], [0, 0]])]
)


class TrialDevice(Device):
    """It puts a circuit's qubits out of order, and has one more feature at a time."""

    def __init__(self, feature: str) -> None:
        self.name, self.feature = f"trial of {feature}", feature

    def route(self, circuit: Circuit) -> Route:
        gates: list[Gate | Unitary] = []
        for gate in circuit.gates:
            moved = gate.on(_PLACES[qubit] for qubit in gate.qubits)
            is_own = self.feature == "its own gates" and not gate.angles
            own = Unitary("own", moved.qubits, GATES[gate.name].matrix(0.0))
            gates.append(own if is_own else moved)
        return gates, _PLACES[: circuit.n_qubits]

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        is_noisy = self.feature == "two-qubit channels" and len(gate.qubits) == 2
        return [Channel(gate.qubits, _ONE_SIDED)] if is_noisy else []

    def readout(self, qubit: int) -> tuple[float, float]:
        has_errors = self.feature == "each qubit's readout"
        return (0.06 * qubit, 0.3 - 0.05 * qubit) if has_errors else (0.0, 0.0)
