"""The `aer`, `qiskit` and `ibm` backends, and Qiskit's backends and calibrations as devices."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from qspeech_core import (
    Backend,
    BackendError,
    BackendOptions,
    Capabilities,
    Device,
    Executable,
    Imported,
    Program,
    ProgramBackend,
    Specialised,
    get_device,
    hookimpl,
    require_extra,
)

_QISKIT_EXTRA = ("qiskit", "qiskit_aer")
_IBM_EXTRA = ("ibm", "qiskit_ibm_runtime", "qiskit_aer")


class AerBackend(ProgramBackend):
    """Runs on Qiskit Aer: a state vector, or with gate noise a density matrix."""

    name = "aer"
    capabilities = Capabilities(shots=True, noise=True, qpu=True, states=True)
    extra = _QISKIT_EXTRA

    def loads_amplitudes(self, n_qubits: int) -> bool:
        # Each row that is loaded needs a circuit of its own, which costs about 500 gates' time.
        return n_qubits >= 8 and super().loads_amplitudes(n_qubits)

    def load(self, program: Program) -> Executable:
        from ._aer import AerExecutable

        return Specialised(program, lambda program: AerExecutable(program, self), min_rows=256)


class QiskitBackend(ProgramBackend):
    """Runs on the Qiskit `BackendV2` that is given as `qpu`, from any vendor.

    Args:
        remote: Whether it costs money. By default, any but a known simulator on this computer.
        run_options: Further keywords for that backend's `run`.
    """

    name = "qiskit"
    capabilities = Capabilities(exact=False, shots=True, qpu=True)
    extra = _QISKIT_EXTRA

    def __init__(
        self,
        remote: bool | None = None,
        run_options: Mapping[str, Any] | None = None,
        **options: Unpack[BackendOptions],
    ) -> None:
        require_extra(*self.extra)
        from ._device import QiskitDevice

        given = options.get("qpu")
        if not isinstance(device := None if given is None else get_device(given), QiskitDevice):
            raise BackendError(
                f'backend "qiskit" needs a Qiskit BackendV2 as qpu=, got {given!r}; a calibration '
                'runs on "native" or "aer"'
            )
        if getattr(device, "service", None) is not None:
            raise BackendError(f'{device.name} runs only through IBM Runtime; use backend "ibm"')
        self.run_options = dict(run_options or {})
        if ours := self.run_options.keys() & {"shots", "seed_simulator"}:
            raise BackendError(f"run_options cannot hold {min(ours)}; give shots= or seed=")
        self.remote = not device.is_local if remote is None else remote
        self.capabilities = replace(self.capabilities, seeds=device.takes_seed and not self.remote)
        self.connection = device.backend
        super().__init__(**options | {"qpu": given if isinstance(given, str) else device})

    def load(self, program: Program) -> Executable:
        from ._jobs import BackendJobs

        self.connected()
        return BackendJobs(program, self, self.run_options)


class IbmBackend(ProgramBackend):
    """Runs on IBM Runtime's Sampler: `qpu="fake_…"` locally, `qpu="ibm_…"` on the saved account.

    `qpu` may also be IBM's own object for either.

    Args:
        mode: "job", or "batch" to queue each call's jobs together.
        timeout: Seconds to wait for a job. A job that takes longer is collected by a rerun.
    """

    name = "ibm"
    capabilities = Capabilities(exact=False, shots=True, qpu=True)
    extra = _IBM_EXTRA

    def __init__(
        self, mode: str = "job", timeout: float | None = None, **options: Unpack[BackendOptions]
    ) -> None:
        qpu = options.get("qpu")
        kinds = {kind.__name__ for kind in type(qpu).__mro__}
        is_named = isinstance(qpu, str) and not qpu.endswith(".json")
        self.remote = str(qpu).startswith("ibm_") if is_named else "IBMBackend" in kinds
        is_fake = str(qpu).startswith("fake_") if is_named else "FakeBackendV2" in kinds
        if not (self.remote or is_fake):
            raise BackendError(
                'backend "ibm" needs qpu="fake_manila", another fake_… device or an ibm_… one; '
                f'got {qpu!r}. Other vendors\' devices run on backend "qiskit"'
            )
        if mode not in ("job", "batch"):
            raise BackendError(f'mode must be "job" or "batch", got {mode!r}')
        if timeout is not None and is_fake:
            raise BackendError(f"{qpu} is simulated and has no queue, so it cannot honour timeout=")
        self.mode, self.timeout, self.connection = mode, timeout, qpu
        super().__init__(**options)

    @property
    def own_identity(self) -> str | None:
        return self.qpu

    def load(self, program: Program) -> Executable:
        from ._sampler import SamplerExecutable

        if not isinstance(self.options.qpu, str):
            self.connected()
        return SamplerExecutable(program, self, self.mode, self.timeout)


def _ibm_device(given: Any) -> Device:
    require_extra(*_IBM_EXTRA)
    from ._ibm import IbmDevice

    return IbmDevice(given)


def _qiskit_device(backend: Any) -> Device:
    require_extra(*_QISKIT_EXTRA)
    from ._device import QiskitDevice

    return QiskitDevice(backend)


def _calibrated_device(calibration: Any) -> Device:
    require_extra(*_QISKIT_EXTRA)
    from ._routing import TranspiledDevice

    return TranspiledDevice(calibration)


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"aer": AerBackend, "ibm": IbmBackend, "qiskit": QiskitBackend}


@hookimpl
def qspeech_devices() -> dict[str, Any]:
    return {"fake_*": _ibm_device, "ibm_*": _ibm_device}


@hookimpl
def qspeech_device_types() -> dict[str, Any]:
    return {
        "qiskit.BackendV2": _qiskit_device,
        "qiskit_ibm_runtime.FakeBackendV2": _ibm_device,
        "qiskit_ibm_runtime.IBMBackend": _ibm_device,
        "qspeech_core.Calibration": _calibrated_device,
    }


def _openqasm(
    source: Any, inputs: Any = None, weights: Any = None, observables: Any = None
) -> Imported:
    require_extra("qiskit", "qiskit", "qiskit_qasm3_import")
    from ._import_qasm import import_qasm

    return import_qasm(source, inputs, weights, observables)


@hookimpl
def qspeech_importers() -> dict[str, Any]:
    return {
        "qiskit": "qspeech_qiskit._import_circuit:import_qiskit",
        "qiskit_machine_learning": "qspeech_qiskit._import_network:import_network",
        "openqasm": _openqasm,
    }
