"""The base class of every backend, and the options they all share."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypedDict, Unpack, cast

import numpy as np

from .._errors import BackendError, require_extra
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.noise import Noise
from .._ir.operations import fold
from .._lowering.device import Device
from .._lowering.program import Program, lower, measured_qubits
from .._numbers import whole_number
from .._remote.budget import Meter, Usage
from .._remote.journal import Journal
from .executable import Executable
from .registry import get_device, lookup

MAX_SHOTS = 10_000_000
MITIGATIONS = ("readout", "zne")
DEFAULT_SHOTS = 4096
"""Shots per evaluation on a backend that can only sample."""
SURROGATE_SHOTS = 32768
"""The same for a surrogate, whose few evaluations pass their error on to every row."""


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do. It refuses any option that it cannot honour."""

    exact: bool = True
    shots: bool = False
    noise: bool = False
    qpu: bool = False
    differentiable: bool = False


class BackendOptions(TypedDict, total=False):
    """The options of `get_backend` that mean the same on every backend.

    Attributes:
        noise: A `Noise`.
        shots: Samples per evaluation. None is exact.
        seed: Repeats the whole sequence of sampled results, for the same sequence of calls.
        qpu: The name of a calibrated device.
        mitigate: "readout", "zne", or both.
        surrogate: Fit each circuit from 3ⁿ evaluations instead of running every row.
        budget: The most shots this backend may ever use. A remote device needs one.
        journal: The file in which jobs and results are kept, so that none is paid for twice.
    """

    noise: Noise | None
    shots: int | None
    seed: int | None
    qpu: str | None
    mitigate: str | Iterable[str] | None
    surrogate: bool
    budget: int | None
    journal: str | Path | None


class Backend(ABC):
    """Something that runs circuits. A subclass sets `capabilities` and writes `compile`."""

    name: ClassVar[str] = ""
    capabilities = Capabilities()
    extra: ClassVar[tuple[str, ...]] = ()
    """For a built-in: the name of its extra, then the modules that the extra installs."""
    remote = False
    """Whether running costs money. Set it before calling `Backend.__init__`."""
    target = ""
    """What tells this backend's device from others of its kind, for the journal. Never a secret."""

    connection: Any = None
    """An SDK object that the user gave us. On a remote backend it is never pickled."""

    def __init__(self, **options: Unpack[BackendOptions]) -> None:
        if self.extra:
            require_extra(*self.extra)
        self._check_names(options)
        self.noise = options.get("noise") or Noise()
        if not isinstance(self.noise, Noise):
            raise BackendError(f"noise must be a Noise, got {self.noise!r}")
        shots, seed, budget = options.get("shots"), options.get("seed"), options.get("budget")
        if shots is None and not self.capabilities.exact:
            shots = SURROGATE_SHOTS if options.get("surrogate") else DEFAULT_SHOTS
        self.shots = None if shots is None else whole_number("shots", shots, 1, MAX_SHOTS)
        self.seed = None if seed is None else whole_number("seed", seed, 0)
        self.rng = np.random.default_rng(self.seed)
        self.qpu = options.get("qpu")
        self.surrogate = bool(options.get("surrogate"))
        self.surrogate_error: float | None = None
        self.mitigate = _mitigations(options.get("mitigate"))
        self._check_honoured()
        budget = None if budget is None else whole_number("budget", budget, 0)
        self.meter = Meter(budget, self.remote)
        path = options.get("journal")
        self.journal = Journal(path) if path or self.remote else None
        self._device: Device | None = None if self.qpu is None else get_device(self.qpu)
        self._runners: dict[Circuit, Any] = {}

    def _check_names(self, options: Iterable[str]) -> None:
        own = inspect.signature(type(self)).parameters.values()
        known = [*BackendOptions.__annotations__, *(p.name for p in own if p.kind != p.VAR_KEYWORD)]
        for option in options:
            if option not in known:
                raise BackendError(
                    f"unknown option {option!r} for backend {self.label!r}; "
                    f"its options are {', '.join(known)}"
                )

    def _check_honoured(self) -> None:
        for option in ("shots", "noise", "qpu"):
            if getattr(self, option) and not getattr(self.capabilities, option):
                raise BackendError(f"backend {self.label!r} cannot honour {option}= here")
        if self.qpu and self.noise:
            raise BackendError("give noise= or qpu=, not both: a device brings its own noise")
        if self.remote and self.seed is not None:
            raise BackendError("a remote device cannot honour seed=")
        if self.remote and self.shots is None:
            raise BackendError("a remote device needs shots=, since its budget counts them")

    @abstractmethod
    def compile(self, circuit: Circuit) -> Executable:
        """Compile a circuit. The core calls this once for each circuit."""

    def compile_folded(self, circuit: Circuit, noise_scale: int) -> Executable:
        """Compile with each two-qubit gate folded, for zero-noise extrapolation."""
        return self.compile(circuit.map_gates(lambda g: cast(list[Gate], fold([g], noise_scale))))

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        """(P(1|0), P(0|1)) of each measured qubit of a circuit, for readout correction."""
        if self.remote:
            raise BackendError(
                f"readout mitigation needs calibration data, and {self.label!r} has none "
                "for this device"
            )
        return dict.fromkeys(measured_qubits(circuit), self.noise.readout)

    @property
    def label(self) -> str:
        return self.name or type(self).__name__

    @property
    def device(self) -> Device | None:
        """The calibrated device that `qpu` names."""
        if self._device is None and self.qpu is not None:
            self._device = get_device(self.qpu)
        return self._device

    def connected(self) -> Any:
        """`connection`, or an error if pickling has dropped it."""
        if self.connection is None:
            raise BackendError(
                f"the device of this {self.label!r} backend was left out when it was saved, since "
                "it may hold credentials; make a new backend and pass it to set_backend"
            )
        return self.connection

    @property
    def usage(self) -> Usage:
        """What this backend has used so far. Exact runs on `native` are not counted."""
        return self.meter.spent

    def dry_run(self) -> AbstractContextManager[Usage]:
        """Within this block nothing is executed: outputs are zero, and the cost is counted."""
        return self.meter.dry_run()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A copied model must draw on the same budget and random stream, not on a second one.
        return self

    def __getstate__(self) -> dict[str, Any]:
        # SDK objects may hold credentials. Ours are rebuilt; a user's must be given again.
        dropped: dict[str, Any] = {"_runners": {}, "_device": None}
        return vars(self) | dropped | ({"connection": None} if self.remote else {})

    def __repr__(self) -> str:
        names = ("qpu", "noise", "shots", "seed", "mitigate", "surrogate")
        values = {name: getattr(self, name) for name in names}
        shown = (f", {k}={v!r}" for k, v in values.items() if v or (k, v) == ("seed", 0))
        return f"get_backend({self.label!r}{''.join(shown)})"


class ProgramBackend(Backend):
    """A backend that takes circuits in lowered form, with routing and noise already in place."""

    @abstractmethod
    def load(self, program: Program) -> Executable:
        """Compile a lowered program."""

    def compile(self, circuit: Circuit) -> Executable:
        return self.compile_folded(circuit, 1)

    def compile_folded(self, circuit: Circuit, noise_scale: int) -> Executable:
        return self.load(lower(circuit, self.device or self.noise, noise_scale))

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        if self.device is None:
            return super().readout_errors(circuit)
        program = lower(circuit, self.device)
        return {qubit: program.readout[active] for qubit, active in program.measured.items()}


def _mitigations(names: str | Iterable[str] | None) -> tuple[str, ...]:
    chosen = {n.strip() for n in (names.split(",") if isinstance(names, str) else names or ())}
    if unknown := chosen - set(MITIGATIONS):
        raise BackendError(f"unknown mitigation {min(unknown)!r}; choose from readout, zne")
    return tuple(name for name in MITIGATIONS if name in chosen)


def get_backend(backend: "str | Backend" = "native", **options: Any) -> Backend:
    """Make the backend that a plugin registered under this name. See `BackendOptions`.

    >>> get_backend("native", shots=1024, seed=0)
    get_backend('native', shots=1024, seed=0)
    """
    if not isinstance(backend, Backend):
        return lookup("backend", backend)(**options)
    if options:
        raise BackendError(f"options {sorted(options)} need a backend's name, not {backend!r}")
    return backend
