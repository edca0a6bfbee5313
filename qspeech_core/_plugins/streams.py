"""A backend's random stream, which no copy of the backend may repeat."""

import os
from typing import Any
from weakref import WeakSet

import numpy as np


class Stream:
    """Forked and unpickled copies each go on with a stream of their own, which the seed fixes."""

    def __init__(self, seed: int | None) -> None:
        self.seeded, self.copies = seed is not None, 0
        self.rng = np.random.default_rng(seed)
        _streams.add(self)

    def _branch(self) -> None:
        entropy = [int(self.rng.integers(2**63)), self.copies] if self.seeded else None
        # Executables hold the generator, so it is changed in place.
        self.rng.bit_generator.state = np.random.PCG64(entropy).state

    def __getstate__(self) -> dict[str, Any]:
        self.copies += 1
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._branch()
        _streams.add(self)


_streams: "WeakSet[Stream]" = WeakSet()


def _count_fork() -> None:
    for stream in list(_streams):
        stream.copies += 1


def _branch_all() -> None:
    for stream in list(_streams):
        stream._branch()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_fork, after_in_child=_branch_all)
