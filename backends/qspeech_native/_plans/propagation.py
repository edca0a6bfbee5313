"""Pulling Pauli strings back through steps, while recording how their coefficients arise."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .steps import NEGLIGIBLE
from .tape import Tape, live_tape
from .targets import Term

_QUBITS_IN_WORD = 31
_SCANS_IN_A_SORT = 16
"""Looking at a term is about this much cheaper than splitting it and merging its parts."""


class _Action:
    """A `transfer` matrix as lists of its entries, sorted by the code that they start from.

    Attributes:
        is_simple: Whether a code goes to one other, which nothing else reaches. Such terms are
            changed in place, by `simple_changes` and `simple_scales`.
    """

    def __init__(self, parts: np.ndarray) -> None:
        old, self.part, new = np.nonzero(parts.transpose(1, 0, 2))
        self.changes, self.scales = old ^ new, parts[self.part, old, new]
        self.fan_out = np.bincount(old, minlength=parts.shape[1])
        self.first = np.cumsum(self.fan_out) - self.fan_out
        links, codes = np.count_nonzero(parts, axis=0), np.arange(parts.shape[1])
        targets = links.argmax(1)
        self.is_simple = (self.fan_out == 1) & (links.sum(0)[targets] == 1) & parts[0].any(1)
        self.simple_changes, self.simple_scales = codes ^ targets, parts[0, codes, targets]


@lru_cache(maxsize=1024)
def _action(parts: bytes, size: int) -> _Action:
    return _Action(np.frombuffer(parts).reshape(-1, size, size))


class Propagation:
    """A set of terms: an output, a Pauli code for each qubit, and a coefficient.

    A term's key is a column of words, with two bits a qubit and then the output's number. Its
    coefficient is `scale` times the value in a `slot` of the tape. Clifford gates and Pauli noise
    only change keys and scales, so they add nothing to the tape.

    Attributes:
        work: The effort so far, in terms that were split and merged.
    """

    def __init__(self, n_qubits: int, terms: Sequence[Term]) -> None:
        word, place = divmod(n_qubits, _QUBITS_IN_WORD)
        outputs_fit = 2 * place + terms[-1][0].bit_length() < 63
        self._output_shift = 2 * place if outputs_fit else 0
        self.keys = np.zeros((word + (1 if outputs_fit else 2), len(terms)), dtype=np.int64)
        self.keys[-1] = [output << self._output_shift for output, _, _ in terms]
        for column, (_, string, _) in enumerate(terms):
            for qubit, letter in string:
                word, place = divmod(qubit, _QUBITS_IN_WORD)
                self.keys[word, column] |= "IXYZ".index(letter) << 2 * place
        self.slots = np.zeros(len(terms), dtype=np.int64)
        self.scales = np.array([coefficient for _, _, coefficient in terms])
        self.work = 0.0
        self._n_slots = 1
        self._stages: list[tuple[np.ndarray, np.ndarray]] = []
        self._slot_outputs = [np.zeros(1, dtype=np.int64)]

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def outputs(self) -> np.ndarray:
        return self.keys[-1] >> self._output_shift

    def codes(self, qubit: int) -> np.ndarray:
        word, place = divmod(qubit, _QUBITS_IN_WORD)
        return (self.keys[word] >> 2 * place) & 3

    def pull_back(self, qubits: Sequence[int], parts: np.ndarray, cosine: int = 0) -> None:
        """Apply a `transfer` matrix. A rotation's factors are numbers `cosine` and `cosine + 1`."""
        local = self.codes(qubits[0])
        if len(qubits) == 2:
            local = 4 * local + self.codes(qubits[1])
        self.work += len(local) / _SCANS_IN_A_SORT
        action = _action(parts.tobytes(), parts.shape[-1])
        stays = action.is_simple[local]
        split = None if stays.all() else self._split(qubits, action, cosine, local, ~stays)
        if split is not None:
            kept = np.flatnonzero(stays)
            self.keys, self.slots = self.keys.take(kept, 1), self.slots[kept]
            self.scales, local = self.scales[kept], local[kept]
        _flip(self.keys, qubits, action.simple_changes, local)
        self.scales *= action.simple_scales[local]
        if split is not None:
            own = self.keys, self.slots, self.scales
            pairs = zip(own, split, strict=True)
            self.keys, self.slots, self.scales = (np.concatenate(pair, -1) for pair in pairs)

    def _split(
        self,
        qubits: Sequence[int],
        action: _Action,
        cosine: int,
        local: np.ndarray,
        chosen: np.ndarray,
    ) -> tuple[np.ndarray, ...]:
        """The keys, slots and scales that the chosen terms become."""
        local = local[chosen]
        counts = action.fan_out[local]
        source = np.repeat(np.flatnonzero(chosen), counts)
        first_entry = action.first[local] - (np.cumsum(counts) - counts)
        entry = np.repeat(first_entry, counts) + np.arange(len(source))
        keys = self.keys.take(source, 1)
        _flip(keys, qubits, action.changes, entry)
        self.work += len(source) * (1 + len(keys)) / 2
        scales = self.scales[source] * action.scales[entry]
        if not len(source):
            return keys, self.slots[source], scales
        factors = np.where(action.part > 0, cosine + action.part - 1, 0)[entry]
        return self._merged(keys, self.slots[source], scales, factors)

    def _merged(self, keys: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
        """Add up the terms that share a key, and give a new slot to each sum or product."""
        order = np.lexsort(keys)
        keys, (slots, scales, factors) = keys.take(order, 1), (each[order] for each in columns)
        first = np.concatenate([[True], (keys[:, 1:] != keys[:, :-1]).any(0)])
        starts, group = np.flatnonzero(first), np.cumsum(first) - 1
        # Multiples of one slot need no tape: their scales add, and may cancel.
        mixed = np.logical_or.reduceat((factors > 0) | (slots != slots[starts][group]), starts)
        fresh = self._n_slots + np.cumsum(mixed) - 1
        self._n_slots += int(mixed.sum())
        self._slot_outputs.append(keys[-1, starts[mixed]] >> self._output_shift)
        taped = mixed[group]
        self._stages.append((np.stack([fresh[group], slots, factors], 1)[taped], scales[taped]))
        totals = np.add.reduceat(scales, starts)
        kept = mixed | (np.abs(totals) > NEGLIGIBLE * np.add.reduceat(np.abs(scales), starts))
        return (
            keys.take(starts[kept], 1),
            np.where(mixed, fresh, slots[starts])[kept],
            np.where(mixed, 1.0, totals)[kept],
        )

    def tape(self) -> tuple[Tape, np.ndarray]:
        """The tape that the terms need, and each term's slot on it."""
        return live_tape(self._stages, np.concatenate(self._slot_outputs), self.slots)


def _flip(keys: np.ndarray, qubits: Sequence[int], changes: np.ndarray, which: np.ndarray) -> None:
    """Flip the bits `changes[which]` of each key's codes on these qubits."""
    for digit, qubit in enumerate(reversed(qubits)):
        word, place = divmod(qubit, _QUBITS_IN_WORD)
        if (own := (changes >> 2 * digit) & 3).any():
            keys[word] ^= (own << 2 * place)[which]
