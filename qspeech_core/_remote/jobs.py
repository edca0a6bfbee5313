"""Running one piece of a call as a journalled job."""

import numpy as np
import torch
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential
from torch import Tensor

from .._errors import JobError
from .._plugins.executable import Executable, RemoteExecutable
from .journal import Journal

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0


class Job:
    """Inputs and weights for one executable, under a key that a rerun reproduces."""

    def __init__(
        self, executable: Executable, journal: Journal, key: str, inputs: Tensor, weights: Tensor
    ) -> None:
        self.executable, self.journal, self.key = executable, journal, key
        self.inputs, self.weights = inputs, weights

    def start(self) -> None:
        """Submit the job, unless this run or an earlier one already has."""
        executable = self.executable
        if isinstance(executable, RemoteExecutable) and not self.journal.get(self.key, "job"):
            job_id = self._retrying(executable, "submitting a job")(self._submit, executable)
            self.journal.put(self.key, "job", job_id.encode())

    def _submit(self, executable: RemoteExecutable) -> str:
        # The tag is written first. A crash or a lost reply can leave a job running whose id we
        # never saw, and the tag is how it is found.
        if tag := self.journal.get(self.key, "tag"):
            if found := executable.find(tag.decode()):
                return found[0]
        else:
            tag = f"qspeech-{np.random.default_rng().bytes(12).hex()}".encode()
            self.journal.put(self.key, "tag", tag)
        return executable.submit(self.inputs, self.weights, tag.decode())

    def result(self) -> Tensor:
        """The outputs (G, R, O), from the journal if it has them."""
        stored = self.journal.get(self.key, "result")
        if stored is None:
            stored = self._compute().to(torch.float64).numpy(force=True).tobytes()
            self.journal.put(self.key, "result", stored)
        return torch.tensor(np.frombuffer(stored)).view(*self.inputs.shape[:2], -1)

    def _compute(self) -> Tensor:
        executable = self.executable
        if not isinstance(executable, RemoteExecutable):
            return executable.forward(self.inputs, self.weights)
        job_id = (self.journal.get(self.key, "job") or b"").decode()
        try:
            return self._retrying(executable, f"collecting job {job_id}")(
                executable.collect, job_id
            )
        except TimeoutError:
            raise JobError(
                f"job {job_id} has not finished. It was not cancelled: run again to collect it"
            ) from None
        except JobError as error:
            if not isinstance(error, _Unreachable):
                # It will never give a result, so a rerun may submit it anew.
                for field in ("job", "tag"):
                    self.journal.put(self.key, field, b"")
            raise

    @staticmethod
    def _retrying(executable: RemoteExecutable, action: str) -> Retrying:
        def give_up(state: object) -> None:
            # The SDK's own message may quote a request with its credentials, so only its type goes.
            kind = type(state.outcome.exception()).__name__  # type: ignore[attr-defined]
            raise _Unreachable(f"{action} failed {ATTEMPTS} times with {kind}; run again to go on")

        return Retrying(
            retry=retry_if_exception_type(executable.transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
            retry_error_callback=give_up,
        )


class _Unreachable(JobError):
    """The service did not answer, so the job's fate is unknown."""
