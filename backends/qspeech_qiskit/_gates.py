"""Our operations as Qiskit's, in whose matrices the first qubit is least significant."""

from typing import Any

from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Kraus
from qiskit_aer.noise import QuantumError

from qspeech_core import Channel, Operation

_STANDARD = get_standard_gate_name_mapping()


def append(circuit: Any, operation: Operation, angle: Any, qubits: list[int]) -> None:
    if isinstance(operation, Channel):
        # Inline, because a NoiseModel attaches by gate name and can silently miss.
        circuit.append(QuantumError(Kraus(list(operation.kraus))), qubits[::-1])
    elif operation.name in _STANDARD and operation.name != "u":
        kind = _STANDARD[operation.name].base_class
        circuit.append(kind() if angle is None else kind(angle), qubits)
    else:
        circuit.append(UnitaryGate(operation.matrix), qubits[::-1])
