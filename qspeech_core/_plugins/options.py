"""The options that mean the same on every backend, and what a backend can honour."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict

from .._errors import BackendError
from .._ir.noise import Noise
from .._numbers import whole_number

MAX_SHOTS = 10_000_000
MITIGATIONS = ("readout", "zne")
DEFAULT_SHOTS = 4096
"""Shots per evaluation on a backend that can only sample."""
SURROGATE_SHOTS = 32768
"""The same for a surrogate, whose few evaluations pass their error on to every row."""


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do. It refuses any option that it cannot honour.

    Attributes:
        any_gate: It takes every gate. Otherwise the core gives it only the basic ones.
        states: It can start from given amplitudes, and give the final state.
    """

    exact: bool = True
    shots: bool = False
    noise: bool = False
    qpu: bool = False
    differentiable: bool = False
    any_gate: bool = False
    states: bool = False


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
        journal: A file in which to keep jobs and results. A rerun replays them.
        machine: Your name for a device that cannot say which it is, such as a Cirq sampler. Without
            one, no other backend object can collect this one's jobs.
        job_rows: The most rows in one job.
    """

    noise: Noise | None
    shots: int | None
    seed: int | None
    qpu: str | None
    mitigate: str | Iterable[str] | None
    surrogate: bool
    budget: int | None
    journal: str | Path | None
    machine: str | None
    job_rows: int | None


@dataclass(frozen=True)
class CheckedOptions:
    """`BackendOptions`, checked and with the defaults filled in."""

    noise: Noise
    shots: int | None
    seed: int | None
    qpu: str | None
    mitigate: tuple[str, ...]
    surrogate: bool
    budget: int | None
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
            shots = SURROGATE_SHOTS if surrogate else DEFAULT_SHOTS
        return cls(
            noise=options.get("noise") or Noise(),
            shots=_optional("shots", shots, 1, MAX_SHOTS),
            seed=_optional("seed", options.get("seed"), 0),
            qpu=options.get("qpu"),
            mitigate=_mitigations(options.get("mitigate")),
            surrogate=surrogate,
            budget=_optional("budget", options.get("budget"), 0),
            journal=options.get("journal"),
            machine=options.get("machine"),
            job_rows=_optional("job_rows", options.get("job_rows"), 1),
        )

    def check_honoured(self, label: str, can: Capabilities, remote: bool) -> None:
        for option in ("shots", "noise", "qpu"):
            if getattr(self, option) and not getattr(can, option):
                raise BackendError(f"backend {label!r} cannot honour {option}= here")
        if self.qpu and self.noise:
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


_KINDS: dict[str, tuple[Any, str]] = {
    "noise": (Noise, "a Noise"),
    "qpu": (str, "a device's name"),
    "journal": (str | PathLike, "a file's path"),
    "machine": (str, "a name"),
}


def _optional(name: str, value: object, *bounds: int) -> int | None:
    return None if value is None else whole_number(name, value, *bounds)


def _mitigations(names: str | Iterable[str] | None) -> tuple[str, ...]:
    chosen = {n.strip() for n in (names.split(",") if isinstance(names, str) else names or ())}
    if unknown := chosen - set(MITIGATIONS):
        raise BackendError(f"unknown mitigation {min(unknown)!r}; choose from readout, zne")
    return tuple(name for name in MITIGATIONS if name in chosen)
