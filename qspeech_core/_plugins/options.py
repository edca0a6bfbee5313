"""The options that mean the same on every backend, and what a backend can honour."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict

from .._errors import BackendError
from .._ir.noise import Noise
from .._numbers import whole_number
from .._remote.limit import Limit

MAX_SHOTS = 10_000_000
MITIGATIONS = ("readout", "zne")
GRADIENTS = ("shift", "twin", "spsa")
DEFAULT_SHOTS = 4096
"""Shots per evaluation on a backend that can only sample."""
SURROGATE_SHOTS = 32768
"""The same for a surrogate, whose few evaluations pass their error on to every row."""
FIT_SHOTS = 8192
"""The same for `fit_surrogate`, whose points are chosen for the angles that matter."""


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do. It refuses any option that it cannot honour.

    Attributes:
        any_gate: It takes every gate. Otherwise the core gives it only the basic ones.
        states: It can start from given amplitudes, and give the final state.
        seeds: Its samples can be seeded.
    """

    exact: bool = True
    shots: bool = False
    noise: bool = False
    qpu: bool = False
    differentiable: bool = False
    any_gate: bool = False
    states: bool = False
    seeds: bool = True


class BackendOptions(TypedDict, total=False):
    """The options of `get_backend` that mean the same on every backend.

    Attributes:
        noise: A `Noise`.
        shots: Samples per evaluation. None is exact.
        seed: Repeats the whole sequence of sampled results, for the same sequence of calls.
        qpu: A calibrated device: its name, a `Calibration` or its file, a vendor's object or a
            `Device`.
        layout: The device's qubit on which each of a circuit's starts. No others are used.
        pack: Run a call's circuits side by side on the device, each on a patch of its own.
        mitigate: "readout", "zne", or both.
        surrogate: Fit each circuit from 3ⁿ evaluations instead of running every row.
        fit: A `Fit` or its file, which then stands in for the circuits.
        gradients: "shift" for parameter shift, "twin" for those of the device's twin, or "spsa".
        budget: The most that this backend may ever use: shots, or QPU time such as "5min". A
            remote device needs one.
        journal: A file in which to keep jobs and results. A rerun replays them.
        machine: Your name for a device that cannot say which it is, such as a Cirq sampler. Without
            one, no other backend object can collect this one's jobs.
        job_rows: The most rows in one job.
    """

    noise: Noise | None
    shots: int | None
    seed: int | None
    qpu: Any
    layout: str | Sequence[int] | None
    pack: bool
    mitigate: str | Iterable[str] | None
    surrogate: bool
    fit: Any
    gradients: str | None
    budget: int | str | timedelta | None
    journal: str | Path | None
    machine: str | None
    job_rows: int | None


@dataclass(frozen=True)
class CheckedOptions:
    """`BackendOptions`, checked and with the defaults filled in.

    Attributes:
        chose_shots: Whether `shots` is the user's number, and not a default.
    """

    noise: Noise
    shots: int | None
    seed: int | None
    chose_shots: bool
    qpu: Any
    layout: tuple[int, ...] | None
    pack: bool
    mitigate: tuple[str, ...]
    surrogate: bool
    fit: Any
    gradients: str | None
    budget: Limit | None
    journal: str | Path | None
    machine: str | None
    job_rows: int | None

    @classmethod
    def of(cls, options: BackendOptions, can: Capabilities) -> Self:
        for name, (kind, in_words) in _KINDS.items():
            if not isinstance(value := options.get(name), kind | None) or value == "":
                raise BackendError(f"{name} must be {in_words}, got {value!r}")
        surrogate, shots = bool(options.get("surrogate")), options.get("shots")
        if shots is None and not can.exact:
            shots = default_shots(surrogate)
        budget = options.get("budget")
        return cls(
            noise=options.get("noise") or Noise(),
            shots=_optional("shots", shots, 1, MAX_SHOTS),
            seed=_optional("seed", options.get("seed"), 0),
            chose_shots=options.get("shots") is not None,
            qpu=options.get("qpu"),
            layout=_layout(options.get("layout")),
            pack=bool(options.get("pack")),
            mitigate=_mitigations(options.get("mitigate")),
            surrogate=surrogate,
            fit=options.get("fit"),
            gradients=options.get("gradients"),
            budget=None if budget is None else Limit.of(budget),
            journal=options.get("journal"),
            machine=options.get("machine"),
            job_rows=_optional("job_rows", options.get("job_rows"), 1),
        )

    def varied(self, changes: dict[str, Any]) -> Self:
        if unknown := changes.keys() - set(_VARIABLE):
            raise BackendError(f"only {', '.join(_VARIABLE)} can vary, got {min(unknown)!r}")
        checked = dict(changes)
        if "shots" in changes:
            checked["shots"] = _optional("shots", changes["shots"], 1, MAX_SHOTS)
            checked["chose_shots"] = changes["shots"] is not None
        elif "surrogate" in changes and self.shots and not self.chose_shots:
            checked["shots"] = default_shots(changes["surrogate"])
        if "mitigate" in changes:
            checked["mitigate"] = _mitigations(changes["mitigate"])
        return replace(self, **checked)

    def check_honoured(self, label: str, can: Capabilities, remote: bool) -> None:
        if self.gradients not in (None, *GRADIENTS):
            raise BackendError(f"gradients must be shift, twin or spsa, got {self.gradients!r}")
        has_qpu = self.qpu is not None
        for option, given in (("shots", self.shots), ("noise", self.noise), ("qpu", has_qpu)):
            if given and not getattr(can, option):
                raise BackendError(f"backend {label!r} cannot honour {option}= here")
        for option in ("layout", "pack"):
            if getattr(self, option) and not has_qpu:
                raise BackendError(f"{option}= places circuits on a device, so it needs qpu=")
        if self.gradients == "twin" and can.differentiable:
            raise BackendError(f"backend {label!r} has a twin's gradients already")
        if self.seed is not None and not (can.seeds or remote):
            raise BackendError(
                f"seed= cannot reach the device of backend {label!r}; seed the device itself"
            )
        if has_qpu and self.noise:
            raise BackendError("give noise= or qpu=, not both: a device brings its own noise")
        if remote and self.seed is not None:
            raise BackendError("a remote device cannot honour seed=")
        if remote and self.shots is None:
            raise BackendError("a remote device needs shots=, since its budget counts them")
        for option in ("journal", "job_rows"):
            if getattr(self, option) and can.differentiable:
                raise BackendError(f"backend {label!r} runs no jobs, and cannot honour {option}=")
        if self.machine and not (remote or self.journal):
            raise BackendError("machine= names a device in the journal, and this backend has none")
        if self.fit is not None:
            self._check_fit_is_alone(label, can)

    def _check_fit_is_alone(self, label: str, can: Capabilities) -> None:
        names = "noise", "shots", "qpu", "mitigate", "surrogate", "gradients", "budget"
        others = [f"{name}=" for name in names if getattr(self, name)]
        if others or not can.differentiable:
            raise BackendError(
                "a stored fit stands in for its device and runs nothing, so it does not go with "
                + (others[0] if others else f"backend {label!r}")
            )


def default_shots(surrogate: bool) -> int:
    return SURROGATE_SHOTS if surrogate else DEFAULT_SHOTS


_VARIABLE = ("shots", "pack", "mitigate", "surrogate", "gradients")
_KINDS: dict[str, tuple[Any, str]] = {
    "noise": (Noise, "a Noise"),
    "pack": (bool | int, "true or false"),
    "surrogate": (bool | int, "true or false"),
    "journal": (str | PathLike, "a file's path"),
    "machine": (str, "a name"),
}


def _optional(name: str, value: object, *bounds: int) -> int | None:
    return None if value is None else whole_number(name, value, *bounds)


def _layout(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    if isinstance(given, str):
        words = given.strip("[] ").replace(",", " ").split()
        given = [int(word) if word.isdecimal() else word for word in words]
    if not isinstance(given, Iterable):
        raise BackendError(f"layout must be a list of the device's qubits, got {given!r}")
    qubits = tuple(whole_number("a qubit of the layout", qubit, 0) for qubit in given)
    if not 0 < len(qubits) == len(set(qubits)):
        raise BackendError(f"layout must hold distinct qubits, got {list(qubits)}")
    return qubits


def _mitigations(names: str | Iterable[str] | None) -> tuple[str, ...]:
    chosen = {n.strip() for n in (names.split(",") if isinstance(names, str) else names or ())}
    if unknown := chosen - set(MITIGATIONS):
        raise BackendError(f"unknown mitigation {min(unknown)!r}; choose from readout, zne")
    return tuple(name for name in MITIGATIONS if name in chosen)
