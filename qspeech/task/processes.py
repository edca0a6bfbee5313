"""Work shared between processes, and the hardware options that start them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import torch.distributed

from ..errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_PRECISIONS = ("32", "32-true", "16-mixed", "bf16-mixed")


@dataclass(frozen=True)
class Hardware:
    """Lightning's options of the same names. They are no part of a run's settings.

    Attributes:
        workers: Processes that load batches beside each training process.
    """

    accelerator: str = "auto"
    devices: int = 1
    num_nodes: int = 1
    strategy: str = "auto"
    precision: str = "32-true"
    workers: int = 0

    def __post_init__(self) -> None:
        if str(self.precision) not in _PRECISIONS:
            raise InputError(
                f"precision must be one of {', '.join(_PRECISIONS)}, got {self.precision!r}"
            )
        if self.strategy not in ("auto", "ddp", "ddp_find_unused_parameters_true"):
            raise InputError(
                f"strategy must be auto, ddp or ddp_find_unused_parameters_true, "
                f"got {self.strategy!r}"
            )

    def start(self, launcher: Callable[..., Result], **more: Any) -> Result:
        """Make a Lightning `Trainer` or `Fabric` for this hardware."""
        from lightning.fabric.utilities.exceptions import MisconfigurationException

        options = {name: value for name, value in asdict(self).items() if name != "workers"}
        try:
            return launcher(**options, **more)
        except (MisconfigurationException, RuntimeError, ValueError) as error:
            raise InputError(f"cannot use this hardware: {error}") from None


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
