"""Work shared between processes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch.distributed

Item = TypeVar("Item")
Result = TypeVar("Result")


def place() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


def shared_out(
    items: Sequence[Item], work: Callable[[Sequence[Item]], list[Result]]
) -> list[Result]:
    """`work(items)`, with each item handled by exactly one process. All get the whole result."""
    rank, size = place()
    if size == 1:
        return work(items)
    own = items[rank::size]
    gathered: list[Any] = [None] * size
    torch.distributed.all_gather_object(gathered, work(own) if own else [])
    return [gathered[index % size][index // size] for index in range(len(items))]
