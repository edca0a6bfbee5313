"""A thread pool for kernels, which release the GIL.

numba's own pools either abort in a forked DataLoader worker or cannot be called from two threads.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # One for each process id: a forked child has none of its parent's threads.
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="qspeech")


def in_threads(function: Callable[..., None], calls: Sequence[tuple[Any, ...]]) -> None:
    """Make all the calls at once, the first of them in this thread."""
    others = [_pool(os.getpid()).submit(function, *arguments) for arguments in calls[1:]]
    function(*calls[0])
    for other in others:
        other.result()


def spans(count: int, threads: int) -> list[tuple[int, int]]:
    """The first and last of `count` tasks for each thread. Equal shares make results repeat."""
    return list(pairwise(count * thread // threads for thread in range(threads + 1)))
