"""Expressibility and entangling capability (Sim, Johnson and Aspuru-Guzik, 2019), and plateaus.

Every input and weight is drawn uniformly, over a whole period of the gates that it drives. An
expression, or a rotation that prepares amplitudes, is drawn as an input or weight of its own.
"""

import math

import numpy as np
import torch
from torch import Tensor

from qspeech_core import (
    Circuit,
    Gate,
    Input,
    Measurement,
    Parameter,
    PlainCircuit,
    Weight,
    get_template,
    inverse,
    run,
)

from .structure import inactive_weights

MAX_QUBITS = 10
BINS = 75


def _driven_by_inputs(circuit: Circuit, copy: int = 0) -> list[Gate]:
    """The gates, with inputs in place of weights, so that rows can vary both. Copies share none."""
    plain = PlainCircuit(circuit).circuit
    first = copy * (plain.n_inputs + plain.n_weights)
    driven = plain.substitute(
        lambda old: Input(first + old.index + plain.n_inputs * isinstance(old, Weight))
    )
    return list(driven.gates)


def _draw(angles: list[Parameter], width: int, count: int, generator: torch.Generator) -> Tensor:
    slowest = torch.full((width,), torch.inf, dtype=torch.float64)
    for angle in angles:
        slowest[angle.index] = min(float(slowest[angle.index]), abs(angle.scale) or math.inf)
    return (
        2 * math.pi / slowest * torch.rand(count, width, generator=generator, dtype=torch.float64)
    )


def _sample(n_qubits: int, gates: list[Gate], measurement: Measurement, samples: int) -> Tensor:
    circuit = Circuit.from_gates(n_qubits, gates, measurement)
    inputs = _draw(
        circuit.angles(Input), circuit.n_inputs, samples, torch.Generator().manual_seed(0)
    )
    return run(circuit, inputs, inputs.new_empty(0))


def expressibility(circuit: Circuit, samples: int = 5000) -> float:
    """The KL divergence of random states' fidelities from Haar's. Lower is more expressive."""
    other = _driven_by_inputs(circuit, copy=1)
    gates = [*_driven_by_inputs(circuit), *map(inverse, reversed(other))]
    fidelities = _sample(circuit.n_qubits, gates, Measurement.probabilities(), samples)[:, 0]
    counts, edges = np.histogram(fidelities.clamp(0, 1).numpy(), BINS, (0, 1))
    # Haar's tail is (1 − F)^(N − 1), which underflows unless it is kept as a logarithm.
    power, shares, filled = 2**circuit.n_qubits - 1, counts / samples, counts > 0
    log_haar = power * np.log1p(-edges[:-1]) + np.log1p(
        -(((1 - edges[1:]) / (1 - edges[:-1])) ** power)
    )
    return float(shares[filled] @ (np.log(shares[filled]) - log_haar[filled]))


def entangling_capability(circuit: Circuit, samples: int = 5000) -> float:
    """The mean Meyer–Wallach measure of random states: 0 for product states, at most 1."""
    bloch = Measurement(f"{axis}{qubit}" for qubit in range(circuit.n_qubits) for axis in "XYZ")
    vectors = _sample(circuit.n_qubits, _driven_by_inputs(circuit), bloch, samples)
    return max(0.0, 1 - 3 * float(vectors.square().mean()))


def gradient_variance(circuit: Circuit, samples: int = 400) -> float:
    """The variance of the first output's slope, as a mean over the weights that can affect it."""
    if (names := circuit.measurement.observables) is not None:
        circuit = circuit.measuring(Measurement(names[:1]))
    circuit = PlainCircuit(circuit).circuit
    active = sorted(set(range(circuit.n_weights)) - set(inactive_weights(circuit)))
    if not active:
        return 0.0
    generator = torch.Generator().manual_seed(0)
    inputs = _draw(circuit.angles(Input), circuit.n_inputs, samples, generator)
    with torch.enable_grad():
        weights = _draw(
            circuit.angles(Weight), circuit.n_weights, samples, generator
        ).requires_grad_()
        (slopes,) = torch.autograd.grad(run(circuit, inputs, weights)[:, 0].sum(), weights)
    return float(slopes[:, active].var(0).mean())


def plateau(template: str, depth: int) -> dict[int, float]:
    """`gradient_variance` by qubit count. An exponential fall is a barren plateau."""
    circuits = (get_template(template, n, depth).circuit for n in range(2, MAX_QUBITS + 1, 2))
    return {c.n_qubits: gradient_variance(c) for c in circuits if c.n_inputs <= 2**8}
