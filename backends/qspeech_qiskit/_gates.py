"""Our operations as Qiskit's, in whose matrices the first qubit is least significant."""

from typing import Any

from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Kraus
from qiskit_aer.noise import QuantumError

from qspeech_core import Channel, Gate, Operation

STANDARD = get_standard_gate_name_mapping()


def append(circuit: Any, operation: Operation, angle: Any, qubits: list[int]) -> None:
    if isinstance(operation, Channel):
        # Inline, because a NoiseModel attaches by gate name and can silently miss.
        circuit.append(QuantumError(Kraus(list(operation.kraus))), qubits[::-1])
    elif operation.name in STANDARD and (operation.name != "u" or isinstance(operation, Gate)):
        angles = [] if angle is None else angle if isinstance(angle, list) else [angle]
        circuit.append(STANDARD[operation.name].base_class(*angles), qubits)
    else:
        circuit.append(UnitaryGate(operation.matrix), qubits[::-1])
