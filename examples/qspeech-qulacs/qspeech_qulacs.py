"""A QSpeech backend on Qulacs: exact or with shots, clean or noisy."""

import numpy as np

from qspeech_core import GATES, Capabilities, Channel, ProgramBackend, ProgramExecutable, hookimpl


class QulacsExecutable(ProgramExecutable):
    """The core supplies bases, readout error, chunking and gradients."""

    def distribution(self, basis, angles):
        found = np.array([self._probabilities(self.bases[basis], row) for row in angles])
        if not self.shots:
            return found
        return self.rng.multinomial(self.shots, found / found.sum(1, keepdims=True)) / self.shots

    def _probabilities(self, basis, angles):
        import qulacs

        n_qubits, mixed = self.program.n_qubits, self.program.has_channels
        state = (qulacs.DensityMatrix if mixed else qulacs.QuantumState)(n_qubits)
        for operation, angle in basis.bound(angles):
            # Qulacs takes a matrix's least significant qubit first.
            qubits = list(operation.qubits[::-1])
            if isinstance(operation, Channel):
                gate = qulacs.gate.CPTP(
                    [qulacs.gate.DenseMatrix(qubits, k) for k in operation.kraus]
                )
            else:
                matrix = operation.matrix if angle is None else GATES[operation.name].matrix(angle)
                gate = qulacs.gate.DenseMatrix(qubits, matrix)
            gate.update_quantum_state(state)
        full = state.get_matrix().diagonal().real if mixed else abs(state.get_vector()) ** 2
        by_qubit = full.clip(0).reshape([2] * n_qubits).T
        measured_first = np.moveaxis(by_qubit, basis.qubits, range(len(basis.qubits)))
        return measured_first.reshape(2 ** len(basis.qubits), -1).sum(1)


class QulacsBackend(ProgramBackend):
    name = "qulacs"
    capabilities = Capabilities(shots=True, noise=True, qpu=True)

    def load(self, program):
        return QulacsExecutable(program, self)


@hookimpl
def qspeech_backends():
    return {"qulacs": QulacsBackend}
