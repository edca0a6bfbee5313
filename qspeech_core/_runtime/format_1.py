"""Finding the jobs and results in a journal of format 1.

Its keys are digests of Python's `repr` of a request. The text is written out here as it then was,
so that no change to a `__repr__` can lose a job that has been paid for.
"""

import hashlib
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from .._errors import QSpeechError
from .._ir.angles import Angle, Parameter
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.noise import Noise
from .._lowering.device import Device
from .._plugins.backend import Backend
from .._plugins.executable import Executable, RemoteExecutable
from .._remote.jobs import UNKNOWN_DATE, Job
from .._remote.journal import Journal, now
from .._remote.service import persistently

_NOISES = ("depolarizing_1q", "depolarizing_2q", "amplitude_damping", "phase_damping", "readout")
FORMAT_1 = "format 1"
"""What an experiment pins as its calibration if it goes on from a journal of format 1."""


class Format1Found(QSpeechError):
    """An experiment's first job is in format 1, so the rest must be routed as that one was."""


def as_then(device: Device | None) -> Device | None:
    """The device, routing as it did when format 1 was written."""
    return getattr(device, "as_in_format_1", lambda: device)()


def _angle(angle: Angle) -> str:
    if not isinstance(angle, Parameter):
        return repr(angle)
    scale = "" if angle.scale == 1 else f"{angle.scale!r} * "
    offset = f" + {angle.offset!r}" if angle.offset else ""
    return f"{scale}{type(angle).__name__}({angle.index}){offset}"


def _gate(gate: Gate) -> str:
    angle = "" if gate.angle is None else f", {_angle(gate.angle)}"
    return f"Gate({gate.name!r}, {list(gate.qubits)}{angle})"


def _circuit(circuit: Circuit) -> str:
    stages = (f"{type(s).__name__}([{', '.join(map(_gate, s.gates))}])" for s in circuit.stages)
    names = circuit.measurement.observables
    measurement = "Measurement.probabilities()" if names is None else f"Measurement({names})"
    return f"Circuit({circuit.n_qubits}, [{', '.join(stages)}], {measurement})"


def _noise(noise: Noise) -> str:
    values = ((name, getattr(noise, name)) for name in _NOISES)
    return f"Noise({', '.join(f'{name}={value!r}' for name, value in values if np.any(value))})"


def _backend(backend: Backend) -> str:
    options = {
        "qpu": backend.qpu and repr(backend.qpu),
        "noise": backend.noise and _noise(backend.noise),
        "shots": backend.shots,
        "seed": None if backend.seed is None else str(backend.seed),
        "mitigate": backend.mitigate,
        "surrogate": backend.surrogate,
    }
    shown = "".join(f", {name}={value}" for name, value in options.items() if value)
    return f"get_backend({backend.label!r}{shown})"


def _digest(text: str, *parts: bytes) -> str:
    return hashlib.sha256(b"\0".join([text.encode(), *parts])).hexdigest()[:32]


def _bytes(tensor: Tensor) -> bytes:
    return tensor.numpy(force=True).tobytes()


def _entries(journal: Journal, digest: str) -> list[dict[str, bytes]]:
    """What was stored for each repeat of a request, in order, with its key."""
    found: dict[str, dict[str, bytes]] = {}
    query = "SELECT key, field, value FROM journal_v1 WHERE key BETWEEN ? AND ?"
    # "." follows "-" in ASCII, so these are the keys that start with the digest and a dash.
    for key, field, value in journal.execute(query, f"{digest}-", f"{digest}."):
        found.setdefault(key, {"key": key.encode()})[field] = value
    return [found[key] for key in sorted(found, key=lambda key: int(key.partition("-")[2]))]


def may_hold_format_1(backend: Backend) -> bool:
    journal = backend.journal
    if journal is None or backend.layout or backend.pack or not journal.path.exists():
        return False
    return bool(journal.execute("SELECT 1 FROM journal_v1 LIMIT 1"))


class Format1Jobs:
    """Hands each entry to the first job that asks for it, and to no other."""

    def __init__(
        self, backend: Backend, circuit: Circuit, noise_scale: int, executable: Executable
    ) -> None:
        self.backend, self.executable = backend, executable
        self.circuit, self.noise_scale = circuit, noise_scale

    @cached_property
    def exist(self) -> bool:
        """Whether the journal has entries of that format, and this backend could have made them."""
        return may_hold_format_1(self.backend)

    @cached_property
    def _request(self) -> str:
        backend = self.backend
        names = f"{backend.label!r}, {backend.target!r}, {backend.qpu!r}"
        what = f"({names}, {_noise(backend.noise)}, {backend.shots})"
        return f"({what}, {backend.seed}, {_circuit(self.circuit)}, {self.noise_scale})"

    def entries(self, inputs: Tensor, weights: Tensor, place: int) -> list[dict[str, bytes]]:
        """What is stored for these rows as a call's job number `place`."""
        if self.backend.journal is None or not self.exist:
            return []
        shape = repr((place, tuple(inputs.shape))).encode()
        digest = _digest(self._request, shape, _bytes(inputs), _bytes(weights))
        return _entries(self.backend.journal, digest)

    def adopt(self, job: Job, place: int) -> None:
        journal = self.backend.experiments.call.journal
        for entry in self.entries(job.inputs, job.weights, place):
            # The same call may take it again, in case it crashed before storing the job.
            call = str(self.backend.experiments.call.id).encode()
            if entry.get("taken", call) == call and self._is_this_machines(entry):
                self._check_routing(journal)
                job.tag, job.id = (entry.get(name, b"").decode() or None for name in ("tag", "job"))
                job.result = entry.get("result")
                job.date = UNKNOWN_DATE if job.result else now()
                journal.execute(
                    "REPLACE INTO journal_v1 VALUES (?, 'taken', ?)", entry["key"].decode(), call
                )
                return

    def _check_routing(self, journal: Journal) -> None:
        call = self.backend.experiments.call
        has_jobs = journal.execute(
            "SELECT 1 FROM jobs_v2 JOIN calls_v2 ON call = calls_v2.id WHERE experiment = ?",
            call.experiment,
        )
        if not has_jobs and call.pinned("calibration", lambda: "") != FORMAT_1:
            raise Format1Found

    def _is_this_machines(self, entry: dict[str, bytes]) -> bool:
        """Format 1 could not tell two machines of one kind apart. Their service can."""
        if self.backend.own_identity is not None:
            return True
        service, tag = self.executable, entry.get("tag", b"").decode()
        if not (tag and isinstance(service, RemoteExecutable)):
            return False
        return bool(persistently(service, "finding a job", lambda: service.find(tag)))


def first_correction(
    backend: Backend, circuit: Circuit, inputs: Tensor, weights: Tensor
) -> Tensor | None:
    """The readout correction that these rows got, if their results come from format 1.

    Any other would hand the next layer other inputs, and its jobs would not be found.
    """
    journal = backend.journal
    has_rows = inputs.shape[0] * inputs.shape[1] > 0
    if journal is None or backend.rehearsing or not has_rows:
        return None
    query = "SELECT 1 FROM jobs_v2 WHERE call = ? AND date = ?"
    if not journal.execute(query, backend.experiments.call.id, UNKNOWN_DATE):
        return None
    text = f"({_backend(backend)}, {_circuit(circuit)})"
    entries = _entries(journal, _digest(text, _bytes(inputs), _bytes(weights)))
    return torch.tensor(np.frombuffer(entries[0]["correction"])) if entries else None
