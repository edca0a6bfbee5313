"""Pulling Pauli strings back through steps, while recording how their coefficients arise."""

from collections.abc import Sequence

import numpy as np

from .plan import UnsuitableError
from .steps import NEGLIGIBLE
from .targets import Term

SLOT, SOURCE, FACTOR = range(3)
"""The columns of the tape, each of whose rows adds scale · factor · source slot to a slot."""


class Propagation:
    """A set of terms: a key, two bits a qubit under the output's number, and a coefficient.

    A coefficient is `scale` times the value in a `slot`; slot 0 holds 1. The tape defines every
    other slot as a sum of `scale · factor · earlier slot`, where a factor is 1 or the cosine or
    sine of a weight's angle. Clifford gates and Pauli noise only change keys and scales, so they
    add nothing to the tape.
    """

    def __init__(self, n_qubits: int, terms: Sequence[Term], cap: int) -> None:
        self.n_qubits, self.cap = n_qubits, cap
        keys = [
            sum("IXYZ".index(letter) << 2 * qubit for qubit, letter in string)
            + (output << 2 * n_qubits)
            for output, string, _ in terms
        ]
        # Python's integers take over where 63 bits are too few.
        narrow = 2 * n_qubits + terms[-1][0].bit_length() < 63
        self.keys = np.array(keys, dtype=np.int64 if narrow else object)
        self.slots = np.zeros(len(keys), dtype=np.int64)
        self.scales = np.array([coefficient for _, _, coefficient in terms])
        self.n_slots = 1
        self.tape: list[tuple[np.ndarray, np.ndarray]] = []
        self.work = 0

    def codes(self, qubit: int) -> np.ndarray:
        return ((self.keys >> 2 * qubit) & 3).astype(np.int64)

    def pull_back(self, qubits: Sequence[int], parts: np.ndarray, cosine: int = 0) -> None:
        """Apply a `transfer` matrix. A rotation's factors are numbers `cosine` and `cosine + 1`."""
        local = self.codes(qubits[0])
        if len(qubits) == 2:
            local = 4 * local + self.codes(qubits[1])
        old, part, new = np.nonzero(parts.transpose(1, 0, 2))
        fan_out = np.bincount(old, minlength=parts.shape[1])
        counts = fan_out[local]
        source = np.repeat(np.arange(len(local)), counts)
        first_entry = (np.cumsum(fan_out) - fan_out)[local] - (np.cumsum(counts) - counts)
        entry = first_entry[source] + np.arange(len(source))

        change = (old ^ new).astype(self.keys.dtype)
        places = enumerate(reversed(qubits))
        flips = sum(((change >> 2 * place) & 3) << 2 * qubit for place, qubit in places)
        self.keys = self.keys[source] ^ flips[entry]  # type: ignore[index]
        self.slots = self.slots[source]
        self.scales = self.scales[source] * parts[part, old, new][entry]
        if len(parts) > 1 or len(set(new)) < len(new):
            self._merge(np.where(part > 0, cosine + part - 1, 0)[entry])
        self.work += len(source) * (8 if self.keys.dtype == object else 1)
        if self.work > self.cap:
            raise UnsuitableError(
                f"its terms keep multiplying ({len(source):,} when planning stopped)"
            )

    def _merge(self, factors: np.ndarray) -> None:
        """Add up the terms that share a key, and give a new slot to each sum or product."""
        order = np.argsort(self.keys, kind="stable")
        keys, slots, scales, factors = (
            array[order] for array in (self.keys, self.slots, self.scales, factors)
        )
        if not len(keys):
            return
        first = np.concatenate([[True], keys[1:] != keys[:-1]])
        starts, group = np.flatnonzero(first), np.cumsum(first) - 1
        # Multiples of one slot need no tape: their scales add, and may cancel.
        mixed = np.logical_or.reduceat((factors > 0) | (slots != slots[starts][group]), starts)
        fresh = self.n_slots + np.cumsum(mixed) - 1
        self.n_slots += int(mixed.sum())
        taped = mixed[group]
        self.tape.append((np.stack([fresh[group], slots, factors], 1)[taped], scales[taped]))
        totals = np.add.reduceat(scales, starts)
        kept = mixed | (np.abs(totals) > NEGLIGIBLE * np.add.reduceat(np.abs(scales), starts))
        self.keys = keys[starts][kept]
        self.slots = np.where(mixed, fresh, slots[starts])[kept]
        self.scales = np.where(mixed, 1.0, totals)[kept]

    def live_tape(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Drop what no term needs, and number the slots by how many sums deep they are.

        Returns rows (slot, source, factor) in slot order, their scales, each term's slot, and
        each slot's depth.
        """
        live = np.zeros(self.n_slots, dtype=bool)
        live[0] = live[self.slots] = True
        stages = [(np.empty((0, 3), dtype=np.int64), np.empty(0))]
        for rows, scales in reversed(self.tape):
            needed = live[rows[:, SLOT]]
            live[rows[needed, SOURCE]] = True
            stages.append((rows[needed], scales[needed]))
        depth = np.zeros(self.n_slots, dtype=np.int64)
        for rows, _ in reversed(stages):
            np.maximum.at(depth, rows[:, SLOT], depth[rows[:, SOURCE]] + 1)
        by_depth = np.flatnonzero(live)[np.argsort(depth[live], kind="stable")]
        number = np.zeros(self.n_slots, dtype=np.int64)
        number[by_depth] = np.arange(len(by_depth))
        rows, scales = (np.concatenate(column) for column in zip(*stages, strict=True))
        rows[:, [SLOT, SOURCE]] = number[rows[:, [SLOT, SOURCE]]]
        order = np.argsort(rows[:, SLOT], kind="stable")
        return rows[order], scales[order], number[self.slots], depth[by_depth]
