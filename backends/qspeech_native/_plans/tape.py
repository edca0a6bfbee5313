"""A straight-line program of sums of products, which gives the coefficients of Pauli terms."""

from dataclasses import dataclass

import numpy as np

SLOT, SOURCE, FACTOR = range(3)
"""The columns of the tape, each of whose rows adds scale · factor · source slot to a slot."""


@dataclass(frozen=True)
class Tape:
    """Slot 0 holds 1. Factor 0 is 1, and 2k + 1 and 2k + 2 are the cosine and sine of angle k.

    Attributes:
        rows: (slot, source, factor), in the order of their slots.
        scales: Each row's scale.
        depths: How many sums deep each slot is. Slots are numbered in this order.
        outputs: The one output that needs each slot.
    """

    rows: np.ndarray
    scales: np.ndarray
    depths: np.ndarray
    outputs: np.ndarray

    @property
    def level_starts(self) -> np.ndarray:
        """The first row of each depth, and the end. The rows of one depth can run at once."""
        row_depths = self.depths[self.rows[:, SLOT]]
        return np.searchsorted(row_depths, np.arange(1, self.depths[-1] + 2))


def live_tape(
    stages: list[tuple[np.ndarray, np.ndarray]], outputs: np.ndarray, wanted: np.ndarray
) -> tuple[Tape, np.ndarray]:
    """Rows and scales, stage by stage, without what no wanted slot needs; and those slots."""
    live = np.zeros(len(outputs), dtype=bool)
    live[0] = live[wanted] = True
    kept = [(np.empty((0, 3), dtype=np.int64), np.empty(0))]
    for rows, scales in reversed(stages):
        needed = live[rows[:, SLOT]]
        live[rows[needed, SOURCE]] = True
        kept.append((rows[needed], scales[needed]))
    depth = np.zeros(len(outputs), dtype=np.int64)
    for rows, _ in reversed(kept):
        np.maximum.at(depth, rows[:, SLOT], depth[rows[:, SOURCE]] + 1)
    by_depth = np.flatnonzero(live)[np.argsort(depth[live], kind="stable")]
    number = np.zeros(len(outputs), dtype=np.int64)
    number[by_depth] = np.arange(len(by_depth))
    rows, scales = (np.concatenate(column) for column in zip(*kept, strict=True))
    rows[:, [SLOT, SOURCE]] = number[rows[:, [SLOT, SOURCE]]]
    order = np.argsort(rows[:, SLOT], kind="stable")
    return Tape(rows[order], scales[order], depth[by_depth], outputs[by_depth]), number[wanted]
