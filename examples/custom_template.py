"""A circuit family of your own, which any layer can then use by name."""

import torch

from qspeech_core import (
    Circuit,
    Encoding,
    Gate,
    Input,
    Template,
    Variational,
    Weight,
    register_template,
)
from qspeech_layers import QConv1d


def ising(n_qubits, depth):
    """RY(π·tanh x), then `depth` × (ZZ couplings along a line, RX on each qubit)."""
    weights = map(Weight, range(depth * (2 * n_qubits - 1)))
    stages = [Encoding(Gate("ry", [q], torch.pi * Input(q)) for q in range(n_qubits))]
    for _ in range(depth):
        couplings = [Gate("rzz", [q, q + 1], next(weights)) for q in range(n_qubits - 1)]
        stages.append(
            Variational(couplings + [Gate("rx", [q], next(weights)) for q in range(n_qubits)])
        )
    return Template(Circuit(n_qubits, stages), width=n_qubits, encode=torch.tanh)


register_template("ising", ising)
layer = QConv1d(8, 16, 3, template="ising", n_qubits=3, depth=2)
layer(torch.randn(4, 8, 100)).sum().backward()
print(layer.bank.vqc.circuit)
print(layer.bank.vqc.explain(rows=400))
assert layer.bank.vqc.weight.grad.all()
