"""A program as one symbolic Cirq circuit for each measurement basis, swept over the rows."""

from dataclasses import replace
from typing import Any

import cirq
import numpy as np
import sympy

from qspeech_core import Backend, BackendError, Basis, Channel, Program, ProgramExecutable

from ._gates import cirq_gate, google_gate

MAX_REPETITIONS = 5_000_000
"""Google's limit on one sweep's rows × shots."""


class CirqExecutable(ProgramExecutable):
    def __init__(self, program: Program, backend: Backend, sampler: Any) -> None:
        self.qubits = [cirq.LineQubit(qubit) for qubit in program.physical]
        self.gate = cirq_gate
        if sampler is not None:
            # The sampler brings its own noise.
            gates = tuple(op for op in program.operations if not isinstance(op, Channel))
            program = replace(program, operations=gates, readout=((0.0, 0.0),) * program.n_qubits)
            if (grid := getattr(backend.device, "qubits", None)) is not None:
                self.qubits, self.gate = [grid[qubit] for qubit in program.physical], google_gate
        super().__init__(program, backend)
        self.sampler = sampler
        if backend.remote:
            self._keep_to_limits(backend)
        self.names = [f"a{column}" for column in range(len(program.driven))]
        self.circuits = list(map(self._circuit, self.bases))

    def _keep_to_limits(self, backend: Backend) -> None:
        shots = backend.shots or 1
        if shots > MAX_REPETITIONS:
            raise BackendError(
                f"{shots:,} shots pass the limit of {MAX_REPETITIONS:,} repetitions in a sweep"
            )
        self.max_rows = min(self.max_rows, MAX_REPETITIONS // shots)
        # Google runs a sweep as one job. Other vendors' samplers send a task for each row, and
        # lose them all if one fails.
        is_googles = backend.qpu or type(self.sampler).__module__.startswith("cirq_google")
        self.job_rows = None if is_googles else 1

    def _simulator(self) -> Any:
        # Channels are in the circuit: a simulator's `noise=` misplaces them in a symbolic one.
        kind = cirq.DensityMatrixSimulator if self.program.has_channels else cirq.Simulator
        seed = int(self.rng.integers(2**31))
        return kind(dtype=np.complex128, seed=seed, split_untangled_states=False)

    def _circuit(self, basis: Basis) -> Any:
        circuit = cirq.Circuit(
            self.gate(operation, angle).on(*(self.qubits[qubit] for qubit in operation.qubits))
            for operation, angle in basis.bound(map(sympy.Symbol, self.names))
        )
        if self.shots and not self.program.loaded:
            measured = [self.qubits[qubit] for qubit in basis.qubits]
            circuit.append(cirq.Moment(cirq.measure(*measured, key="outcome")))
        return circuit.freeze()

    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        setting, circuit, program = self.bases[basis], self.circuits[basis], self.program
        half_turns = angles[:, : len(self.names)] / np.pi
        sweep = cirq.ListSweep(dict(zip(self.names, r, strict=True)) for r in half_turns.tolist())
        sampler = self._simulator() if self.sampler is None else self.sampler
        if self.shots and not program.loaded:
            results = sampler.run_sweep(circuit, sweep, repetitions=self.shots)
            place_values = 2 ** np.arange(len(setting.qubits))[::-1]
            outcomes = [result.measurements["outcome"] @ place_values for result in results]
            return setting.frequencies(np.array(outcomes))
        if program.loaded:
            starts = zip(sweep, program.starts(angles).astype(complex), strict=True)
            results = (sampler.simulate(circuit, row, self.qubits, start) for row, start in starts)
        else:
            results = sampler.simulate_sweep_iter(circuit, sweep, self.qubits)
        if program.has_channels:
            full = np.array([result.final_density_matrix.diagonal().real for result in results])
        else:
            states = np.array([result.final_state_vector for result in results])
            if program.reads_state:
                return states.view(float)
            full = np.abs(states) ** 2
        return self._read(setting, full)

    def _read(self, setting: Basis, full: np.ndarray) -> np.ndarray:
        """The distribution of the measured qubits, from that of all."""
        by_qubit = full.reshape(len(full), *[2] * len(self.qubits))
        places = [1 + qubit for qubit in setting.qubits]
        measured_first = np.moveaxis(by_qubit, places, range(1, 1 + len(places)))
        exact = measured_first.reshape(len(full), 2 ** len(places), -1).sum(-1)
        if not self.shots:
            return exact
        return self.rng.multinomial(self.shots, exact / exact.sum(1, keepdims=True)) / self.shots
