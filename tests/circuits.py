"""Seeded random circuits, and their values by Qiskit's own gates and Aer's own channels."""

from functools import cache, reduce

import numpy as np
import torch
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import DensityMatrix, Operator
from qiskit_aer import noise as aer_noise

from qspeech_core import (
    BASIC_GATES,
    Circuit,
    Encoding,
    Gate,
    Input,
    Measurement,
    Noise,
    Parameter,
    Variational,
    Weight,
)

NOISES = [
    Noise(),
    Noise(depolarizing_1q=0.05, depolarizing_2q=0.1),
    Noise(amplitude_damping=0.07),
    Noise(phase_damping=0.09),
    Noise(readout=(0.03, 0.11)),
    Noise(
        depolarizing_1q=0.02,
        depolarizing_2q=0.04,
        amplitude_damping=0.03,
        phase_damping=0.05,
        readout=(0.08, 0.02),
    ),
]


def random_circuit(seed, product_encoding=False, n_gates=None):
    """Every gate once (or `n_gates` of them), with scaled and shared inputs and weights."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 5))

    def driven(kind):
        return float(rng.uniform(-2, 2)) * kind(int(rng.integers(3))) + float(rng.normal())

    first = [Gate("h", [0])]
    first += [Gate(f"r{rng.choice(list('xy'))}", [q], driven(Input)) for q in range(n)]
    stages = [Encoding(first), Variational([Gate("ry", [n - 1], Weight(2))])]
    for name in rng.permutation(list(BASIC_GATES))[:n_gates]:
        spec = BASIC_GATES[name]
        kind = rng.choice([Weight, Weight, None, Weight if product_encoding else Input])
        angle = None
        if spec.rotations:
            angle = driven(kind) if kind else float(rng.normal())
        gate = Gate(str(name), rng.permutation(n)[: spec.n_qubits], angle)
        stages.append((Encoding if isinstance(angle, Input) else Variational)([gate]))
    strings = [
        " ".join(
            f"{rng.choice(list('XYZ'))}{q}" for q in rng.permutation(n)[: rng.integers(1, n + 1)]
        )
        for _ in range(3)
    ]
    return Circuit(
        n, stages, Measurement.probabilities() if seed % 3 == 2 else Measurement(strings)
    )


def random_arguments(circuit, rows=2, seed=0, groups=()):
    generator = torch.Generator().manual_seed(seed)
    shapes = (*groups, rows, circuit.n_inputs), (*groups, circuit.n_weights)
    return [
        torch.randn(s, generator=generator, dtype=torch.float64).requires_grad_() for s in shapes
    ]


def value_and_gradients(function, x, w):
    y = function(x, w)
    weights = torch.linspace(-1, 2, y.numel(), dtype=y.dtype).view(y.shape)
    return (y.detach(), *torch.autograd.grad(y, (x, w), weights))


def _qiskit_state(circuit, noise, x, w):
    state = DensityMatrix.from_label("0" * circuit.n_qubits)
    for gate in circuit.gates:
        angle, qubits = gate.angle, list(gate.qubits)
        if isinstance(angle, Parameter):
            angle = angle.scale * (x if isinstance(angle, Input) else w)[angle.index] + angle.offset
        kind = _QISKIT_GATES[gate.name].base_class
        state = state.evolve(Operator(kind() if angle is None else kind(angle)), qubits)
        for channel, places in _aer_channels(noise, len(qubits)):
            state = state.evolve(channel, [qubits[place] for place in places])
    return state


_QISKIT_GATES = get_standard_gate_name_mapping()


@cache
def _aer_channels(noise, k):
    strength = noise.depolarizing_1q if k == 1 else noise.depolarizing_2q
    errors = [(aer_noise.depolarizing_error(strength, k), range(k))] if strength else []
    for make, gamma in (
        (aer_noise.amplitude_damping_error, noise.amplitude_damping),
        (aer_noise.phase_damping_error, noise.phase_damping),
    ):
        errors += [(make(gamma), [place]) for place in range(k) if gamma]
    return [(error.to_quantumchannel(), places) for error, places in errors]


def qiskit_values(circuit, noise, x, w):
    state = _qiskit_state(circuit, noise, x, w)
    up, down = noise.readout
    if circuit.measurement.strings is None:
        confusion = reduce(np.kron, [np.array([[1 - up, down], [up, 1 - down]])] * circuit.n_qubits)
        return confusion @ state.reverse_qargs().probabilities()
    values = []
    for string in circuit.measurement.strings:
        # Reading +1 as −1 with probability `up`, and the reverse with `down`.
        read = [
            (1 - up - down) * Operator.from_label(p) + (down - up) * Operator.from_label("I")
            for _, p in string
        ]
        operator = reduce(Operator.expand, read)
        values.append(state.expectation_value(operator, [q for q, _ in string]).real)
    return np.array(values)


def qiskit_truth(circuit, noise, x, w):
    """What `value_and_gradients` should give, with central differences for the gradients."""
    x, w = x.detach().numpy(), w.detach().numpy()
    y = np.array([qiskit_values(circuit, noise, row, w) for row in x])
    weights = np.linspace(-1, 2, y.size).reshape(y.shape)
    slopes = []
    for row, weight in zip(x, weights, strict=True):
        point, steps = np.concatenate([row, w]), 1e-5 * np.eye(len(row) + len(w))
        sides = [
            [
                weight @ qiskit_values(circuit, noise, *np.split(point + s * step, [len(row)]))
                for step in steps
            ]
            for s in (1, -1)
        ]
        slopes.append(np.subtract(*sides) / 2e-5)
    grad_x, grad_w = np.split(np.array(slopes), [x.shape[1]], axis=1)
    return tuple(map(torch.tensor, (y, grad_x, grad_w.sum(0))))
