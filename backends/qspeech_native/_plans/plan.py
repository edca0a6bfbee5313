"""What every way of simulating a program tells its executors, and the cost model."""

import numpy as np

from qspeech_core import Program, QSpeechError

LANES = 16
"""Rows that a kernel handles at once, one in each SIMD lane."""


class UnsuitableError(QSpeechError):
    """A method cannot run this program. The message says why."""


def refuse_states(program: Program) -> None:
    """For the methods that hold expectation values."""
    if program.loaded or program.reads_state:
        raise UnsuitableError("amplitudes are loaded or read")


class Plan:
    """One method's form of a program. A subclass is built from the program alone.

    Work comes in two parts: a table (G, T) that depends on the weights alone, and then the rows.
    Costs are rough nanoseconds for forward plus backward, and only their ratios matter.
    """

    name: str
    n_outputs: int
    row_arrays: tuple[np.ndarray, ...]
    """The plan as the row kernel reads it."""
    table_arrays: tuple[np.ndarray, ...] = ()
    """The plan as the table kernel reads it."""
    outcome_maps: np.ndarray | None
    table_cost: float
    block_cost: float
    kernel_values: int
    """Numbers that the row kernel holds for each lane."""
    portable_values: int
    """Numbers that the torch executor keeps for each row until its backward pass."""

    def cost(self, groups: int, blocks: int) -> float:
        return groups * (self.table_cost + blocks * self.block_cost)
