"""A program as one symbolic Cirq circuit for each measurement basis, swept over the rows."""

from dataclasses import replace
from typing import Any

import cirq
import numpy as np
import sympy

from qspeech_core import (
    Backend,
    BackendError,
    Basis,
    Channel,
    Program,
    ProgramExecutable,
    rows_in_memory,
)

from ._gates import cirq_gate, google_gate

MAX_REPETITIONS = 5_000_000
"""Google's limit on one sweep's rows × shots."""


class CirqExecutable(ProgramExecutable):
    def __init__(self, program: Program, backend: Backend, grid: Any = None) -> None:
        super().__init__(program, backend)
        self.qubits = [grid[qubit] if grid else cirq.LineQubit(qubit) for qubit in program.physical]
        self.gate = google_gate if grid else cirq_gate
        self.names = [f"a{column}" for column in range(len(program.driven))]
        self.circuits = list(map(self._circuit, self.bases))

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

    def _sweep(self, angles: np.ndarray) -> Any:
        half_turns = angles[:, : len(self.names)] / np.pi
        return cirq.ListSweep(dict(zip(self.names, r, strict=True)) for r in half_turns.tolist())

    def _bits(self, sampler: Any, basis: int, angles: np.ndarray) -> np.ndarray:
        results = sampler.run_sweep(
            self.circuits[basis], self._sweep(angles), repetitions=self.shots
        )
        return np.array([result.measurements["outcome"] for result in results])

    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        setting, circuit, program = self.bases[basis], self.circuits[basis], self.program
        sweep, sampler = self._sweep(angles), self._simulator()
        if self.shots and not program.loaded:
            place_values = 2 ** np.arange(len(setting.qubits))[::-1]
            return setting.frequencies(self._bits(sampler, basis, angles) @ place_values)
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


class SamplerExecutable(CirqExecutable):
    """A user's sampler, which brings its own noise."""

    joint = False

    def __init__(self, program: Program, backend: Backend, sampler: Any) -> None:
        gates = tuple(op for op in program.operations if not isinstance(op, Channel))
        grid = getattr(backend.device, "qubits", None)
        super().__init__(replace(program, operations=gates), backend, grid)
        self.sampler, self.max_rows = sampler, rows_in_memory(program, backend, backend.remote)
        if backend.remote:
            self._keep_to_limits(backend.shots or 1, has_grid=grid is not None)

    def _keep_to_limits(self, shots: int, has_grid: bool) -> None:
        if shots > MAX_REPETITIONS:
            raise BackendError(
                f"{shots:,} shots pass the limit of {MAX_REPETITIONS:,} repetitions in a sweep"
            )
        self.max_rows = min(self.max_rows, MAX_REPETITIONS // shots)
        # Google runs a sweep as one job. Other vendors' samplers send a task for each row, and
        # lose them all if one fails.
        is_googles = has_grid or type(self.sampler).__module__.startswith("cirq_google")
        self.job_rows = None if is_googles else 1

    def values(self, basis: int, angles: np.ndarray) -> np.ndarray:
        return self.bases[basis].values_of_bits(
            self._bits(self.sampler, basis, angles).astype(np.uint8)
        )
