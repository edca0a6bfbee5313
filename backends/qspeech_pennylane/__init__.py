"""The `pennylane` backend: PennyLane's simulators, or any device of its plugins."""

from dataclasses import replace
from typing import Any, Unpack

from qspeech_core import (
    Backend,
    BackendError,
    BackendOptions,
    Capabilities,
    Executable,
    Program,
    ProgramBackend,
    hookimpl,
)

_LOCAL_FAMILIES = ("default.", "lightning.", "reference.")


class PennyLaneBackend(ProgramBackend):
    """Runs on `default.qubit`, or with gate noise on `default.mixed`.

    Args:
        device: A PennyLane device, or the name of one, to use instead. Any but PennyLane's own
            simulators counts as remote, and so needs `shots` and a `budget`.
        remote: False if `device` is another simulator that costs nothing.
    """

    name = "pennylane"
    capabilities = Capabilities(shots=True, noise=True)
    extra = ("pennylane", "pennylane")

    def __init__(
        self, device: Any = None, remote: bool | None = None, **options: Unpack[BackendOptions]
    ) -> None:
        if device is not None:
            self.connection = device
            self.target = device if isinstance(device, str) else device.name
            self.remote = not self.target.startswith(_LOCAL_FAMILIES) if remote is None else remote
            self.capabilities = replace(self.capabilities, noise=not self.remote)
            if not isinstance(device, str) and options.get("seed") is not None:
                raise BackendError(
                    "seed= cannot reach a device that exists; seed the device itself"
                )
        super().__init__(**options)

    def load(self, program: Program) -> Executable:
        from ._executable import PennyLaneExecutable

        return PennyLaneExecutable(program, self, self.connected() if self.target else None)


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"pennylane": PennyLaneBackend}
