"""The `pennylane` backend: PennyLane's simulators, or any device of its plugins."""

from collections.abc import Mapping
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
_ONLY_MEANS = ("default.tensor", "lightning.tensor")
_LOCAL_PLUGINS = ("braket.local.qubit", "Braket LocalSimulator for PennyLane")


class PennyLaneBackend(ProgramBackend):
    """Runs on `default.qubit`, or with gate noise on `default.mixed`.

    Args:
        device: A PennyLane device, or the name of one, to use instead. Any but PennyLane's own
            simulators counts as remote, and so needs `shots` and a `budget`.
        remote: False if `device` is another simulator that costs nothing.
        device_options: With a name, further keywords for `pennylane.device`.
    """

    name = "pennylane"
    capabilities = Capabilities(shots=True, noise=True, states=True)
    extra = ("pennylane", "pennylane")

    def __init__(
        self,
        device: Any = None,
        remote: bool | None = None,
        device_options: Mapping[str, Any] | None = None,
        **options: Unpack[BackendOptions],
    ) -> None:
        self.connection, self.has_device = device, device is not None
        name = "default.qubit" if device is None else getattr(device, "name", device)
        self.is_pennylanes_own = name.startswith(_LOCAL_FAMILIES)
        is_local = self.is_pennylanes_own or name in _LOCAL_PLUGINS
        self.remote = not is_local if remote is None else remote
        self.gives_only_means = name in _ONLY_MEANS
        self.device_options = dict(device_options or {})
        if self.device_options and not isinstance(device, str):
            raise BackendError("device_options= are for making a device, so they need its name")
        self.capabilities = Capabilities(
            shots=not self.gives_only_means,
            noise=not (self.remote or self.gives_only_means),
            states=device is None,
            seeds=isinstance(device, str | None) and name not in _LOCAL_PLUGINS,
        )
        # A plugin's name is shared by all of its vendor's machines, and an object has settings.
        if isinstance(device, str) and self.is_pennylanes_own and not self.device_options:
            self.target = device
        super().__init__(**options)

    def load(self, program: Program) -> Executable:
        from ._executable import MeansExecutable, PennyLaneExecutable

        device = self.connected() if self.has_device else None
        kind = MeansExecutable if self.gives_only_means else PennyLaneExecutable
        return kind(program, self, device, self.device_options)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"device_options": {}} if self.remote else {})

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
