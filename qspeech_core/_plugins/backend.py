"""The base class of every backend."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, Self, Unpack, cast

import numpy as np

from .._errors import BackendError, require_extra
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.operations import fold
from .._lowering.device import Device
from .._remote.budget import Budget
from .._remote.experiment import Experiment, Experiments
from .._remote.journal import Journal
from .._remote.usage import Usage
from .executable import Executable
from .hooks import BACKENDS, get_device
from .options import BackendOptions, Capabilities, CheckedOptions
from .streams import Stream


class Backend(ABC):
    """Something that runs circuits. A subclass sets `capabilities` and writes `compile`.

    Attributes:
        noise: The checked option, as are `shots`, `seed`, `qpu`, `mitigate` and `surrogate`.
    """

    name: ClassVar[str] = ""
    capabilities = Capabilities()
    extra: ClassVar[tuple[str, ...]] = ()
    """For a built-in: the name of its extra, then the modules that the extra installs."""
    remote = False
    """Whether running costs money. Set it before calling `Backend.__init__`."""
    target = ""
    """What tells this backend's device from every other, for the journal. Never a secret."""

    connection: Any = None
    """An SDK object that the user gave us. On a remote backend it is never pickled."""

    _has_own_options: bool

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        backend = super().__new__(cls)
        backend._has_own_options = bool(arguments or options.keys() - _SHARED_OPTIONS)
        return backend

    def __init__(self, **options: Unpack[BackendOptions]) -> None:
        if self.extra:
            require_extra(*self.extra)
        self._check_names(options)
        self.options = chosen = CheckedOptions.of(options, self.capabilities)
        chosen.check_honoured(self.label, self.capabilities, self.remote)
        self.noise, self.shots, self.seed = chosen.noise, chosen.shots, chosen.seed
        self.qpu, self.mitigate, self.surrogate = chosen.qpu, chosen.mitigate, chosen.surrogate
        self._stream = Stream(self.seed)
        file = Journal(chosen.journal) if chosen.journal or self.remote else None
        self.journal = None if self.capabilities.differentiable else file
        self.budget = Budget(chosen.budget, self.remote, file)
        self.experiments = Experiments(self.budget, self.journal)
        self._device: Device | None = None if self.qpu is None else get_device(self.qpu)
        self._runners: dict[Circuit, Any] = {}

    def _check_names(self, options: Iterable[str]) -> None:
        own = inspect.signature(type(self).__init__).parameters.values()
        known = [*_SHARED_OPTIONS, *(p.name for p in list(own)[1:] if p.kind != p.VAR_KEYWORD)]
        for option in options:
            if option not in known:
                raise BackendError(
                    f"unknown option {option!r} for backend {self.label!r}; "
                    f"its options are {', '.join(known)}"
                )

    @abstractmethod
    def compile(self, circuit: Circuit) -> Executable:
        """Compile a circuit. The core calls this once for each circuit and calibration."""

    def compile_folded(self, circuit: Circuit, noise_scale: int) -> Executable:
        """Compile with each two-qubit gate folded, for zero-noise extrapolation."""
        return self.compile(circuit.map_gates(lambda g: cast(list[Gate], fold([g], noise_scale))))

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        """(P(1|0), P(0|1)) of each measured qubit of a circuit, for readout correction."""
        # Only where the core puts the noise in does it know what there is to correct.
        if self.remote or not self.capabilities.noise:
            raise BackendError(
                f"readout mitigation needs calibration data, and {self.label!r} has none "
                "for this device"
            )
        return dict.fromkeys(circuit.measurement.read_qubits(circuit.n_qubits), self.noise.readout)

    def loads_amplitudes(self, n_qubits: int) -> bool:
        """Whether `Amplitudes` on this many qubits are loaded, and not prepared by gates."""
        needs_gates = self.qpu or self.noise.follows_gates or self.surrogate or self.mitigate
        # A journal knows a job by its gates and angles.
        return self.capabilities.states and not needs_gates and self.journal is None

    @property
    def gives_states(self) -> bool:
        """Whether this can run `Measurement.state()`."""
        is_exact = not (self.qpu or self.noise or self.shots or self.mitigate or self.surrogate)
        return self.capabilities.states and is_exact

    @property
    def label(self) -> str:
        return self.name or type(self).__name__

    @property
    def rng(self) -> np.random.Generator:
        """The source of every sample. Draw from it at each call, and keep no seed of your own."""
        return self._stream.rng

    @property
    def own_identity(self) -> str | None:
        """Which machine this is, if the backend can tell. A class or a product's name does not."""
        if self.target:
            return self.target
        described = not self._has_own_options and (self.qpu is not None or not self.remote)
        return (self.qpu or self.label) if described else None

    @property
    def identity(self) -> str:
        """Equal only for backends whose results may stand in for each other."""
        machine = [self.own_identity, self.options.machine]
        known = machine if any(machine) else self.budget.id
        noise = list(vars(self.noise).values())
        how = self.qpu, noise, self.shots, self.seed, self.mitigate, self.options.job_rows
        return repr((self.label, known, *how, self.surrogate))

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
        """What this backend has used so far. Replays and exact runs on `native` are not counted."""
        return self.experiments.total.usage

    @property
    def surrogate_error(self) -> float | None:
        """The largest gap so far between a surrogate and the rows that were run to check it."""
        return self.experiments.total.surrogate_error

    @property
    def rehearsing(self) -> bool:
        """Whether this is within `dry_run`."""
        return self.experiments.rehearsal is not None

    def dry_run(self) -> AbstractContextManager[Usage]:
        """Within this block nothing is executed: outputs are zero, and the cost is counted."""
        return self.experiments.dry_run()

    @contextmanager
    def experiment(self) -> Iterator[Experiment]:
        """Mark a block as one experiment, with one layout and one calibration.

        If it is interrupted, running it again collects what it has paid for. If it has finished,
        running it again takes fresh samples, unless the backend was given a `journal`.
        """
        with self.experiments.marked() as experiment:
            yield experiment
        if self.remote and not self.rehearsing and self.experiments.current is None:
            # The next experiment may be days later, and asks for the calibration of its day.
            self._device = None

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


_SHARED_OPTIONS = BackendOptions.__annotations__.keys()


def get_backend(backend: "str | Backend" = "native", **options: Any) -> Backend:
    """Make the backend that a plugin registered under this name. See `BackendOptions`.

    >>> get_backend("native", shots=1024, seed=0)
    get_backend('native', shots=1024, seed=0)
    """
    if not isinstance(backend, Backend):
        return BACKENDS.lookup(backend)(**options)
    if options:
        raise BackendError(f"options {sorted(options)} need a backend's name, not {backend!r}")
    return backend


def shared_backend(name: str) -> Backend:
    """The optionless backend that `run` uses for a bare name, so that its plans are reused."""
    return BACKENDS.shared(name)
