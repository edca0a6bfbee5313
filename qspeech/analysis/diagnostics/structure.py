"""What a circuit is made of."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import torch
from torch import nn

from qspeech_core import (
    Channel,
    Circuit,
    Operation,
    PlainCircuit,
    decompose,
    get_device,
    lower,
    run,
)

from ...task.models import circuits_of


def size(operations: Iterable[Operation]) -> dict[str, int]:
    """The number of layers of gates, and of two-qubit gates."""
    reached: dict[int, int] = defaultdict(int)
    gates = [operation for operation in operations if not isinstance(operation, Channel)]
    for gate in gates:
        reached |= dict.fromkeys(gate.qubits, 1 + max(reached[qubit] for qubit in gate.qubits))
    pairs = sum(len(gate.qubits) == 2 for gate in gates)
    return {"depth": max(reached.values(), default=0), "two_qubit_gates": pairs}


def logical_size(circuit: Circuit) -> dict[str, int]:
    """The size with amplitudes and wide gates written as gates on one or two qubits."""
    gates = PlainCircuit(circuit).circuit.gates
    return size(part for gate in gates for part in decompose(gate, lambda g: len(g.qubits) <= 2))


def routed_size(circuit: Circuit, qpu: str) -> dict[str, object]:
    program = lower(PlainCircuit(circuit).circuit, get_device(qpu))
    return {"qpu": qpu, "qubits": list(program.physical), **size(program.operations)}


@cache
def inactive_weights(circuit: Circuit) -> list[int]:
    """The weights whose gradient is zero at random points, and so everywhere, without noise."""
    if not circuit.n_weights:
        return []
    generator = torch.Generator().manual_seed(0)

    def draw(*shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    with torch.enable_grad():
        # Small inputs keep the products of many cosines in a wide circuit away from zero.
        inputs, weights = (
            draw(4, 4, circuit.n_inputs) * 0.3,
            draw(4, circuit.n_weights).requires_grad_(),
        )
        outputs = run(circuit, inputs, weights)
        (slopes,) = torch.autograd.grad(outputs, weights, draw(*outputs.shape))
    return (slopes.abs().amax(0) < 1e-12).nonzero()[:, 0].tolist()


def parameter_counts(model: nn.Module) -> dict[str, int]:
    """Trained parameters: all, those in circuits, and those that cannot affect the output."""
    circuits = [
        vqc for vqc in circuits_of(model).values() if any(p.requires_grad for p in vqc.parameters())
    ]
    return {
        "total": sum(p.numel() for p in model.parameters() if p.requires_grad),
        "circuit": sum(vqc.flat_weights().numel() for vqc in circuits),
        "inactive": sum(len(inactive_weights(vqc.circuit)) * vqc.n_circuits for vqc in circuits),
    }
