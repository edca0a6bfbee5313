"""The base class of every backend."""

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self, Unpack, cast

import numpy as np

from .._errors import BackendError, require_extra
from .._fitting.fit import Fit
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.operations import fold
from .._lowering.device import Device
from .._lowering.patches import links_of
from .._remote.budget import Budget
from .._remote.experiment import Experiment, Experiments
from .._remote.journal import Journal
from .._remote.usage import Usage
from .devices import get_device, is_calibration, is_calibration_file
from .executable import Executable
from .hooks import BACKENDS
from .options import BackendOptions, Capabilities, CheckedOptions
from .streams import Stream


class Backend(ABC):
    """Something that runs circuits. A subclass sets `capabilities` and writes `compile`.

    Attributes:
        noise: The checked option, as are `shots`, `seed`, `layout`, `pack`, `mitigate`,
            `surrogate`, `fit` and `gradients`.
        qpu: The name of `device`.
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
    _places_circuits: ClassVar[bool] = False

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        backend = super().__new__(cls)
        backend._has_own_options = bool(arguments or options.keys() - _SHARED_OPTIONS)
        return backend

    def __init__(self, **options: Unpack[BackendOptions]) -> None:
        if self.extra:
            require_extra(*self.extra)
        self._check_names(options)
        chosen = CheckedOptions.of(options, self.capabilities)
        self._check_honoured(chosen)
        if not isinstance(chosen.fit, Fit | None):
            chosen = replace(chosen, fit=Fit.load(chosen.fit))
        self._is_from_calibration = is_calibration(chosen.qpu)
        if is_calibration_file(chosen.qpu):
            chosen = replace(chosen, qpu=get_device(chosen.qpu))
        self._take(chosen)
        self._stream = Stream(self.seed)
        file = Journal(chosen.journal) if chosen.journal or self.remote else None
        self.journal = None if self.capabilities.differentiable else file
        self.budget = Budget(chosen.budget, self.remote, file)
        self.experiments = Experiments(self.budget, self.journal)
        self._device: Device | None = None
        self._seats_taken: Counter[Circuit] = Counter()
        self.qpu = self._device_name()
        self._check_device()

    def _check_honoured(self, chosen: CheckedOptions) -> None:
        chosen.check_honoured(self.label, self.capabilities, self.remote)
        if chosen.pack and not self._places_circuits:
            raise BackendError(f"backend {self.label!r} cannot honour pack=")

    def _take(self, chosen: CheckedOptions) -> None:
        self.options, self.noise, self.shots = chosen, chosen.noise, chosen.shots
        self.seed, self.layout, self.pack = chosen.seed, chosen.layout, chosen.pack
        self.mitigate, self.surrogate, self.fit = chosen.mitigate, chosen.surrogate, chosen.fit
        self.gradients = chosen.gradients
        self._runners: dict[tuple[Circuit, int], Any] = {}

    def _device_name(self) -> str | None:
        device, given = self.device, self.options.qpu
        if device is None or isinstance(given, str):
            return given
        return device.name or type(device).__name__

    def _check_device(self) -> None:
        device, limit = self.device, self.budget.limit
        if limit and limit.is_time and (device is None or device.seconds([]) is None):
            raise BackendError(
                f"a budget in seconds needs the device's timing, and {self.qpu or self.label} "
                "gives none; give the budget in shots"
            )
        if device is not None and self.layout:
            coupled = links_of(device, "layout=")
            if unknown := [qubit for qubit in self.layout if qubit not in coupled]:
                raise BackendError(f"{self.qpu} has no usable qubit {unknown[0]} for the layout")

    def varied(self, **changes: Any) -> Self:
        """This backend with other `shots`, `pack`, `mitigate`, `surrogate` or `gradients`.

        The two share their device, budget, journal and counts.
        """
        chosen, other = self.options.varied(changes), object.__new__(type(self))
        self._check_honoured(chosen)
        vars(other).update(vars(self))
        other._take(chosen)
        return other

    def twin(self) -> "Backend":
        """The exact, differentiable model of this backend's device or noise."""
        placed = {"qpu": self.device, "pack": self.pack}
        return get_backend("native", noise=self.noise, mitigate=self.mitigate, **placed)

    @property
    def seats_circuits(self) -> bool:
        """Whether a circuit's place among its model's circuits decides where it runs."""
        return self.pack or (self.fit is not None and self.fit.pack)

    def take_seats(self, circuit: Circuit, count: int) -> int:
        """For a new layer of `count` circuits: the place of its first, after the earlier ones'."""
        if not self.seats_circuits:
            return 0
        first = self._seats_taken[circuit]
        self._seats_taken[circuit] += count
        return first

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

    def seconds(self, circuit: Circuit, noise_scale: int = 1) -> tuple[float, float] | None:
        """The QPU time of a job, and of each shot of this circuit, if the device gives them."""
        device = self.device
        return None if device is None else device.seconds(fold(circuit.gates, noise_scale))

    def loads_amplitudes(self, n_qubits: int) -> bool:
        """Whether `Amplitudes` on this many qubits are loaded, and not prepared by gates."""
        is_fitted = self.surrogate or self.fit is not None
        needs_gates = self.qpu or self.noise.follows_gates or is_fitted or self.mitigate
        # A journal knows a job by its gates and angles.
        return self.capabilities.states and not needs_gates and self.journal is None

    @property
    def gives_states(self) -> bool:
        """Whether this can run `Measurement.state()`."""
        is_exact = not (self.qpu or self.noise or self.shots or self.mitigate or self.surrogate)
        return self.capabilities.states and is_exact and self.fit is None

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
        is_plain = not (self.remote or self._has_own_options or self.options.machine)
        if self._is_from_calibration and is_plain:
            described = get_device(self.options.qpu).calibration().model_dump_json()
            return hashlib.sha256(described.encode()).hexdigest()
        is_named = isinstance(self.options.qpu, str) or not (self.qpu or self.remote)
        return (self.qpu or self.label) if is_named and not self._has_own_options else None

    @property
    def identity(self) -> str:
        """Equal only for backends whose results may stand in for each other."""
        machine = [self.own_identity, self.options.machine]
        known = machine if any(machine) else self.budget.id
        noise = list(vars(self.noise).values())
        how = self.qpu, noise, self.shots, self.seed, self.mitigate, self.options.job_rows
        return repr((self.label, known, *how, self.surrogate, self.layout, self.pack, self.fit))

    @property
    def device(self) -> Device | None:
        """The calibrated device that the option `qpu` gave, confined to any `layout`."""
        if self._device is None and self.options.qpu is not None:
            device = get_device(self.options.qpu)
            self._device = device.confined(self.layout) if self.layout else device
        return self._device

    def conditions(self) -> dict[str, Any]:
        """How circuits are run here, as plain data to go with a result."""
        if self.fit is not None:
            return self.fit.conditions | {"fit_from": self.fit.date}
        noise = {name: value for name, value in vars(self.noise).items() if np.any(value)}
        found: dict[str, Any] = {"backend": self.label, "simulated": not self.remote}
        found |= {"qpu": self.qpu, "noise": noise, "shots": self.shots}
        found |= {"mitigate": list(self.mitigate), "surrogate": self.surrogate}
        optional = {"machine": self.options.machine or self.target, "pack": self.pack}
        optional["layout"] = list(self.layout or ())
        return found | {name: value for name, value in optional.items() if value}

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
        if not isinstance(self.options.qpu, str) and self.device is not None:
            dropped["options"] = replace(self.options, qpu=self.device.without_connection())
        return vars(self) | dropped | ({"connection": None} if self.remote else {})

    def __repr__(self) -> str:
        names: tuple[str, ...] = (
            "qpu",
            "noise",
            "layout",
            "pack",
            "shots",
            "seed",
            "mitigate",
            "surrogate",
        )
        names += ("fit", "gradients")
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
