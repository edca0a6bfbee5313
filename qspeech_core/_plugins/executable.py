"""What a backend compiles a circuit to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

import numpy as np
from torch import Tensor

from .._errors import JobError
from .._remote.usage import Usage


class ArrayCircuit(Protocol):
    """A circuit at fixed weights, on NumPy arrays (G, R, ·) of any strides, without autograd."""

    def write_outputs(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Fill `outputs`."""

    def pull_back(self, inputs: np.ndarray, of_outputs: np.ndarray, of_inputs: np.ndarray) -> None:
        """Fill the inputs' gradient from that of the outputs, and add to that of the weights."""

    def take_weight_gradient(self) -> np.ndarray:
        """What `pull_back` has added up since this was last called."""


class Executable(ABC):
    """A compiled circuit. Only `forward` is mandatory.

    Unless its backend is differentiable, `forward` gets finite float64 CPU tensors of at least one
    and at most `max_rows` rows, and the core supplies the gradients.
    """

    max_rows: int = 4096
    job_rows: int | None = None
    """The rows in a job unless the user says otherwise. Set it to 1 if each row is its own task."""
    noise_gain: float = 1.0
    """How many times mitigation has multiplied the variance that shots give the outputs."""
    takes_single_group = False
    """Whether `forward` also takes (R, I) and (W,), which spares autograd three reshapes."""

    @abstractmethod
    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """Map inputs (G, R, n_inputs) and weights (G, n_weights) to (G, R, n_outputs)."""

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """`forward` for fixed weights. Override it to do their share of the work only once."""
        return lambda inputs: self.forward(inputs, weights)

    def on_arrays(self, weights: Tensor) -> ArrayCircuit | None:
        """For a loop of many small calls, a form that spares them torch's overhead, if any."""
        return None

    def usage(self, groups: int, rows: int) -> Usage:
        """What one `forward` costs. The core works this out for the executables it is given."""
        return Usage()

    def explain(self, groups: int, rows: int) -> str:
        """How a call of this size is computed, in words."""
        return type(self).__name__


class Wrapper(Executable):
    """An executable whose `forward` costs what that of `inner` does, and is as noisy."""

    inner: Executable

    @property
    def noise_gain(self) -> float:  # type: ignore[override]
        return self.inner.noise_gain

    def usage(self, groups: int, rows: int) -> Usage:
        return self.inner.usage(groups, rows)

    def explain(self, groups: int, rows: int) -> str:
        return self.inner.explain(groups, rows)


class RemoteExecutable(Executable):
    """An executable whose work is a job that outlives this process.

    The core journals each job's id and result, and submits no job twice. It tries again after a
    `transient` error or a `RateLimitError`. Raise `ServiceError`, with the reason, for a refusal
    that no retry cures.
    """

    transient: tuple[type[Exception], ...] = (ConnectionError,)
    finds_jobs = True
    """False if the service cannot list jobs by tag. One whose id was lost is then sent again."""

    def submitted(self) -> None:
        """Called once all of a call's jobs are submitted, so that a batch can be closed."""

    @abstractmethod
    def submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str:
        """Start one job under `tag`, and return its id."""

    @abstractmethod
    def find(self, tag: str) -> list[str]:
        """The ids of the jobs that were submitted under `tag`."""

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        job_id = self.submit(inputs, weights, "qspeech")
        self.submitted()
        if (outputs := self.collect(job_id)) is None:
            raise JobError(f"job {job_id} finished with an empty result")
        return outputs.unflatten(0, inputs.shape[:2])

    @abstractmethod
    def collect(self, job_id: str) -> Tensor | None:
        """Wait for a job's outputs, (G·R, n_outputs), or None if it finished without any.

        Raise `JobError` if it failed or was cancelled, and `TimeoutError` if it is still running.
        """
