"""The backend under test, and how its outputs are held to the expected ones."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._errors import BackendError, QSpeechError
from .._ir.angles import Input
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.measurement import Measurement
from .._ir.stages import Encoding, Variational
from .._plugins.backend import Backend
from .._runtime.runner import Runner
from ._reference import reference

SIGMAS = 5.5
SHOTS, PAID_SHOTS = 8192, 1024
DEFAULT_TOLERANCE = 0.25


class NotApplicableError(QSpeechError):
    """The backend does not claim the capability that a check is about."""


class Subject:
    """The backend under test.

    Attributes:
        plain: The backend with the user's options. If it is remote, every check shares its budget.
        tolerance: How far a real device may be from its twin, besides the error of its shots.
        shots: What a check takes for each evaluation, unless it needs fewer.
    """

    def __init__(self, factory: Callable[..., Backend], tolerance: float | None) -> None:
        self.factory, self.plain = factory, factory()
        self.can, self.remote = self.plain.capabilities, self.plain.remote
        if tolerance is not None and not 0 <= tolerance < 1:
            raise BackendError(f"tolerance must be from 0 to below 1, got {tolerance!r}")
        self.tolerance = (DEFAULT_TOLERANCE * self.remote) if tolerance is None else tolerance
        chosen = self.plain.shots if self.plain.options.chose_shots else None
        self.shots = chosen or (PAID_SHOTS if self.remote else SHOTS)

    def make(self, **options: Any) -> Backend:
        for option in ("noise", "shots", "qpu"):
            if option in options and not getattr(self.can, option):
                raise NotApplicableError(f"no {option}")
        if "noise" in options and self.plain.qpu:
            raise NotApplicableError("the device brings its own noise")
        if self.remote or not self.can.exact:
            options.setdefault("shots", self.shots)
        if not self.remote:
            return self.factory(**options)
        if options.keys() - {"shots", "mitigate"}:
            raise NotApplicableError("the device is remote")
        return self.plain.varied(**options)

    def require(self, holds: object, message: str) -> None:
        if not holds and not self.plain.rehearsing:
            raise AssertionError(message)

    def compare(self, what: str, found: Tensor, expected: Tensor, bound: Tensor | float) -> None:
        self.require(
            found.shape == expected.shape, f"{what}: shape {found.shape}, not {expected.shape}"
        )
        error = (found - expected).abs()
        largest = error.max() if error.numel() else 0
        self.require((error <= bound).all(), f"{what}: off by up to {largest:.3g}")

    def bound(self, expected: Tensor, circuit: Circuit, shots: int | None) -> Tensor:
        """How far a right backend's outputs may be from these."""
        if shots is None:
            return torch.full_like(expected, 1e-5 + self.tolerance)
        probabilities = circuit.measurement.strings is None
        variance = expected * (1 - expected) if probabilities else 1 - expected**2
        # Bernstein's inequality. The second term covers outcomes too rare for a normal curve.
        spread = SIGMAS * (variance.clamp(min=0) / shots).sqrt() + SIGMAS**2 / shots
        return spread + self.tolerance

    def expect_of(
        self, backend: Backend, what: str, circuit: Circuit, shape: tuple[int, ...] = (3,)
    ) -> None:
        x, w = arguments(circuit, shape)
        found, expected = Runner.of(circuit, backend)(x, w), reference(circuit, x, w, backend)
        self.compare(what, found, expected, self.bound(expected, circuit, backend.shots))

    def expect(self, what: str, circuit: Circuit, **options: Any) -> None:
        self.expect_of(self.make(**options), what, circuit)


def arguments(circuit: Circuit, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(len(circuit.gates))
    sizes = (*shape, circuit.n_inputs), (*shape[:-1], circuit.n_weights)
    x, w = (torch.randn(size, generator=generator, dtype=torch.float64) for size in sizes)
    return x, w


def encoded(n_qubits: int, gates: list[Gate], measurement: Measurement | None = None) -> Circuit:
    turns = [Gate("ry", [qubit], Input(qubit)) for qubit in range(n_qubits)]
    return Circuit(n_qubits, [Encoding(turns), Variational(gates)], measurement)
