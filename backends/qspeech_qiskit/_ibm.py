"""An IBM processor, real or fake."""

import copy
import json
from collections.abc import Collection
from datetime import datetime
from typing import Any

import numpy as np
import qiskit_ibm_runtime as runtime
from qiskit.exceptions import QiskitError
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.models import BackendProperties
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target

from qspeech_core import BackendError, Calibration, Region, Route

from ._calibrations import describe_target
from ._device import QiskitDevice
from ._routing import Logical

# IBM's quick estimate of what is billed. A long circuit's shots take longer.
_JOB_SECONDS, _SHOT_SECONDS = 2.0, 0.00035


def _fake(name: str) -> Any:
    kinds = (kind for kind in vars(fake_provider).values() if hasattr(kind, "backend_name"))
    fakes = {kind.backend_name: kind for kind in kinds if isinstance(kind.backend_name, str)}
    if name not in fakes:
        raise BackendError(f"unknown device {name!r}; IBM's fakes are {', '.join(sorted(fakes))}")
    return fakes[name]()


def _opened(given: Any) -> tuple[Any, Any]:
    """The backend, and today's calibration."""
    if isinstance(given, str) and given.startswith("fake_"):
        given = _fake(given)
    try:
        if isinstance(given, str):
            backend = runtime.QiskitRuntimeService().backend(given)
            return backend, backend.properties()
        # A fake's `refresh` would overwrite its installed files.
        is_real = isinstance(given, runtime.IBMBackend)
        return given, given.properties(refresh=True) if is_real else given.properties()
    except (QiskitError, OSError) as error:
        # Only the type: the SDK's message may quote the account.
        raise BackendError(
            f"cannot open {getattr(given, 'name', given)} with the saved IBM Quantum account "
            f"({type(error).__name__}); see QiskitRuntimeService.save_account"
        ) from None


def _readout(properties: Any, qubit: int) -> tuple[float, float]:
    known = {name: value for name, (value, _) in properties.qubit_property(qubit).items()}
    either = known.get("readout_error", 0.0)
    return known.get("prob_meas1_prep0", either), known.get("prob_meas0_prep1", either)


class _LocalDevice(AerSimulator):
    """Local mode gives each circuit of a job the job's seed, so their samples would be the same."""

    _runs = 0

    def run(self, circuits: Any, **options: Any) -> Any:
        self._runs += 1
        stream = np.random.default_rng([options.pop("seed_simulator", None) or 0, self._runs])
        return super().run(circuits, seed_simulator=int(stream.integers(2**62)), **options)


class IbmDevice(QiskitDevice):
    """Made from a name, or from IBM's own backend object."""

    _as_in_format_1 = False

    def __init__(self, given: Any) -> None:
        backend, properties = _opened(given)
        if properties is None:
            raise BackendError(f"{backend.name} has no calibration data")
        self.service = getattr(backend, "service", None)
        self._start(backend, properties)

    def _start(self, backend: Any, properties: Any) -> None:
        configuration = backend.configuration()
        self.properties, self._snapshot = properties, ""
        self._target = convert_to_target(configuration, properties)
        fields = describe_target(self._target)
        for qubit, own in enumerate(fields["qubits"]):
            own["readout"] = _readout(properties, qubit)
        calibration = Calibration(
            name=backend.name,
            date=properties.last_update_date.isoformat(),
            job_seconds=_JOB_SECONDS,
            shot_seconds=_SHOT_SECONDS,
            reset_seconds=getattr(configuration, "default_rep_delay", 0.0),
            **fields,
        )
        super().__init__(backend, calibration)

    def snapshot(self) -> str:
        if self.service is not None and not self._snapshot:
            self._snapshot = json.dumps(self.properties.to_dict(), default=datetime.isoformat)
        return self._snapshot

    def restored(self, snapshot: str) -> "IbmDevice":
        earlier = copy.copy(self)
        earlier._start(self.backend, BackendProperties.from_dict(json.loads(snapshot)))
        return earlier

    def as_in_format_1(self) -> "IbmDevice":
        """For the jobs in a journal of that format, which took qubits 0, 1, … if those fitted."""
        earlier = copy.copy(self)
        earlier._routes, earlier._as_in_format_1 = {}, True
        return earlier

    def _transpile(self, logical: Logical, region: Region | None) -> Route:
        if self._as_in_format_1:
            return logical.routed(self._target, range(self.n_qubits))
        return super()._transpile(logical, region)

    def processor(self, qubits: Collection[int]) -> Any:
        if self.service is not None:
            return self.backend
        # The fake device itself would make its readout error symmetric. `from_backend_properties`
        # would not, but fails on devices that publish no frequencies. And the errors of all the
        # gates on other qubits take seconds to build.
        properties, noise = copy.copy(self.properties), NoiseModel()
        properties.gates = [gate for gate in properties.gates if set(gate.qubits) <= set(qubits)]
        for on, error in basic_device_readout_errors(properties):
            noise.add_readout_error(error, on)
        for name, on, error in basic_device_gate_errors(properties):
            noise.add_quantum_error(error, name, on)
        return _LocalDevice(
            noise_model=noise, method="density_matrix", runtime_parameter_bind_enable=True
        )
