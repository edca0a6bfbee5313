"""A routed program as IBM Runtime Sampler jobs. Fake and real devices take the same path."""

from contextlib import suppress
from math import pi
from typing import Any, cast

import numpy as np
import qiskit_ibm_runtime as runtime
import requests
import torch
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime import exceptions
from torch import Tensor

from qspeech_core import (
    Backend,
    BackendError,
    Basis,
    Channel,
    Gate,
    JobError,
    Program,
    RemoteExecutable,
    ServiceError,
    assemble,
    measurement_bases,
    rows_in_memory,
)

from ._device import IbmDevice
from ._gates import append
from ._refusals import reason, refusals

MAX_EXECUTIONS = 10_000_000
"""IBM's limit on one job's rows × bases × shots."""
# The basis changes in the gate set of every IBM processor, up to a phase.
_NATIVE: dict[str, list[tuple[str, Any]]] = {
    "h": [("rz", pi / 2), ("sx", None), ("rz", pi / 2)],
    "sdg": [("rz", -pi / 2)],
}


class _LocalDevice(AerSimulator):
    """Local mode gives each circuit of a job the job's seed, so their samples would be the same."""

    _runs = 0

    def run(self, circuits: Any, **options: Any) -> Any:
        self._runs += 1
        stream = np.random.default_rng([options.pop("seed_simulator", None) or 0, self._runs])
        return super().run(circuits, seed_simulator=int(stream.integers(2**62)), **options)


class SamplerExecutable(RemoteExecutable):
    transient = (ConnectionError, requests.RequestException, exceptions.IBMError)

    def __init__(
        self, program: Program, backend: Backend, mode: str, timeout: float | None
    ) -> None:
        self.program, self.backend, self.mode, self.timeout = program, backend, mode, timeout
        self.device, self.shots = cast(IbmDevice, backend.device), cast(int, backend.shots)
        self.bases = measurement_bases(program)
        within_limit = MAX_EXECUTIONS // (self.shots * len(self.bases))
        if not within_limit:
            raise BackendError(
                f"{len(self.bases)} bases of {self.shots:,} shots pass IBM's limit of "
                f"{MAX_EXECUTIONS:,} executions in a job"
            )
        self.max_rows = min(within_limit, rows_in_memory(program, backend))
        self.parameters = ParameterVector("a", len(program.driven))
        self.circuits = list(map(self._circuit, self.bases))
        self.processor = self.device.backend if backend.remote else self._simulator()
        self._batch: Any = None
        self._jobs: dict[str, Any] = {}

    def _circuit(self, basis: Basis) -> Any:
        """Built straight from the routed gates: a second transpilation would undo any folding."""
        physical, target = self.program.physical, self.device.backend.target
        outcome = ClassicalRegister(len(basis.qubits), "outcome")
        circuit = QuantumCircuit(QuantumRegister(target.num_qubits, "q"), outcome)
        turns = [
            (Gate(name, gate.qubits, angle), angle)
            for gate in basis.rotations
            for name, angle in _NATIVE[gate.name]
        ]
        for operation, angle in [*self.program.bound(self.parameters), *turns]:
            if isinstance(operation, Channel):
                continue
            qubits = [physical[qubit] for qubit in operation.qubits]
            append(circuit, operation, angle, qubits)
        circuit.measure([physical[qubit] for qubit in reversed(basis.qubits)], outcome)
        return circuit

    def _check_fit(self) -> None:
        """The primitives never check this, and a real device would fail only after its queue."""
        target = self.device.backend.target
        for circuit in self.circuits:
            for step in circuit.data:
                qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
                if not target.instruction_supported(step.name, qubits):
                    raise ServiceError(
                        f"{self.device.name} has no {step.name} on qubits {list(qubits)}. If an "
                        "interrupted experiment chose them, name a new journal to start afresh"
                    )

    def _simulator(self) -> Any:
        # Given the fake device itself, local mode would make its readout error symmetric.
        # `from_backend_properties` would not, but fails on devices that publish no frequencies.
        properties, noise = self.device.properties_of(self.program.physical), NoiseModel()
        for qubits, error in basic_device_readout_errors(properties):
            noise.add_readout_error(error, qubits)
        for name, qubits, error in basic_device_gate_errors(properties):
            noise.add_quantum_error(error, name, qubits)
        return _LocalDevice(
            noise_model=noise, method="density_matrix", runtime_parameter_bind_enable=True
        )

    def _mode(self) -> Any:
        if self.mode == "job":
            return self.processor
        self._batch = self._batch or runtime.Batch(self.processor)
        return self._batch

    def submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        self._check_fit()
        with refusals("a job", self.device.service):
            return self._submit(inputs, weights, tag)

    def _submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        angles = self.program.angles(inputs.numpy(force=True), weights.numpy(force=True))
        sampler = runtime.Sampler(mode=self._mode())
        sampler.options.environment.job_tags = [tag]
        if not self.backend.remote:
            sampler.options.simulator.seed_simulator = int(self.backend.rng.integers(1, 2**31))
        if angles.size:
            pubs = [(circuit, {tuple(self.parameters): angles}) for circuit in self.circuits]
        else:
            pubs = [(circuit, None) for circuit in self.circuits for _ in angles]  # type: ignore[misc]
        job = sampler.run(pubs, shots=self.shots)
        self._jobs[job.job_id()] = job
        return job.job_id()

    def submitted(self) -> None:
        batch, self._batch = self._batch, None
        if batch is not None:
            # Its jobs are queued either way, and a batch that stays open expires at no cost.
            with suppress(*self.transient):
                batch.close()

    def find(self, tag: str) -> list[str]:
        service = self.device.service
        with refusals("to list its jobs", service):
            return [] if service is None else [job.job_id() for job in service.jobs(job_tags=[tag])]

    def _results(self, job_id: str) -> Any:
        service, job = self.device.service, self._jobs.pop(job_id, None)
        if service is None:
            if job is None:
                raise JobError(f"local job {job_id} ended with its process; run again to redo it")
            return job.result()
        try:
            return (job or service.job(job_id)).result(timeout=self.timeout)
        except exceptions.RuntimeJobTimeoutError:
            raise TimeoutError from None
        except (
            exceptions.RuntimeJobFailureError,
            exceptions.RuntimeJobMaxTimeoutError,
            exceptions.RuntimeJobNotFound,
            exceptions.RuntimeInvalidStateError,
        ) as error:
            raise JobError(
                f"job {job_id} on {self.device.name} failed or was cancelled: "
                f"{reason(error, service)}"
            ) from None

    def collect(self, job_id: str) -> Tensor | None:
        with refusals(f"to report on job {job_id}", self.device.service):
            results = self._results(job_id)
        if not results:
            return None
        per_basis = len(results) // len(self.bases)
        distributions = []
        for number, basis in enumerate(self.bases):
            own = (results[number * per_basis + row].data.outcome for row in range(per_basis))
            packed = np.concatenate([b.array.reshape(-1, *b.array.shape[-2:]) for b in own])
            outcomes = packed @ 256 ** np.arange(packed.shape[-1])[::-1]
            distributions.append(basis.frequencies(outcomes))
        return torch.from_numpy(assemble(self.bases, distributions))
