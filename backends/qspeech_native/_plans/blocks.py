"""Gathering maps into blocks of a few qubits, so that one matrix product applies many gates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from qspeech_core import Parameter, Weight

from .steps import Map, Rotation

_MOST_WEIGHTS = 64
"""In one block. All blocks are padded to the longest."""


@dataclass(eq=False)
class Block:
    """Maps in order, of which at most one takes an input. Blocks of one level share no qubit."""

    level: int
    qubits: set[int] = field(default_factory=set)
    maps: list[Map] = field(default_factory=list)
    input: Parameter | None = None
    n_weights: int = 0

    def has_room(self, maps: Sequence[Map], width: int) -> bool:
        qubits = self.qubits.union(*(each.axes for each in maps))
        inputs = (self.input is not None) + sum(each.takes_input for each in maps)
        return len(qubits) <= width and inputs <= 1 and self.n_weights < _MOST_WEIGHTS

    def add(self, each: Map) -> None:
        self.qubits.update(each.axes)
        self.maps.append(each)
        self.n_weights += isinstance(each.angle, Weight)
        if each.takes_input:
            self.input = each.angle

    def axes(self, width: int) -> list[int]:
        """Its qubits, with idle ones to make up the width."""
        idle = [qubit for qubit in range(width) if qubit not in self.qubits]
        return [*sorted(self.qubits), *idle][:width]


@dataclass(eq=False)
class Phases:
    """Rotations about words of Z. They commute, so all of them are one product with a diagonal."""

    level: int
    rotations: list[Rotation] = field(default_factory=list)


class _Scheduler:
    def __init__(self, width: int) -> None:
        self.width = width
        self.items: list[Block | Phases] = []
        self.latest: dict[int, Block | Phases] = {}
        self.newest_block: dict[int, Block] = {}
        self.phases: Phases | None = None
        self.top = 0
        # One-qubit maps that would start a block wait, to join the next wider map on their qubit.
        self.waiting: dict[int, list[Map]] = defaultdict(list)

    def _level(self, qubits: Iterable[int]) -> int:
        return max(self.latest[q].level if q in self.latest else 0 for q in qubits)

    def place(self, maps: list[Map]) -> None:
        """Put maps in the last block on their qubits, in one beside it, or in a new one."""
        qubits = {qubit for each in maps for qubit in each.axes}
        level = self._level(qubits)
        last = {self.latest[q] for q in qubits if self._level([q]) == level and q in self.latest}
        candidates = [*(last if len(last) == 1 else ()), self.newest_block.get(level + 1)]
        roomy = (b for b in candidates if isinstance(b, Block) and b.has_room(maps, self.width))
        if (block := next(roomy, None)) is None:
            block = self.newest_block[level + 1] = Block(level + 1)
            self.items.append(block)
            self.top = max(self.top, block.level)
        for each in maps:
            block.add(each)
        self.latest |= dict.fromkeys(qubits, block)

    def flush(self, qubits: Iterable[int]) -> None:
        for qubit in qubits:
            if maps := self.waiting.pop(qubit, None):
                self.place(maps)

    def add_map(self, each: Map) -> None:
        waiting = [earlier for qubit in each.axes for earlier in self.waiting.get(qubit, ())]
        if not Block(0).has_room([*waiting, each], self.width) or len(waiting) > _MOST_WEIGHTS:
            self.flush(each.axes)
        qubit, *others = each.axes
        last = self.latest.get(qubit)
        can_join = isinstance(last, Block) and last.has_room([each], self.width)
        if not others and (self.waiting.get(qubit) or not can_join):
            self.waiting[qubit].append(each)
        else:
            self.place([*(m for q in each.axes for m in self.waiting.pop(q, ())), each])

    def add_phase(self, rotation: Rotation) -> None:
        self.flush(rotation.qubits)
        if self.phases is None or self.phases.level < self._level(rotation.qubits):
            self.phases = Phases(self.top + 1)
            self.top += 1
            self.items.append(self.phases)
        self.phases.rotations.append(rotation)
        self.latest |= dict.fromkeys(rotation.qubits, self.phases)


def schedule(steps: Iterable[Map | Rotation], width: int) -> list[Block | Phases]:
    """Maps as blocks of at most `width` qubits, and rotations about words of Z as `Phases`."""
    scheduler = _Scheduler(width)
    for step in steps:
        if isinstance(step, Rotation):
            scheduler.add_phase(step)
        else:
            scheduler.add_map(step)
    scheduler.flush(list(scheduler.waiting))
    # Within a level the blocks come first, since `Phases` may have taken a qubit from one.
    return sorted(scheduler.items, key=lambda item: (item.level, isinstance(item, Phases)))


def widened(each: Map, axes: Sequence[int], size: int) -> np.ndarray:
    """A map's parts as matrices on all of `axes`, each of which has this size."""
    order = [*each.axes, *(axis for axis in axes if axis not in each.axes)]
    parts = np.kron(each.parts, np.eye(size ** (len(axes) - len(each.axes))))
    places = [1 + order.index(axis) for axis in axes]
    by_axis = parts.reshape(len(parts), *[size] * (2 * len(axes)))
    return by_axis.transpose(0, *places, *(len(axes) + p for p in places)).reshape(parts.shape)


def factors(
    block: Block, axes: Sequence[int], size: int, input_part: int = 0
) -> list[tuple[np.ndarray, Parameter | None]]:
    """Parts (3, d, d) and a weight for each factor of a block's matrix, the earliest first.

    Fixed maps are multiplied into their neighbours. An input's map is replaced by one of its parts.
    """
    found: list[tuple[np.ndarray, Parameter | None]] = []
    fixed = np.eye(size ** len(axes))
    for each in block.maps:
        parts = widened(each, axes, size)
        if isinstance(each.angle, Weight):
            found.append((parts @ fixed, each.angle))
            fixed = np.eye(len(fixed))
        else:
            fixed = parts[input_part if each.takes_input else 0] @ fixed
    last, angle = found.pop() if found else (np.eye(3, 1)[..., None] * np.eye(len(fixed)), None)
    return [*found, (fixed @ last, angle)]


def table_size(items: Sequence[Block | Phases]) -> tuple[int, int]:
    """How many matrices the blocks need, and to how many factors each is padded."""
    blocks = [item for item in items if isinstance(item, Block)]
    longest = max((block.n_weights for block in blocks), default=1)
    count = sum(1 if block.input is None else 3 for block in blocks)
    return count, 1 << (max(longest, 1) - 1).bit_length()
