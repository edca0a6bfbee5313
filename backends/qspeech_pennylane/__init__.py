"""The `pennylane` backend: PennyLane's simulators, or any device of its plugins."""

from dataclasses import replace
from typing import Any, Unpack

from qspeech_core import (
    Backend,
    BackendError,
    BackendOptions,
    Capabilities,
    Circuit,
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
    capabilities = Capabilities(shots=True, noise=True, states=True)
    extra = ("pennylane", "pennylane")

    def __init__(
        self, device: Any = None, remote: bool | None = None, **options: Unpack[BackendOptions]
    ) -> None:
        self.connection, self.has_device = device, device is not None
        name = "default.qubit" if device is None else getattr(device, "name", device)
        self.is_pennylanes_own = name.startswith(_LOCAL_FAMILIES)
        self.remote = not self.is_pennylanes_own if remote is None else remote
        self.capabilities = replace(self.capabilities, noise=not self.remote, states=device is None)
        if device is not None:
            # A plugin's name is shared by all of its vendor's machines, and an object has settings.
            if isinstance(device, str) and self.is_pennylanes_own:
                self.target = device
            if not isinstance(device, str) and options.get("seed") is not None:
                raise BackendError(
                    "seed= cannot reach a device that exists; seed the device itself"
                )
        super().__init__(**options)

    def load(self, program: Program) -> Executable:
        from ._executable import PennyLaneExecutable

        device = self.connected() if self.has_device else None
        return PennyLaneExecutable(program, self, device, self.is_pennylanes_own)

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        if self.has_device and not self.target and not any(self.noise.readout):
            raise BackendError(
                "readout mitigation needs calibration data, and there is none for this device"
            )
        return super().readout_errors(circuit)


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"pennylane": PennyLaneBackend}


@hookimpl
def qspeech_importers() -> dict[str, str]:
    return {"pennylane": "qspeech_pennylane._import_qnode:import_pennylane"}
