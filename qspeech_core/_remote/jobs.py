"""Running the pieces of a call as jobs, none of which is submitted or charged for twice."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._errors import JobError, ServiceError
from .experiment import Experiments
from .journal import now
from .service import Service, persistently
from .usage import Usage

UNKNOWN_DATE = "an unknown date"
_STORED = ("budget", "tag", "id", "date", "came_empty", "result")


def new_tag() -> str:
    return f"qspeech-{uuid.uuid4().hex[:24]}"


@dataclass
class Job:
    """A piece of a call, and what the journal knows of it.

    Attributes:
        part: Its name within the call.
        budget: The budget that has been charged for it.
        tag: Our name for it at the service.
        id: The service's name for it.
        came_empty: Whether it has once finished with no result.
    """

    part: str
    inputs: Tensor
    weights: Tensor
    usage: Usage
    budget: str | None = None
    tag: str | None = None
    id: str | None = None
    date: str | None = None
    came_empty: bool = False
    result: bytes | None = None

    @property
    def is_paid(self) -> bool:
        return self.id is not None or self.result is not None


class Jobs:
    """The jobs of the journalled call that `experiments` is in, for one executable."""

    def __init__(self, experiments: Experiments, executable: Any, jobs: Sequence[Job]) -> None:
        self.experiments, self.executable, self.jobs = experiments, executable, jobs
        self.call, self.budget = experiments.call, experiments.budget
        self.service = executable if isinstance(executable, Service) else None

    def results(self, adopt: Callable[[Job, int], None]) -> list[Tensor]:
        """Each job's outputs (G, R, O). `adopt` fills in a new job from a journal of format 1."""
        self._load(adopt)
        earlier = {job.part for job in self.jobs if job.is_paid}
        self._charge()
        try:
            if self.service is None:
                self._compute()
            else:
                # All jobs queue together, and only then do we wait.
                self._submit_all(self.service)
                self._collect_all(self.service)
        except BaseException:
            self._refund()
            raise
        for job in self.jobs:
            was_there = job.part in earlier
            since = job.date if was_there else None
            self.experiments.report(job.usage, was_there and self._is_replay(job), since)
        return [
            torch.tensor(np.frombuffer(job.result or b"")).view(*job.inputs.shape[:2], -1)
            for job in self.jobs
        ]

    def _is_replay(self, job: Job) -> bool:
        # Format 1 did not record whether an experiment had finished.
        return self.call.replayed or job.date == UNKNOWN_DATE

    def _load(self, adopt: Callable[[Job, int], None]) -> None:
        rows = self.call.journal.execute("SELECT * FROM jobs_v2 WHERE call = ?", self.call.id)
        stored = {row["part"]: row for row in rows}
        for place, job in enumerate(self.jobs):
            if job.part in stored:
                vars(job).update({name: stored[job.part][name] for name in _STORED})
            else:
                adopt(job, place)

    def _save(self, *jobs: Job) -> None:
        rows = [
            (
                self.call.id,
                job.part,
                self.budget.amount(job.usage),
                *(vars(job)[n] for n in _STORED),
            )
            for job in jobs
        ]
        with self.call.journal.transaction() as database:
            database.executemany("REPLACE INTO jobs_v2 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _charge(self) -> None:
        """A budget covers a whole experiment, so that running it again can never spend more."""
        new = [job for job in self.jobs if job.budget != self.budget.id]
        self._save(*self.jobs)
        self.budget.spend(sum((job.usage for job in new), Usage()))
        for job in new:
            job.budget = self.budget.id
            if job.is_paid:
                self.experiments.count(job.usage, self._is_replay(job))
        self._save(*new)

    def _refund(self) -> None:
        """Give back the shots of the jobs that were never started, or that failed."""
        unused = [job for job in self.jobs if not job.is_paid and job.tag is None]
        for job in unused:
            job.budget = None
        self._save(*unused)
        self.budget.refund(sum((job.usage for job in unused), Usage()))

    def _started(self, job: Job) -> None:
        job.date = now()
        self._save(job)
        self.experiments.count(job.usage)

    def _compute(self) -> None:
        for job in self.jobs:
            if job.result is None:
                job.result = _as_bytes(self.executable.forward(job.inputs, job.weights))
                self._started(job)

    def _submit_all(self, service: Service) -> None:
        try:
            for job in self.jobs:
                if not job.is_paid:
                    submit = partial(self._submit, service, job)
                    job.id = persistently(service, "submitting a job", submit)
                    self._started(job)
        finally:
            service.submitted()

    def _submit(self, service: Service, job: Job) -> str:
        # The tag is written first. A crash or a lost reply can leave a job running whose id we
        # never saw, and the tag is how it is found.
        if job.tag is not None and (found := service.find(job.tag)):
            return found[0]
        is_first_try, job.tag = job.tag is None, job.tag or new_tag()
        self._save(job)
        try:
            return service.submit(job.inputs, job.weights, job.tag)
        except ServiceError:
            if is_first_try:
                job.tag = None
            raise

    def _collect_all(self, service: Service) -> None:
        """Every job is looked at, so that one rerun replaces all those that failed."""
        problems = []
        for job in (job for job in self.jobs if job.result is None):
            try:
                job.result = _as_bytes(self._collect(service, job))
            except TimeoutError:
                problems.append(
                    f"job {job.id} has not finished. It was not cancelled: run again to collect it"
                )
                break
            except ServiceError as error:
                raise type(error)("; ".join([*problems, str(error)])) from None
            except JobError as error:
                problems.append(str(error))
                job.tag, job.id, job.came_empty = None, None, False
            self._save(job)
        if problems:
            raise JobError("; ".join(problems))

    def _collect(self, service: Service, job: Job) -> Tensor:
        for _ in range(2):
            collect = partial(service.collect, str(job.id))
            if (result := persistently(service, f"collecting job {job.id}", collect)) is not None:
                return result
        if job.came_empty:
            raise JobError(f"job {job.id} still has no result; run again to submit it anew")
        # The result may only be late, and a new job costs money.
        for other in self.jobs:
            other.came_empty = other.result is None
        self._save(*self.jobs)
        raise ServiceError(f"job {job.id} finished with an empty result; run again to ask for it")


def _as_bytes(outputs: Any) -> bytes:
    return torch.as_tensor(outputs).numpy(force=True).astype(np.float64).tobytes()
