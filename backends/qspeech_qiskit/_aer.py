"""A program as one parametrised Aer circuit for each measurement basis, bound in a single run."""

from dataclasses import replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator

from qspeech_core import (
    Backend,
    BackendError,
    Basis,
    Gate,
    Operation,
    Program,
    ProgramExecutable,
    decompose,
)

from ._gates import append


def _bindable(operation: Operation) -> list[Any]:
    # Aer's binds silently ignore the angles of controlled rotations.
    controlled = isinstance(operation, Gate) and operation.name in ("crx", "cry", "crz")
    return decompose(operation) if controlled else [operation]  # type: ignore[arg-type]


class AerExecutable(ProgramExecutable):
    def __init__(self, program: Program, backend: Backend) -> None:
        operations = tuple(part for whole in program.operations for part in _bindable(whole))
        super().__init__(replace(program, operations=operations), backend)
        # "automatic" may answer a noisy circuit with one random trajectory.
        method = "density_matrix" if program.has_channels else "statevector"
        self.simulator = AerSimulator(method=method, runtime_parameter_bind_enable=True)
        self.parameters = ParameterVector("a", len(self.program.driven))
        self.circuits = list(map(self._circuit, self.bases))

    def _circuit(self, basis: Basis) -> Any:
        circuit = QuantumCircuit(self.program.n_qubits, len(basis.qubits) if self.shots else 0)
        for operation, angle in basis.bound(self.parameters):
            append(circuit, operation, angle, list(operation.qubits))
        if self.shots:
            circuit.measure(basis.qubits[::-1], range(len(basis.qubits)))
        elif self.program.reads_state:
            circuit.save_statevector()
        else:
            circuit.save_probabilities(basis.qubits[::-1])
        return circuit

    def _reversed(self, states: np.ndarray) -> np.ndarray:
        """Between our order of qubits and Qiskit's."""
        n_qubits = self.program.n_qubits
        by_qubit = states.reshape(len(states), *[2] * n_qubits)
        return by_qubit.transpose(0, *range(n_qubits, 0, -1)).reshape(states.shape)

    def _loading(self, circuit: Any, angles: np.ndarray) -> list[Any]:
        circuits = []
        for start, row in zip(self._reversed(self.program.starts(angles)), angles, strict=True):
            own = circuit.copy_empty_like()
            own.set_statevector(start)
            own.compose(circuit.assign_parameters(row[: len(self.parameters)]), inplace=True)
            circuits.append(own)
        return circuits

    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        # Aer seeds row i with seed + 2113·i, so each run needs a seed far from all earlier ones.
        options: dict[str, Any] = {"seed_simulator": int(self.rng.integers(2**62))}
        circuits = [self.circuits[basis]]
        if self.program.loaded:
            circuits = self._loading(circuits[0], angles)
        elif angles.size:
            options["parameter_binds"] = [
                dict(zip(self.parameters, angles.T.tolist(), strict=True))
            ]
        else:
            circuits *= len(angles)
        result = self.simulator.run(circuits, shots=self.shots or 1, **options).result()
        if not result.success:
            raise BackendError(f"Aer failed: {result.status}")
        if self.program.reads_state:
            return self._reversed(np.array([row.data.statevector for row in result.results])).view(
                float
            )
        if not self.shots:
            return np.array([row.data.probabilities for row in result.results])
        counts = np.zeros((len(angles), 2 ** len(self.bases[basis].qubits)))
        for row, found in zip(counts, result.results, strict=True):
            for outcome, count in found.data.counts.items():
                row[int(outcome, 16)] = count
        return counts / self.shots
