"""What a backend compiles a circuit to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from .._errors import BackendError
from .._lowering.bases import assemble, measurement_bases
from .._lowering.program import Program
from .._remote.budget import Usage

if TYPE_CHECKING:
    from .backend import Backend

MAX_STATE_BYTES = 2**32
"""The largest single simulated state."""


class Executable(ABC):
    """A compiled circuit. Only `forward` is mandatory.

    Unless its backend is differentiable, `forward` gets finite float64 CPU tensors of at least one
    and at most `max_rows` rows, and the core supplies the gradients.
    """

    max_rows: int = 4096
    takes_single_group = False
    """Whether `forward` also takes (R, I) and (W,), which spares autograd three reshapes."""

    @abstractmethod
    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """Map inputs (G, R, n_inputs) and weights (G, n_weights) to (G, R, n_outputs)."""

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """`forward` for fixed weights. Override it to do their share of the work only once."""
        return lambda inputs: self.forward(inputs, weights)

    def usage(self, groups: int, rows: int) -> Usage:
        """What one `forward` costs. The core works this out for the executables it is given."""
        return Usage()

    def explain(self, groups: int, rows: int) -> str:
        """How a call of this size is computed, in words."""
        return type(self).__name__


class RemoteExecutable(Executable):
    """An executable whose work is a job that outlives this process.

    The core journals each job's id and result, retries `transient` errors and submits no job twice.
    """

    transient: tuple[type[Exception], ...] = (ConnectionError,)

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
        return self.collect(job_id).unflatten(0, inputs.shape[:2])

    @abstractmethod
    def collect(self, job_id: str) -> Tensor:
        """Wait for a job's outputs, (G·R, n_outputs).

        Raise `JobError` if it failed or was cancelled, and `TimeoutError` if it is still running.
        """


class ProgramExecutable(Executable):
    """An executable for a simulator that gives a distribution over outcomes.

    It works out each gate's angle, the measurement bases, readout error and the outputs.
    """

    def __init__(self, program: Program, backend: "Backend") -> None:
        self.program = program
        self.shots = backend.shots
        self.rng = backend.rng
        self.bases = measurement_bases(program)
        self.max_rows = rows_in_memory(program, backend)

    @abstractmethod
    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        """Probabilities, or with shots frequencies, (rows, 2ᵐ) in `self.bases[basis]`.

        `angles` has one column for each gate that an input or weight drives, in program order.
        Leave readout error out.
        """

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        angles = self.program.angles(inputs.numpy(force=True), weights.numpy(force=True))
        found = [
            basis.misread(self.distribution(number, angles), self.shots, self.rng)
            for number, basis in enumerate(self.bases)
        ]
        return torch.from_numpy(assemble(self.bases, found)).unflatten(0, inputs.shape[:2])


def rows_in_memory(program: Program, backend: "Backend") -> int:
    """How many rows' states and samples fit in about 128 MB. Refuses a state over the limit."""
    row_bytes = 16 * (4 if program.has_channels else 2) ** program.n_qubits
    if backend.remote:
        row_bytes = 8 * 2 ** len(program.measured)
    elif row_bytes > MAX_STATE_BYTES:
        raise BackendError(
            f"simulating {program.n_qubits} qubits needs {describe_bytes(row_bytes)} "
            f"for one state, and the limit is {describe_bytes(MAX_STATE_BYTES)}"
        )
    return max(1, min(Executable.max_rows, 2**27 // max(row_bytes, 8 * (backend.shots or 0))))


def describe_bytes(size: int) -> str:
    """A size in GiB, or as a power of two where that would be unreadable."""
    return f"{size / 2**30:,.1f} GiB" if size < 2**60 else f"2^{size.bit_length() - 1} bytes"
