"""The `aer` and `ibm` backends, and IBM's processors as devices."""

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
    hookimpl,
    require_extra,
)

_IBM_EXTRA = ("ibm", "qiskit_ibm_runtime", "qiskit_aer")


class AerBackend(ProgramBackend):
    """Runs on Qiskit Aer: a state vector, or with gate noise a density matrix."""

    name = "aer"
    capabilities = Capabilities(shots=True, noise=True, qpu=True, states=True)
    extra = ("qiskit", "qiskit_aer")

    def loads_amplitudes(self, n_qubits: int) -> bool:
        # Each row that is loaded needs a circuit of its own, which costs about 500 gates' time.
        return n_qubits >= 8 and super().loads_amplitudes(n_qubits)

    def load(self, program: Program) -> Executable:
        from ._aer import AerExecutable

        return Specialised(program, lambda program: AerExecutable(program, self), min_rows=256)


class IbmBackend(ProgramBackend):
    """Runs on IBM Runtime's Sampler: `qpu="fake_…"` locally, `qpu="ibm_…"` on the saved account.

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
        qpu = options.get("qpu") or ""
        if not qpu.startswith(("fake_", "ibm_")):
            raise BackendError(
                f'backend "ibm" needs qpu="fake_manila", another fake_… device or an ibm_… one; '
                f"got {qpu or None!r}"
            )
        if mode not in ("job", "batch"):
            raise BackendError(f'mode must be "job" or "batch", got {mode!r}')
        self.mode, self.timeout, self.remote = mode, timeout, qpu.startswith("ibm_")
        if timeout is not None and not self.remote:
            raise BackendError(f"{qpu} is simulated and has no queue, so it cannot honour timeout=")
        super().__init__(**options)

    @property
    def own_identity(self) -> str | None:
        return self.qpu

    def load(self, program: Program) -> Executable:
        from ._sampler import SamplerExecutable

        return SamplerExecutable(program, self, self.mode, self.timeout)


def _ibm_device(name: str) -> Device:
    require_extra(*_IBM_EXTRA)
    from ._device import IbmDevice

    return IbmDevice(name)


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"aer": AerBackend, "ibm": IbmBackend}


@hookimpl
def qspeech_devices() -> dict[str, Any]:
    return {"fake_*": _ibm_device, "ibm_*": _ibm_device}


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
