"""Checks of what any backend computes: gates, order, noise, shots, gradients and batches."""

from itertools import pairwise

import torch

from .._errors import BackendError
from .._ir.angles import Input, Weight
from .._ir.circuit import Circuit
from .._ir.gate_table import BASIC_GATES, GATES
from .._ir.gates import Amplitudes, Gate
from .._ir.measurement import Measurement
from .._ir.noise import Noise
from .._ir.stages import Encoding, Variational
from .._runtime.runner import run
from ._reference import reference
from ._subject import SIGMAS, NotApplicableError, Subject, arguments, encoded

_MANY_ROWS, _MANY_PAID_ROWS = 2503, 311
"""Primes, so that any size of chunk leaves a shorter last one."""

ENTANGLED = encoded(
    2,
    [Gate("cx", [0, 1]), Gate("rx", [1], Weight(0)), Gate("crz", [1, 0], Weight(1))],
    Measurement(["Z0", "Z1", "Z0 Z1", "X0", "X0 Y1"]),
)


def showing(name: str) -> Circuit:
    """A circuit whose outputs change with any fault in this gate."""
    names = ["X0 Y1", "Z0 X1", "Y0 Z1", "X0", "Y0", "Z0", "X1", "Y1", "Z1"]
    spec = GATES[name]
    n_qubits = max(2, spec.n_qubits)
    tilt = [Gate("rz", [qubit], 0.7 - 1.8 * qubit) for qubit in range(n_qubits)]
    angles = [Weight(place) + 1 for place in range(spec.n_angles)]
    gate = Gate(name, range(n_qubits)[::-1][: spec.n_qubits], angles)
    return encoded(n_qubits, [*tilt, gate], Measurement(names))


def gates(subject: Subject) -> None:
    backend = subject.make()
    for name in GATES if subject.can.any_gate else BASIC_GATES:
        subject.expect_of(backend, f"gate {name}", showing(name))


def states(subject: Subject) -> None:
    if not subject.plain.gives_states:
        raise NotApplicableError("no states")
    gates = [Amplitudes([2, 0], map(Input, range(4))), Gate("x", [1]), Gate("s", [0])]
    circuit = Circuit(3, [Encoding(gates)], Measurement.state())
    x, w = torch.tensor([[1.0, -2, 2, 4]]).double(), torch.empty(0)
    found = torch.view_as_complex(run(circuit, x, w, subject.plain).view(8, 2))
    expected = torch.tensor([0, 0, 1, 2, 0, 0, -2j, 4j], dtype=found.dtype) / 5
    subject.compare("loaded state", found, expected * torch.vdot(expected, found).sgn(), 1e-5)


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
        subject.expect(kind, ENTANGLED, noise=Noise(**{kind: 0.3}))  # type: ignore[arg-type]


def readout(subject: Subject) -> None:
    for circuit in (ENTANGLED, ENTANGLED.measuring(Measurement.probabilities())):
        subject.expect("asymmetric readout", circuit, noise=Noise(readout=(0.05, 0.25)))


def shot_statistics(subject: Subject) -> None:
    subject.expect("sampled values", ENTANGLED, shots=subject.shots)
    rows, shots = 400, 64
    backend = subject.make(shots=shots)
    bell = encoded(2, [Gate("cx", [0, 1])], Measurement(["Z0", "Z1", "Z0 Z1"]))
    x, w = torch.tensor([torch.pi / 2, 0]).double().expand(rows, 2), torch.empty(0)
    first, second = run(bell, x, w, backend), run(bell, x, w, backend)
    expected = reference(bell, x[:1], w, backend)[0]
    subject.compare("whole counts", first * shots / 2, (first * shots / 2).round(), 1e-3)
    subject.compare("mean", first.mean(0), expected, subject.bound(expected, bell, rows * shots))
    # About the mean that was found, since a real device's is not quite its twin's.
    both = torch.stack([first, second])[..., 0]
    scaled = (both - both.mean()) / ((1 - both.mean() ** 2) / shots).sqrt()
    subject.require(
        abs(scaled[0].var() - 1) < SIGMAS * (2 / rows) ** 0.5,
        f"equal rows vary {scaled[0].var():.2f} times as much as independent samples would",
    )
    subject.require(
        abs(scaled.prod(0).mean()) < SIGMAS / rows**0.5, "two calls share their samples"
    )
    # In a Bell state the two qubits agree shot by shot, which separate sampling would miss.
    together = torch.corrcoef(first[:, :2].T)[0, 1]
    subject.require(
        abs(together - expected[2]) < 0.25 + subject.tolerance,
        "outputs are not sampled from one joint outcome",
    )


def seeds(subject: Subject) -> None:
    if not subject.can.seeds:
        raise NotApplicableError("no seeds")
    x, w = arguments(ENTANGLED, (4,))
    backends = [subject.make(shots=256, seed=seed) for seed in (1, 1, 2)]
    a, b, c = (torch.stack([run(ENTANGLED, x, w, each) for _ in range(2)]) for each in backends)
    subject.require(torch.equal(a, b), "one seed gave two sequences")
    subject.require(not torch.equal(a, c), "two seeds gave one sequence")
    subject.require(
        not torch.equal(a[0], a[1]), "a seeded backend repeats its samples on every call"
    )


def gradients(subject: Subject) -> None:
    shared = Variational([Gate("cry", [0, 1], -0.8 * Weight(0)), Gate("rx", [0], Weight(0) + 0.3)])
    again = Encoding([Gate("h", [0]), Gate("crx", [0, 1], 0.9 * Input(0))])
    first = Encoding([Gate("ry", [0], Input(0)), Gate("ry", [1], 0.5 * Input(1) + 1)])
    circuit, backend = Circuit(2, [first, shared, again], Measurement(["X0 Z1"])), subject.make()
    x, w = (tensor.requires_grad_() for tensor in arguments(circuit, (1,)))
    found, expected = (
        torch.cat(
            [g.flatten() for g in torch.autograd.grad(f(circuit, x, w, backend).sum(), (x, w))]
        )
        for f in (run, reference)
    )
    # A slope adds up shifted evaluations whose squared coefficients sum to less than 1.
    bound = 1e-5 if backend.shots is None else SIGMAS / backend.shots**0.5
    subject.compare("gradients", found, expected, bound + subject.tolerance)


def batch_edges(subject: Subject) -> None:
    backend = subject.make()
    for shape in ((1,), (2,), (7,), (0,), (1, 1), (3, 2)):
        subject.expect_of(backend, f"batch {shape}", ENTANGLED, shape)
    subject.expect_of(backend, "no parameters", Circuit(2, [Variational([Gate("h", [0])])]))


def many_rows(subject: Subject) -> None:
    """Each row spells a random outcome, so a row that is out of its place shows."""
    circuit, rows = encoded(3, []), _MANY_PAID_ROWS if subject.remote else _MANY_ROWS
    is_exact = subject.can.exact and not subject.remote
    backend = subject.make() if is_exact else subject.make(shots=64)
    patterns = torch.pi * torch.cartesian_prod(*[torch.arange(2.0).double()] * 3)
    chosen = torch.randint(8, (rows,), generator=torch.Generator().manual_seed(0))
    expected = reference(circuit, patterns, w := torch.empty(0), backend)[chosen]
    found = run(circuit, patterns[chosen], w, backend)
    subject.compare(
        f"{rows:,} rows", found, expected, subject.bound(expected, circuit, backend.shots)
    )


def many_qubits(subject: Subject) -> None:
    backend = subject.make()
    for n_qubits in (5, 6, 9):
        line = [Gate("cx", pair) for pair in pairwise(range(n_qubits)[::-1])]
        turns = [Gate("rx", [qubit], 0.3 * Weight(qubit)) for qubit in range(n_qubits)]
        names = [*(f"Z{qubit}" for qubit in range(n_qubits)), f"Z0 Z{n_qubits - 1}"]
        circuit = encoded(n_qubits, [line[0], *line[2::2], *turns, *line[1:2]], Measurement(names))
        try:
            with backend.dry_run():
                run(circuit, *arguments(circuit, (2,)), backend)
        except BackendError as refusal:
            if n_qubits == 5:
                raise NotApplicableError(str(refusal)) from None
            return
        subject.expect_of(backend, f"{n_qubits} qubits", circuit, (2,))
