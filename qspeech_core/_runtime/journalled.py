"""Each call as part of a journalled experiment, at that experiment's layout and calibration."""

import hashlib
import json
from functools import lru_cache

import numpy as np
from torch import Tensor

from .._ir.circuit import Circuit
from .._lowering.placement import Placed, route_to_json
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._plugins.program_backend import ProgramBackend
from .._remote.attempt import Call, Request
from .._remote.usage import Usage
from .format_1 import FORMAT_1, Format1Found, as_then
from .placing import Placement, Seats, compile_placed, place

_LARGEST_TOLERANCE = 1e-3


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class Journalled(Executable):
    """Compiles the circuit once for each placement: its route, and the errors to correct for."""

    def __init__(self, backend: Backend, circuit: Circuit, seats: Seats) -> None:
        self.backend, self.circuit, self.seats = backend, circuit, seats
        self.name = _digest(backend.identity, circuit.to_json(), seats and list(seats))
        # A rerun's angles may differ by a tenth of the error that the shots bring anyway.
        shots = backend.shots
        self.tolerance = 0.0 if shots is None else min(_LARGEST_TOLERANCE, 0.1 / shots**0.5)
        self._compiled = lru_cache(maxsize=4)(self._compile)
        self._latest: Executable | None = None

    def _placement(self, calibration: str | None = None) -> str:
        backend, device = self.backend, self.backend.device
        if calibration == FORMAT_1:
            device = as_then(device)
        elif device is not None and calibration not in (None, device.snapshot()):
            earlier = device.restored(str(calibration))
            device = earlier.confined(*device.region) if device.region else earlier
        placed, sent = place(backend, self.circuit, self.seats, device)
        is_routed = placed.device is not None and isinstance(backend, ProgramBackend)
        route = route_to_json(placed.device, sent) if placed.device and is_routed else None
        readout = [(qubit, float(up), float(down)) for qubit, (up, down) in placed.errors.items()]
        return json.dumps({"route": route, "readout": readout, "patches": placed.n_patches})

    def _compile(self, placement: str) -> Executable:
        placed, device = json.loads(placement), self.backend.device
        errors = {qubit: (up, down) for qubit, up, down in placed["readout"]}
        if device is not None and placed["route"] is not None:
            device = Placed(device, placed["route"])
        pinned = Placement(device, errors, placed["patches"])
        return compile_placed(self.backend, self.circuit, self.seats, pinned)

    def _pinned(self, call: Call) -> Executable:
        device = self.backend.device
        calibration = call.pinned("calibration", lambda: device.snapshot() if device else "")
        self._latest = self._compiled(call.pinned(self.name, lambda: self._placement(calibration)))
        return self._latest

    def _any(self) -> Executable:
        """For counting and explaining, which no layout changes."""
        self._latest = self._latest or self._compiled(self._placement())
        return self._latest

    @property
    def noise_gain(self) -> float:  # type: ignore[override]
        return self._any().noise_gain

    def usage(self, groups: int, rows: int) -> Usage:
        return self._any().usage(groups, rows)

    def explain(self, groups: int, rows: int) -> str:
        return self._any().explain(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if self.backend.rehearsing or not inputs.shape[0] * inputs.shape[1]:
            return self._any().forward(inputs, weights)
        values = np.concatenate(
            [t.numpy(force=True).ravel() for t in (inputs, weights)], dtype=float
        )
        name = _digest(self.name, list(inputs.shape))
        request = Request(name, np.nan_to_num(values, posinf=0, neginf=0), self.tolerance)
        with self.backend.experiments.journalled(request) as call:
            try:
                return self._pinned(call).forward(inputs, weights)
            except Format1Found:
                call.repin("calibration", FORMAT_1)
                return self._pinned(call).forward(inputs, weights)
