"""The devices and processes that do the work."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any, TypeVar

from ..errors import InputError

Launcher = TypeVar("Launcher")
_PRECISIONS = ("32", "32-true", "16-mixed", "bf16-mixed")
_PATIENCE = timedelta(hours=24)
"""How long a process waits for the others, one of which may have a whole corpus to decode."""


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

    def start(self, launcher: type[Launcher], **more: Any) -> Launcher:
        """Make a Lightning `Trainer` or `Fabric` for this hardware."""
        from lightning import fabric, pytorch
        from lightning.fabric.utilities.exceptions import MisconfigurationException

        options = {name: value for name, value in asdict(self).items() if name != "workers"}
        # Lightning also takes -1, "auto" or a list of devices, and then decides their number.
        is_counted = isinstance(self.devices, int) and self.devices > 0
        wanted = self.devices * self.num_nodes if is_counted else None
        if (wanted or 1) > 1 or self.strategy != "auto":
            finds_unused = self.strategy == "ddp_find_unused_parameters_true"
            family: Any = fabric if issubclass(launcher, fabric.Fabric) else pytorch
            options["strategy"] = family.strategies.DDPStrategy(
                timeout=_PATIENCE, find_unused_parameters=finds_unused
            )
        try:
            launched: Any = launcher(**options, **more)
        except (MisconfigurationException, RuntimeError, ValueError) as error:
            raise InputError(f"cannot use this hardware: {error}") from None
        if wanted not in (None, started := launched.world_size):
            raise InputError(
                f"{self.devices} devices on {self.num_nodes} nodes need {wanted} processes, and "
                f"the launcher started {started}. Under SLURM, give "
                f"--ntasks-per-node={self.devices}"
            )
        return launched
