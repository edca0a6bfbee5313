"""The `cirq` backend, and Google's calibrated processors as devices."""

from typing import Any, Unpack

from qspeech_core import (
    Backend,
    BackendError,
    BackendOptions,
    Capabilities,
    Device,
    Executable,
    Program,
    ProgramBackend,
    Specialised,
    hookimpl,
    require_extra,
)


class CirqBackend(ProgramBackend):
    """Runs on Cirq's simulators. With `qpu=`, it simulates that Google processor.

    Args:
        sampler: A `cirq.Sampler` to use instead. It gets circuits without noise, routed for `qpu`
            if that is given. Any but Cirq's own simulators counts as remote, and needs a `budget`.
        remote: False if `sampler` is another simulator that costs nothing.
    """

    name = "cirq"
    capabilities = Capabilities(shots=True, noise=True, qpu=True, states=True)
    extra = ("cirq", "cirq")

    def __init__(
        self, sampler: Any = None, remote: bool | None = None, **options: Unpack[BackendOptions]
    ) -> None:
        if sampler is not None:
            import cirq

            if not isinstance(sampler, cirq.Sampler):
                raise BackendError(f"sampler must be a cirq.Sampler, got {type(sampler).__name__}")
            self.connection = sampler
            self.capabilities = Capabilities(exact=False, shots=True, qpu=True, seeds=False)
        self.has_sampler = sampler is not None
        is_paid = self.has_sampler and not isinstance(sampler, cirq.SimulatesSamples)
        self.remote = is_paid if remote is None else remote
        super().__init__(**options)

    def load(self, program: Program) -> Executable:
        from ._executable import CirqExecutable, SamplerExecutable

        if self.has_sampler:
            return SamplerExecutable(program, self, self.connected())
        return Specialised(program, lambda program: CirqExecutable(program, self), min_rows=16)


def _google_device(name: str) -> Device:
    require_extra("cirq", "cirq", "cirq_google")
    from ._google import GoogleDevice

    return GoogleDevice(name)


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"cirq": CirqBackend}


@hookimpl
def qspeech_devices() -> dict[str, Any]:
    return dict.fromkeys(("rainbow", "weber", "willow_pink"), _google_device)


@hookimpl
def qspeech_importers() -> dict[str, str]:
    return {"cirq": "qspeech_cirq._import_circuit:import_cirq"}
