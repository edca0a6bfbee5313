"""Checks that any backend must pass: `qspeech backends --check NAME`, or subclass `BackendTests`.

Expected values come from a plain density-matrix calculation here, and statistical bounds from
the variance: a right backend fails a comparison about once in ten million.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from .._errors import BackendError, QSpeechError
from .._ir.angles import Input, Weight
from .._ir.circuit import Circuit
from .._ir.gate_table import BASIC_GATES, GATES
from .._ir.gates import Amplitudes, Gate
from .._ir.measurement import Measurement
from .._ir.noise import Noise
from .._ir.stages import Encoding, Variational
from .._plugins.backend import Backend, get_backend
from .._runtime.runner import run
from ._reference import reference

_SIGMAS = 5.5
_SHOTS = 8192


class _NotApplicableError(QSpeechError):
    """The backend does not claim the capability that a check is about."""


class Subject:
    """The backend under test."""

    def __init__(self, factory: Callable[..., Backend]) -> None:
        self.factory = factory
        self.plain = factory()
        if self.plain.remote:
            raise BackendError("the conformance kit does not spend shots on a remote device")
        self.can = self.plain.capabilities

    def make(self, **options: Any) -> Backend:
        for option in ("noise", "shots"):
            if option in options and not (getattr(self.can, option)):
                raise _NotApplicableError(f"no {option}")
        if "noise" in options and self.plain.qpu:
            raise _NotApplicableError("the device brings its own noise")
        if not self.can.exact:
            options.setdefault("shots", _SHOTS)
        return self.factory(**options)

    def expect(
        self, what: str, circuit: Circuit, shape: tuple[int, ...] = (3,), **options: Any
    ) -> None:
        backend = self.make(**options)
        x, w = _arguments(circuit, shape)
        found, expected = run(circuit, x, w, backend), reference(circuit, x, w, backend)
        _compare(what, found, expected, _bound(expected, circuit, backend.shots))


def _arguments(circuit: Circuit, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(len(circuit.gates))
    sizes = (*shape, circuit.n_inputs), (*shape[:-1], circuit.n_weights)
    x, w = (torch.randn(size, generator=generator, dtype=torch.float64) for size in sizes)
    return x, w


def _bound(expected: Tensor, circuit: Circuit, shots: int | None) -> Tensor:
    if shots is None:
        return torch.full_like(expected, 1e-5)
    probabilities = circuit.measurement.strings is None
    variance = expected * (1 - expected) if probabilities else 1 - expected**2
    # Bernstein's inequality: the second term covers outcomes too rare for a normal approximation.
    return _SIGMAS * (variance.clamp(min=0) / shots).sqrt() + _SIGMAS**2 / shots


def _compare(what: str, found: Tensor, expected: Tensor, bound: Tensor | float) -> None:
    _require(found.shape == expected.shape, f"{what}: shape {found.shape}, not {expected.shape}")
    error = (found - expected).abs()
    if not (error <= bound).all():
        raise AssertionError(f"{what}: off by up to {error.max():.3g}")


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _encoded(n_qubits: int, gates: list[Gate], measurement: Measurement | None = None) -> Circuit:
    turns = [Gate("ry", [qubit], Input(qubit)) for qubit in range(n_qubits)]
    return Circuit(n_qubits, [Encoding(turns), Variational(gates)], measurement)


_ENTANGLED = _encoded(
    2,
    [Gate("cx", [0, 1]), Gate("rx", [1], Weight(0)), Gate("crz", [1, 0], Weight(1))],
    Measurement(["Z0", "Z1", "Z0 Z1", "X0", "X0 Y1"]),
)


def gates(subject: Subject) -> None:
    names = ["X0 Y1", "Z0 X1", "Y0 Z1", "X0", "Y0", "Z0", "X1", "Y1", "Z1"]
    for name, spec in (GATES if subject.can.any_gate else BASIC_GATES).items():
        n_qubits = max(2, spec.n_qubits)
        tilt = [Gate("rz", [qubit], 0.7 - 1.8 * qubit) for qubit in range(n_qubits)]
        angles = [Weight(place) + 1 for place in range(spec.n_angles)]
        gate = Gate(name, range(n_qubits)[::-1][: spec.n_qubits], angles)
        subject.expect(f"gate {name}", _encoded(n_qubits, [*tilt, gate], Measurement(names)))


def states(subject: Subject) -> None:
    if not subject.plain.gives_states:
        raise _NotApplicableError("no states")
    gates = [Amplitudes([2, 0], map(Input, range(4))), Gate("x", [1]), Gate("s", [0])]
    circuit = Circuit(3, [Encoding(gates)], Measurement.state())
    x, w = torch.tensor([[1.0, -2, 2, 4]]).double(), torch.empty(0)
    found = torch.view_as_complex(run(circuit, x, w, subject.plain).view(8, 2))
    expected = torch.tensor([0, 0, 1, 2, 0, 0, -2j, 4j], dtype=found.dtype) / 5
    _compare("loaded state", found, expected * torch.vdot(expected, found).sgn(), 1e-5)


def qubit_order(subject: Subject) -> None:
    for measurement in (
        Measurement.probabilities(),
        Measurement(["Z2", "Z0", "Z0 Z1"]),
        Measurement.probabilities([2, 0]),
    ):
        flipped = Circuit(3, [Encoding([Gate("x", [0]), Gate("ry", [2], Input(0))])], measurement)
        subject.expect(repr(measurement), flipped)


def many_parameters(subject: Subject) -> None:
    stages = [
        stage
        for k in range(13)
        for stage in (
            Encoding([Gate("ry", [k % 2], 0.5 * Input(k) + 0.1)]),
            Variational([Gate("rx", [k % 2], Weight(12 - k))]),
        )
    ]
    subject.expect("13 inputs and 13 weights", Circuit(2, stages))


def noise(subject: Subject) -> None:
    for kind in ("depolarizing_1q", "depolarizing_2q", "amplitude_damping", "phase_damping"):
        subject.expect(kind, _ENTANGLED, noise=Noise(**{kind: 0.3}))  # type: ignore[arg-type]


def readout(subject: Subject) -> None:
    for circuit in (_ENTANGLED, _ENTANGLED.measuring(Measurement.probabilities())):
        subject.expect("asymmetric readout", circuit, noise=Noise(readout=(0.05, 0.25)))


def shot_statistics(subject: Subject) -> None:
    subject.expect("sampled values", _ENTANGLED, shots=_SHOTS)
    rows, shots = 400, 64
    backend = subject.make(shots=shots)
    bell = _encoded(2, [Gate("cx", [0, 1])], Measurement(["Z0", "Z1", "Z0 Z1"]))
    x, w = torch.tensor([torch.pi / 2, 0]).double().expand(rows, 2), torch.empty(0)
    first, second = run(bell, x, w, backend), run(bell, x, w, backend)
    expected = reference(bell, x[:1], w, backend)[0]
    _compare("whole counts", first * shots / 2, (first * shots / 2).round(), 1e-3)
    _compare("mean", first.mean(0), expected, _bound(expected, bell, rows * shots))
    scaled = (torch.stack([first, second]) - expected)[..., 0] / (
        (1 - expected[0] ** 2) / shots
    ).sqrt()
    _require(
        abs(scaled[0].var() - 1) < _SIGMAS * (2 / rows) ** 0.5,
        f"equal rows vary {scaled[0].var():.2f} times as much as independent samples would",
    )
    _require(abs(scaled.prod(0).mean()) < _SIGMAS / rows**0.5, "two calls share their samples")
    # In a Bell state the two qubits agree shot by shot, which separate sampling would miss.
    together = torch.corrcoef(first[:, :2].T)[0, 1]
    _require(abs(together - expected[2]) < 0.25, "outputs are not sampled from one joint outcome")


def seeds(subject: Subject) -> None:
    x, w = _arguments(_ENTANGLED, (4,))
    backends = [subject.make(shots=256, seed=seed) for seed in (1, 1, 2)]
    a, b, c = (torch.stack([run(_ENTANGLED, x, w, each) for _ in range(2)]) for each in backends)
    _require(torch.equal(a, b), "one seed gave two sequences")
    _require(not torch.equal(a, c), "two seeds gave one sequence")
    _require(not torch.equal(a[0], a[1]), "a seeded backend repeats its samples on every call")


def gradients(subject: Subject) -> None:
    shared = Variational([Gate("cry", [0, 1], -0.8 * Weight(0)), Gate("rx", [0], Weight(0) + 0.3)])
    again = Encoding([Gate("h", [0]), Gate("crx", [0, 1], 0.9 * Input(0))])
    first = Encoding([Gate("ry", [0], Input(0)), Gate("ry", [1], 0.5 * Input(1) + 1)])
    circuit, backend = Circuit(2, [first, shared, again], Measurement(["X0 Z1"])), subject.make()
    x, w = (tensor.requires_grad_() for tensor in _arguments(circuit, (1,)))
    found, expected = (
        torch.cat(
            [g.flatten() for g in torch.autograd.grad(f(circuit, x, w, backend).sum(), (x, w))]
        )
        for f in (run, reference)
    )
    # A slope adds up shifted evaluations whose squared coefficients sum to less than 1.
    bound = 1e-5 if backend.shots is None else _SIGMAS / backend.shots**0.5
    _compare("gradients", found, expected, bound)


def batch_edges(subject: Subject) -> None:
    for shape in ((1,), (2,), (7,), (0,), (1, 1), (3, 2)):
        subject.expect(f"batch {shape}", _ENTANGLED, shape)
    subject.expect("no parameters", Circuit(2, [Variational([Gate("h", [0])])]))


CHECKS = (
    gates,
    states,
    qubit_order,
    many_parameters,
    noise,
    readout,
    shot_statistics,
    seeds,
    gradients,
    batch_edges,
)


@dataclass(frozen=True)
class CheckResult:
    """A check's name, its outcome ("passed", "failed" or "skipped"), and the reason."""

    name: str
    outcome: str
    reason: str = ""


def check_backend(name: str, **options: Any) -> Iterator[CheckResult]:
    """Run every check on `get_backend(name, **options)`."""
    subject = _subject(name, options)
    for check in CHECKS:
        try:
            check(subject)
        except _NotApplicableError as reason:
            yield CheckResult(check.__name__, "skipped", str(reason))
        except Exception as error:
            yield CheckResult(check.__name__, "failed", f"{type(error).__name__}: {error}")
        else:
            yield CheckResult(check.__name__, "passed")


def _subject(name: str, options: dict[str, Any]) -> Subject:
    return Subject(lambda **more: get_backend(name, **options | more))


class BackendTests:
    """A pytest base class. Subclass it as `class TestMine(BackendTests): backend = "mine"`."""

    backend: ClassVar[str]
    options: ClassVar[dict[str, Any]] = {}

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "check" in metafunc.fixturenames:
            metafunc.parametrize("check", CHECKS, ids=lambda check: check.__name__)

    def test_conformance(self, check: Callable[[Subject], None]) -> None:
        import pytest

        try:
            check(_subject(self.backend, self.options))
        except _NotApplicableError as reason:
            pytest.skip(str(reason))
