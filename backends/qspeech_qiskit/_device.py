"""Any Qiskit `BackendV2` as a device."""

import logging
from collections.abc import Collection
from typing import Any

from qiskit_aer import AerSimulator

from qspeech_core import BackendError, Calibration, Device

from ._calibrations import describe_target, with_noise_model
from ._routing import TranspiledDevice

# A vendor's cloud simulator is billed as its processors are, so only these count as free.
_SEEDED_SIMULATORS = {"AerBackend", "BasicSimulator", "GenericBackendV2", "FakeBackendV2"}
_LOCAL_SIMULATORS = _SEEDED_SIMULATORS | {"BraketLocalBackend", "IQMFakeBackend"}


def _is_not_about_other_devices(record: logging.LogRecord) -> bool:
    """Braket's local simulator says this once for every row."""
    return "may not be supported on QPUs" not in record.getMessage()


logging.getLogger("braket.default_simulator.openqasm.interpreter").addFilter(
    _is_not_about_other_devices
)


def _noise_model(backend: Any) -> Any:
    is_aer = isinstance(backend, AerSimulator)
    return backend.options.noise_model if is_aer else getattr(backend, "noise_model", None)


class QiskitDevice(TranspiledDevice):
    """Attributes:
    is_local: Whether the backend is known to be a simulator on this computer.
    takes_seed: Whether it is known to honour `seed_simulator`.
    """

    def __init__(self, backend: Any, calibration: Calibration | None = None) -> None:
        self.backend, kinds = backend, {kind.__name__ for kind in type(backend).__mro__}
        self.is_local = bool(kinds & _LOCAL_SIMULATORS)
        self.takes_seed = bool(kinds & _SEEDED_SIMULATORS) or "seed_simulator" in backend.options
        super().__init__(calibration or self._described())

    def _described(self) -> Calibration:
        backend = self.backend
        if not backend.target.num_qubits:
            raise BackendError(f"{backend.name} does not say how many qubits it has")
        fields = describe_target(backend.target)
        if (model := _noise_model(backend)) is not None:
            fields = with_noise_model(fields, model)
        is_brakets = type(backend).__name__ == "BraketLocalBackend"
        return Calibration(name=f"braket_{backend.name}" if is_brakets else backend.name, **fields)

    def processor(self, qubits: Collection[int]) -> Any:
        """What runs circuits on these qubits."""
        return self.backend

    def without_connection(self) -> Device:
        if self.is_local:
            return self
        offline = TranspiledDevice(self.calibration())
        return offline.confined(*self.region) if self.region else offline
