"""A routed program as the jobs of any `BackendV2`."""

import uuid
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from qiskit.providers import JobStatus, JobTimeoutError
from torch import Tensor

from qspeech_core import (
    Backend,
    BackendError,
    JobError,
    Program,
    RemoteExecutable,
    ServiceError,
    in_order,
    rows_in_memory,
)

from ._device import QiskitDevice
from ._sent import SentCircuits

_CIRCUITS_IN_A_JOB = 300
"""For a remote backend that states no limit. Each row is sent as a circuit of its own."""


def _parts(job_id: str) -> tuple[str, int]:
    """The vendor's id and the number of rows, from "<id> of <n> rows"."""
    own_id, _, rows = job_id.removesuffix(" rows").rpartition(" of ")
    return own_id, int(rows)


class BackendJobs(RemoteExecutable):
    # `BackendV2` has no tags, so a submission that may have got through is never tried again.
    transient, finds_jobs = (), False

    def __init__(self, program: Program, backend: Backend, run_options: Mapping[str, Any]) -> None:
        self.backend, self.run_options = backend, run_options
        self.device = device = cast(QiskitDevice, backend.device)
        self.processor = device.processor(program.physical)
        # Some vendors order the bits by their qubits, whichever classical bits were asked for.
        self.sent = SentCircuits(program, device, max(program.physical) + 1, sorted)
        circuits = self.processor.max_circuits or (_CIRCUITS_IN_A_JOB if backend.remote else 4096)
        rows = rows_in_memory(program, backend, joint=False)
        self.max_rows = max(1, min(rows, circuits // len(self.sent.bases)))
        self._jobs: dict[str, Any] = {}

    def submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        sent, options = self.sent, dict(self.run_options)
        sent.check_fit()
        angles = sent.angles(inputs, weights)
        circuits = [circuit.assign_parameters(row) for circuit in sent.circuits for row in angles]
        if self.backend.capabilities.seeds:
            # Aer seeds circuit i with seed + 2113·i, so each job's must be far from all earlier.
            options["seed_simulator"] = int(self.backend.rng.integers(2**62))
        job = self.processor.run(circuits, shots=self.backend.shots, **options)
        # A job's result does not always say how many circuits it had.
        own_id = job.job_id() if self.backend.remote else uuid.uuid4().hex
        self._jobs[job_id := f"{own_id} of {len(angles)} rows"] = job
        return job_id

    def find(self, tag: str) -> list[str]:
        return []

    def _job(self, job_id: str) -> Any:
        if job_id in self._jobs:
            return self._jobs[job_id]
        if not (self.backend.remote and hasattr(self.processor, "retrieve_job")):
            raise JobError(f"{self.device.name} cannot reopen job {job_id}; run again to redo it")
        return self.processor.retrieve_job(_parts(job_id)[0])

    def _result(self, job_id: str) -> Any:
        job = self._job(job_id)
        try:
            result = job.result()
        except JobTimeoutError:
            raise TimeoutError from None
        except Exception as error:
            if not self.backend.remote:
                raise BackendError(f"{self.device.name} failed: {error}") from error
            # Only the type: a vendor's message may quote the account.
            problem = f"job {job_id} on {self.device.name} gave {type(error).__name__}"
            if job.status() in (JobStatus.ERROR, JobStatus.CANCELLED):
                raise JobError(f"{problem}; it failed or was cancelled") from None
            raise ServiceError(f"{problem}; run again to collect it") from None
        self._jobs.pop(job_id, None)
        if result is not None and not result.success:
            raise JobError(f"job {job_id} on {self.device.name} failed: {result.status}")
        return result

    def collect(self, job_id: str) -> Tensor | None:
        if (result := self._result(job_id)) is None:
            return None
        rows, values = _parts(job_id)[1], []
        for number, basis in enumerate(self.sent.bases):
            counts = (result.get_counts(number * rows + row) for row in range(rows))
            each = [self.sent.values(basis, self._bits(own, len(basis.qubits))) for own in counts]
            values.append(np.concatenate(each))
        return torch.from_numpy(in_order(self.sent.bases, values))

    def _bits(self, counts: Mapping[str, int], width: int) -> np.ndarray:
        """One row's counts as bits (1, shots, width)."""
        if not counts or any(len(outcome) != width for outcome in counts):
            raise BackendError(f"{self.device.name} did not return outcomes of {width} bits")
        outcomes = np.frombuffer("".join(counts).encode(), np.uint8).reshape(-1, width) - ord("0")
        return outcomes.repeat(list(counts.values()), 0)[None]
