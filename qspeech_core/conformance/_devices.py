"""Checks of devices, of what a backend does with one, and of mitigation and jobs."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import torch

from .._errors import BackendError
from .._ir.angles import Input, Weight
from .._ir.circuit import Circuit
from .._ir.gate_table import BASIC_GATES
from .._ir.gates import Gate
from .._ir.measurement import Measurement
from .._ir.noise import Noise
from .._lowering.device import Device, Standing
from .._lowering.program import lower
from .._plugins.backend import Backend
from .._plugins.executable import RemoteExecutable
from .._remote.jobs import new_tag
from .._remote.service import persistently
from .._runtime.dispatch import Dispatched
from .._runtime.mitigation import RICHARDSON
from .._runtime.runner import run
from ._circuits import showing
from ._reference import of_program, reference
from ._subject import SIGMAS, NotApplicableError, Subject, arguments, encoded
from ._trial_device import TrialDevice


class _Noiseless(Standing):
    def channels(self, gate: object) -> list:
        return []

    def readout(self, qubit: int) -> tuple[float, float]:
        return 0.0, 0.0

    performed = Device.performed


def _tangled(n_qubits: int, seed: int = 0) -> Circuit:
    """It couples every pair, in a random order, so no line, ring or grid runs it without swaps."""
    pairs = np.random.default_rng(seed).permutation(list(combinations(range(n_qubits), 2)))
    gates = []
    for number, pair in enumerate(pairs.tolist()):
        gates += [Gate("cx", pair), Gate("ry", pair[1:], Weight(number))]
    return encoded(n_qubits, gates, Measurement.probabilities())


def routing(subject: Subject) -> None:
    """Without its noise, the routed circuit must do what the circuit does. This takes no shots."""
    if (device := subject.plain.device) is None:
        raise NotApplicableError("no device")
    circuits = {f"gate {name}": showing(name) for name in BASIC_GATES}
    circuits |= {
        f"every pair of {n} qubits, in order {seed}": _tangled(n, seed)
        for n in (3, 4, 5)
        for seed in range(3)
    }
    couplings = device.couplings()
    for what, circuit in circuits.items():
        try:
            routed = lower(circuit, _Noiseless(device))
        except BackendError:
            if circuit.n_qubits == 2:
                raise
            continue
        x, w = arguments(circuit, (2,))
        expected = of_program(lower(circuit), x, w)
        subject.compare(f"routing {what}", of_program(routed, x, w), expected, 1e-5)
        for pair in (gate.qubits for gate in routed.routed if len(gate.qubits) == 2):
            is_coupled = couplings is None or pair in couplings or pair[::-1] in couplings
            subject.require(is_coupled, f"routing {what}: qubits {pair} are not coupled")


def routed_circuits(subject: Subject) -> None:
    """The backend must run its own device's routes, swaps and readout errors as they are."""
    if subject.plain.device is None:
        raise NotApplicableError("no device")
    shots = {} if subject.can.exact or subject.remote else {"shots": 8 * subject.shots}
    backend, turns = subject.make(**shots), [Gate("x", [0]), Gate("x", [2])]
    subject.expect_of(backend, "a circuit that needs swaps", _tangled(3), (2,))
    for flips in ([], turns, [*turns, Gate("x", [1])]):
        # Each qubit is all but certain, so what is left is its own readout error.
        circuit = Circuit.from_gates(3, [Gate("rz", [0], Input(0)), *flips])
        subject.expect_of(backend, "each qubit's readout", circuit, (1,))


_LOPSIDED = encoded(
    3,
    [Gate("s", [0]), Gate("cx", [0, 1]), Gate("rx", [1], Weight(0)), Gate("cx", [2, 0])],
    Measurement(["Z2", "Z0", "Z1", "Z0 Z2", "X1", "Y0 X1"]),
)


def _on_trial_device(subject: Subject, feature: str, **options: object) -> Backend:
    try:
        return subject.make(qpu=TrialDevice(feature), layout=None, **options)
    except BackendError:
        raise NotApplicableError("it takes only its own devices") from None


def other_devices(subject: Subject) -> None:
    if subject.plain.connection is not None:
        raise NotApplicableError("it takes only its own devices")
    for feature in (
        "qubits out of order",
        "its own gates",
        "two-qubit channels",
        "each qubit's readout",
    ):
        backend = _on_trial_device(subject, feature)
        for circuit in (_LOPSIDED, _LOPSIDED.measuring(Measurement.probabilities())):
            subject.expect_of(backend, f"a device with {feature}", circuit)


def readout_mitigation(subject: Subject) -> None:
    backends = []
    if subject.plain.device is not None:
        backends.append(subject.make(mitigate=("readout",)))
    elif subject.can.noise:
        backends.append(subject.make(mitigate="readout", noise=Noise(readout=(0.05, 0.25))))
    if subject.plain.connection is None:
        with suppress(NotApplicableError):
            backends.append(_on_trial_device(subject, "each qubit's readout", mitigate="readout"))
    if not backends:
        raise NotApplicableError("no noise and no device")
    circuit = _LOPSIDED.measuring(Measurement(["Z2", "Z0", "Z1"]))
    x, w = arguments(circuit, (3,))
    for backend in backends:
        program = lower(circuit, backend.device or backend.noise)
        if not any(map(any, program.readout)):
            continue
        expected = of_program(replace(program, readout=((0.0, 0.0),) * program.n_qubits), x, w)
        stretch = max(1 / (1 - up - down) for up, down in program.readout)
        bound = stretch * subject.bound(0 * expected, circuit, backend.shots)
        subject.compare("corrected readout", run(circuit, x, w, backend), expected, bound)


def folding(subject: Subject) -> None:
    """Zero-noise extrapolation needs each fold to reach the device, and to meet its noise."""
    if subject.plain.device is None and not subject.can.noise:
        raise NotApplicableError("no noise and no device")
    noise = {} if subject.plain.device else {"noise": Noise(depolarizing_2q=0.02)}
    backend = subject.make(mitigate=("zne",), **noise)
    # The driven turns keep a transpiler from cancelling the CNOTs.
    chain = [g for k in range(32) for g in (Gate("cx", [0, 1]), Gate("rz", [1], Weight(k)))]
    circuit = encoded(2, chain, Measurement(["Z0", "Z1", "Z0 Z1"]))
    x, w = torch.full((8, 2), torch.pi).double(), arguments(circuit, (1,))[1]
    folded = (lower(circuit, backend.device or backend.noise, scale) for scale in RICHARDSON)
    terms = zip(RICHARDSON.values(), folded, strict=True)
    expected = sum(weight * of_program(program, x[:1], w) for weight, program in terms)
    variance = sum(weight**2 for weight in RICHARDSON.values()) / (backend.shots or torch.inf)
    bound = 1e-5 + SIGMAS * (variance / len(x)) ** 0.5 + subject.tolerance
    found = run(circuit, x, w, backend).mean(0, keepdim=True)
    subject.compare("extrapolation from 1, 3 and 5 folds", found, torch.as_tensor(expected), bound)


def jobs(subject: Subject) -> None:
    """After a crash, a job is found by its tag and collected by its id, in another process."""
    backend, circuit = subject.make(), encoded(2, [Gate("cx", [0, 1])])
    first = backend.compile(circuit)
    if not isinstance(first, RemoteExecutable):
        raise NotApplicableError("no jobs")
    x, w = arguments(circuit, (1, 1))
    usage = Dispatched(backend, circuit).usage(1, 1)
    if backend.experiments.rehearse(usage):
        return
    backend.budget.spend(usage)
    backend.experiments.count(usage)
    job_id = first.submit(x, w, tag := new_tag())
    first.submitted()
    later = backend.compile(circuit) if subject.remote else first
    assert isinstance(later, RemoteExecutable)
    if later.finds_jobs:
        found = [
            persistently(later, "finding a job", partial(later.find, t)) for t in (tag, f"{tag}x")
        ]
        subject.require(found[0] == [job_id], f"find gave {found[0]} for the job {job_id}")
        subject.require(not found[1], "find gave jobs for a tag that was never used")
    outputs = persistently(later, "collecting a job", lambda: later.collect(job_id))
    subject.require(outputs is not None, "the job finished with no result")
    expected = reference(circuit, x, w, backend)[0]
    bound = subject.bound(expected, circuit, backend.shots)
    subject.compare("a collected job", torch.as_tensor(outputs), expected, bound)
