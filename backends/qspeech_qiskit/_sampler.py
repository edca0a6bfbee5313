"""A routed program as IBM Runtime Sampler jobs. Fake and real devices take the same path."""

from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numpy as np
import qiskit_ibm_runtime as runtime
import requests
import torch
from qiskit_ibm_runtime import exceptions
from torch import Tensor

from qspeech_core import (
    Backend,
    BackendError,
    JobError,
    Program,
    RemoteExecutable,
    in_order,
    rows_in_memory,
)

from ._ibm import IbmDevice
from ._refusals import reason, refusals
from ._sent import SentCircuits

MAX_EXECUTIONS = 10_000_000
"""IBM's limit on one job's rows × bases × shots."""


class SamplerExecutable(RemoteExecutable):
    transient = (ConnectionError, requests.RequestException, exceptions.IBMError)

    def __init__(
        self, program: Program, backend: Backend, mode: str, timeout: float | None
    ) -> None:
        self.backend, self.mode, self.timeout = backend, mode, timeout
        self.device, self.shots = cast(IbmDevice, backend.device), cast(int, backend.shots)
        self.sent = SentCircuits(program, self.device, self.device.n_qubits, lambda q: q[::-1])
        within_limit = MAX_EXECUTIONS // (self.shots * len(self.sent.bases))
        if not within_limit:
            raise BackendError(
                f"{len(self.sent.bases)} bases of {self.shots:,} shots pass IBM's limit of "
                f"{MAX_EXECUTIONS:,} executions in a job"
            )
        self.max_rows = min(within_limit, rows_in_memory(program, backend))
        self._physical, self._batch = program.physical, cast(Any, None)
        self._jobs: dict[str, Any] = {}
        self._tags: dict[str, str] = {}

    @cached_property
    def processor(self) -> Any:
        return self.device.processor(self._physical)

    def _mode(self) -> Any:
        if self.mode == "job":
            return self.processor
        self._batch = self._batch or runtime.Batch(self.processor)
        return self._batch

    def submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        self.sent.check_fit()
        with refusals("a job", self.device.service):
            return self._submit(inputs, weights, tag)

    def _submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        sent, angles = self.sent, self.sent.angles(inputs, weights)
        sampler = runtime.Sampler(mode=self._mode())
        sampler.options.environment.job_tags = [tag]
        if not self.backend.remote:
            sampler.options.simulator.seed_simulator = int(self.backend.rng.integers(1, 2**31))
        if angles.size:
            pubs = [(circuit, {tuple(sent.parameters): angles}) for circuit in sent.circuits]
        else:
            pubs = [(circuit, None) for circuit in sent.circuits for _ in angles]  # type: ignore[misc]
        job = sampler.run(pubs, shots=self.shots)
        self._jobs[job.job_id()], self._tags[job.job_id()] = job, tag
        return job.job_id()

    def submitted(self) -> None:
        batch, self._batch = self._batch, None
        if batch is not None:
            # Its jobs are queued either way, and a batch that stays open expires at no cost.
            with suppress(*self.transient):
                batch.close()

    def find(self, tag: str) -> list[str]:
        if (service := self.device.service) is None:
            return [job_id for job_id in self._jobs if self._tags[job_id] == tag]
        with refusals("to list its jobs", service):
            return [job.job_id() for job in service.jobs(job_tags=[tag])]

    def _results(self, job_id: str) -> Any:
        service, job = self.device.service, self._jobs.pop(job_id, None)
        self._tags.pop(job_id, None)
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
        bases, values = self.sent.bases, []
        per_basis = len(results) // len(bases)
        for number, basis in enumerate(bases):
            own = (results[number * per_basis + row].data.outcome for row in range(per_basis))
            packed = np.concatenate([b.array.reshape(-1, *b.array.shape[-2:]) for b in own])
            values.append(
                self.sent.values(basis, np.unpackbits(packed, -1)[..., -len(basis.qubits) :])
            )
        return torch.from_numpy(in_order(bases, values))
