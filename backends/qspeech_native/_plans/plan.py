"""What every way of simulating a program tells its executors, and the cost model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qspeech_core import MAX_STATE_BYTES, Program, QSpeechError, describe_bytes

LANES = 16
"""Rows that a kernel handles at once, one in each SIMD lane."""
_OPERATION_NANOSECONDS = 6000
_ACCELERATOR_SPEED = 50
"""A guess, not a measurement. It only has to favour the plans with few operations."""


class UnsuitableError(QSpeechError):
    """A method cannot run this program. The message says why."""


def refuse_states(program: Program) -> None:
    """For the methods that hold expectation values."""
    if program.loaded or program.reads_state:
        raise UnsuitableError("amplitudes are loaded or read")


def require_memory(values: int) -> None:
    if (needed := 4 * values) > MAX_STATE_BYTES:
        limit = describe_bytes(MAX_STATE_BYTES)
        raise UnsuitableError(f"it needs {describe_bytes(needed)}, over the limit of {limit}")


@dataclass(frozen=True)
class TorchCost:
    """What a plan takes in plain torch, for one group.

    Attributes:
        operations: Torch operations, whatever the number of rows.
        table_time: Nanoseconds for the work on the weights alone, as `row_time` is for each row.
        table_values: Numbers that are kept for the backward pass, as `row_values` are for each row.
    """

    operations: int
    table_time: float
    row_time: float
    table_values: int
    row_values: int

    def time(self, groups: int, rows: int, on_cpu: bool = True) -> float:
        work = groups * (self.table_time + rows * self.row_time)
        speed = 1 if on_cpu else _ACCELERATOR_SPEED
        return self.operations * _OPERATION_NANOSECONDS + work / speed


class Layout(NamedTuple):
    """How a row kernel takes a call: its plan's arrays, and each block's rows, time and numbers."""

    arrays: tuple[np.ndarray, ...]
    rows: int
    time: float
    values: int


class Plan:
    """One method's form of a program.

    Work comes in two parts: a table (G, T) that depends on the weights alone, and then the rows.
    Costs are rough nanoseconds for forward plus backward, and only their ratios matter.
    """

    name: str
    n_outputs: int
    row_arrays: tuple[np.ndarray, ...] = ()
    """The plan as the row kernel reads it."""
    table_arrays: tuple[np.ndarray, ...] = ()
    """The plan as the table kernel reads it."""
    outcome_maps: np.ndarray | None
    table_cost = 0.0
    block_cost = math.inf
    """For `LANES` rows. Left infinite by a plan with no kernel, or with its own `layout`."""
    kernel_values = 0
    """Numbers that the row kernel holds for each lane."""
    torch_cost: TorchCost
    block_kernel_cost: TorchCost | None = None
    """For a plan whose blocks of Pauli values a kernel can apply, amid torch's other work."""

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.row_arrays, LANES, self.block_cost, LANES * self.kernel_values)

    def layout(self, rows: int) -> Layout:
        return self._layout

    def kernel_time(self, groups: int, rows: int) -> float:
        layout = self.layout(rows)
        if 4 * layout.values > MAX_STATE_BYTES:
            return math.inf
        return groups * (self.table_cost + max(1, -(-rows // layout.rows)) * layout.time)
