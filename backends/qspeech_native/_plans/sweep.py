"""The Heisenberg picture with the inputs on the tape, which is then run for each row.

A polynomial must keep each product of inputs apart. Here they are added up qubit by qubit, so wide,
shallow circuits stay small, and inputs may enter anywhere.
"""

import math

import numpy as np

from qspeech_core import Input

from .encoding import Encoded
from .plan import Plan, TorchCost
from .pulling import pull_back
from .steps import angle_table
from .tape import SLOT, SOURCE, Tape
from .targets import outcome_maps

ROW_NANOSECONDS = 5.0
"""For one row of the tape, in all lanes."""
FIRST_ROW, LAST_ROW, N_SLOTS, RESULT = range(4)
"""The columns that describe an output's share of the tape."""


def _by_output(tape: Tape, results: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows, scales and shares. Each output numbers its slots from 1, so that they stay in cache."""
    outputs, n_outputs = tape.outputs[1:], len(results)
    counts = np.bincount(outputs, minlength=n_outputs)
    by_output = np.argsort(outputs, kind="stable")
    own = np.zeros(len(tape.outputs), dtype=np.int64)
    own[1 + by_output] = 1 + np.arange(len(outputs)) - np.repeat(np.cumsum(counts) - counts, counts)
    row_outputs = tape.outputs[tape.rows[:, SLOT]]
    order = np.argsort(row_outputs, kind="stable")
    rows = tape.rows[order]
    rows[:, [SLOT, SOURCE]] = own[rows[:, [SLOT, SOURCE]]]
    starts = np.searchsorted(row_outputs[order], np.arange(n_outputs + 1))
    shares = np.stack([starts[:-1], starts[1:], 1 + counts, own[results]], 1)
    return rows.astype(np.uint32), tape.scales[order], shares


class Sweep(Plan):
    """Output o is `result_scales[o]` times the tape's slot `results[o]`."""

    name = "Heisenberg sweep"

    def __init__(self, encoded: Encoded, cap: float = math.inf) -> None:
        terms, self.angles = pull_back(encoded, cap, inputs_on_tape=True)
        self.n_outputs = encoded.program.circuit.n_outputs
        self.outcome_maps = outcome_maps(encoded.program, from_paulis=True)
        self.tape, slots = terms.tape()
        self.results = np.zeros(self.n_outputs, dtype=np.int64)
        self.result_scales = np.zeros(self.n_outputs)
        self.results[terms.outputs], self.result_scales[terms.outputs] = slots, terms.scales
        is_input = np.array([isinstance(angle, Input) for angle in self.angles], dtype=bool)
        rows, scales, shares = _by_output(self.tape, self.results)
        angles = angle_table(self.angles)
        self.row_arrays = (angles, is_input, rows, scales, shares, self.result_scales)
        self.block_cost = ROW_NANOSECONDS * len(rows) + 70.0 * len(angles) + 20.0 * self.n_outputs
        self.kernel_values = 2 * int(shares[:, N_SLOTS].max()) + 4 * len(angles)
        levels = int(self.tape.depths[-1])
        self.torch_cost = TorchCost(
            operations=60 + 16 * levels,
            table_time=0.0,
            row_time=30.0 * len(rows) + levels * len(self.tape.depths),
            table_values=0,
            row_values=4 * len(rows) + 1,
        )

    def __str__(self) -> str:
        return f"{self.name} ({len(self.tape.rows):,} products)"
