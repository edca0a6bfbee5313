"""Models as users write them, from PennyLane's and Qiskit's own template libraries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pennylane as qp
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import library
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN


@dataclass(frozen=True)
class Model:
    n_qubits: int
    n_inputs: int
    build: Callable[[], torch.nn.Module]


def _each_z(wires: range) -> list[Any]:
    return [qp.expval(qp.Z(wire)) for wire in wires]


def _ising(wires: range) -> Any:
    terms = [qp.Z(a) @ qp.Z(a + 1) for a in wires[:-1]] + [qp.X(a) for a in wires]
    return qp.expval(qp.dot(np.linspace(-1, 1, len(terms)), terms) + 0.5 * qp.I(0))


def _pennylane(
    n_qubits: int,
    ansatz: Callable[..., Any],
    shape: tuple[int, ...],
    embedding: Callable[..., Any] = qp.AngleEmbedding,
    measure: Callable[[range], Any] = _each_z,
    n_inputs: int | None = None,
) -> Model:
    """On default.qubit with backpropagation and a broadcast batch, which is its fastest way."""
    wires = range(n_qubits)

    def circuit(inputs: Any, weights: Any) -> Any:
        embedding(inputs, wires=wires)
        ansatz(weights, wires=wires)
        return measure(wires)

    def build() -> torch.nn.Module:
        qnode = qp.QNode(circuit, qp.device("default.qubit", wires=n_qubits), interface="torch")
        return qp.qnn.TorchLayer(qnode, {"weights": shape})

    return Model(n_qubits, n_inputs or n_qubits, build)


def _written_out(n_qubits: int, body: Callable[..., None], shape: tuple[int, ...]) -> Model:
    def build() -> torch.nn.Module:
        @qp.qnode(qp.device("default.qubit", wires=n_qubits))
        def circuit(inputs: Any, weights: Any) -> Any:
            body(inputs, weights, range(n_qubits))
            return _each_z(range(n_qubits))

        return qp.qnn.TorchLayer(circuit, {"weights": shape})

    return Model(n_qubits, n_qubits, build)


def _reuploading(inputs: Any, weights: Any, wires: range) -> None:
    for layer in weights:
        qp.AngleEmbedding(torch.tanh(inputs) * layer[:, 0], wires, rotation="Y")
        qp.StronglyEntanglingLayers(layer[None, :, 1:], wires)


def _block(weights: Any, wires: Any) -> None:
    qp.RY(weights[0], wires[0])
    qp.RY(weights[1], wires[1])
    qp.CNOT(wires)


def _network(kind: Any) -> Callable[..., Any]:
    return lambda weights, wires: kind(wires, 2, _block, 2, weights)


def _two_design(weights: Any, wires: range) -> None:
    qp.SimplifiedTwoDesign(weights[0, 0, 0].expand(len(wires)), weights[1:], wires)


def _singles_and_doubles(weights: Any, wires: range) -> None:
    singles, doubles = qp.qchem.excitations(2, len(wires))
    for weight, excited in zip(weights, [*singles, *doubles], strict=True):
        (qp.SingleExcitation if len(excited) == 2 else qp.DoubleExcitation)(weight, excited)


def _trotter(weights: Any, wires: range) -> None:
    terms = [qp.Z(a) @ qp.Z(a + 1) for a in wires[:-1]] + [qp.X(a) for a in wires]
    qp.ApproxTimeEvolution(qp.Hamiltonian([0.7] * len(terms), terms), weights[0], 2)


def _fourier(weights: Any, wires: range) -> None:
    qp.QFT(wires)
    qp.BasicEntanglerLayers(weights, wires)


def _grover(weights: Any, wires: range) -> None:
    qp.BasicEntanglerLayers(weights, wires)
    qp.GroverOperator(wires)


def _after(first: Callable[..., Any], template: Any, **options: Any) -> Callable[..., None]:
    """Chemistry's templates start from a basis state, so the features come after them."""

    def body(inputs: Any, weights: Any, wires: range) -> None:
        template(weights, wires=wires, init_state=np.array([1, 1, 0, 0]), **options)
        first(inputs, wires)

    return body


def _qiskit(
    feature_map: QuantumCircuit, ansatz: QuantumCircuit, kind: Any = EstimatorQNN, **options: Any
) -> Model:
    n_qubits = ansatz.num_qubits
    if kind is EstimatorQNN:
        each_z = [SparsePauliOp.from_sparse_list([("Z", [q], 1)], n_qubits) for q in (0, 1)]
        options = {"observables": each_z} | options

    def build() -> torch.nn.Module:
        network = kind(
            circuit=feature_map.compose(ansatz),
            input_params=feature_map.parameters,
            weight_params=ansatz.parameters,
            input_gradients=True,
            **options,
        )
        return TorchConnector(network)

    return Model(n_qubits, feature_map.num_parameters, build)


_strong, _basic = qp.StronglyEntanglingLayers, qp.BasicEntanglerLayers
_amplitudes = partial(qp.AmplitudeEmbedding, normalize=True)
_z_map, _zz_map = library.z_feature_map, library.zz_feature_map
_COST = SparsePauliOp(["ZZI", "IZZ", "ZIZ"], [1.0, 0.5, -0.7])

PENNYLANE = {
    "BasicEntanglerLayers": _pennylane(4, _basic, (3, 4)),
    "StronglyEntanglingLayers": _pennylane(4, _strong, (2, 4, 3)),
    "StronglyEntanglingLayers, wide": _pennylane(10, _strong, (3, 10, 3)),
    "StronglyEntanglingLayers, CZ": _pennylane(6, partial(_strong, imprimitive=qp.CZ), (2, 6, 3)),
    "RandomLayers": _pennylane(5, qp.RandomLayers, (2, 8)),
    "SimplifiedTwoDesign": _pennylane(6, _two_design, (3, 5, 2)),
    "IQPEmbedding": _pennylane(5, _basic, (2, 5), partial(qp.IQPEmbedding, n_repeats=2)),
    "AmplitudeEmbedding": _pennylane(6, _strong, (2, 6, 3), _amplitudes, n_inputs=64),
    "AmplitudeEmbedding, padded": _pennylane(
        4, _basic, (2, 4), partial(_amplitudes, pad_with=0.0), n_inputs=13
    ),
    "QAOAEmbedding": _written_out(4, qp.QAOAEmbedding, (2, 8)),
    "Scaled re-uploading": _written_out(5, _reuploading, (3, 5, 4)),
    "MPS": _pennylane(8, _network(qp.MPS), (7, 2)),
    "TTN": _pennylane(8, _network(qp.TTN), (7, 2)),
    "MERA": _pennylane(4, _network(qp.MERA), (5, 2)),
    "ArbitraryUnitary": _pennylane(2, qp.ArbitraryUnitary, (15,)),
    "ArbitraryStatePreparation": _pennylane(3, qp.ArbitraryStatePreparation, (14,)),
    "Excitations": _pennylane(6, _singles_and_doubles, (8,)),
    "GateFabric": _written_out(4, _after(qp.AngleEmbedding, qp.GateFabric), (2, 1, 2)),
    "ParticleConservingU2": _written_out(
        4, _after(qp.AngleEmbedding, qp.ParticleConservingU2), (2, 7)
    ),
    "ApproxTimeEvolution": _pennylane(5, _trotter, (2,)),
    "QFT": _pennylane(5, _fourier, (2, 5)),
    "GroverOperator": _pennylane(4, _grover, (2, 4)),
    "A Hamiltonian": _pennylane(6, _strong, (2, 6, 3), measure=_ising),
    "Some probabilities": _pennylane(6, _strong, (2, 6, 3), measure=lambda w: qp.probs(w[3:0:-1])),
}
QISKIT = {
    "zz_feature_map, real_amplitudes": _qiskit(_zz_map(3), library.real_amplitudes(3, reps=1)),
    "z_feature_map, efficient_su2": _qiskit(_z_map(3), library.efficient_su2(3, reps=1)),
    "pauli_feature_map, n_local": _qiskit(
        library.pauli_feature_map(3, 1, paulis=["Y", "XZ"]),
        library.n_local(3, "rx", "crz", "linear", 1),
    ),
    "excitation_preserving": _qiskit(_z_map(3), library.excitation_preserving(3, reps=1)),
    "pauli_two_design": _qiskit(_z_map(4, 1), library.pauli_two_design(4, 1, seed=0)),
    "qaoa_ansatz": _qiskit(_z_map(3), library.qaoa_ansatz(_COST, 1), observables=_COST),
    "SamplerQNN": _qiskit(_zz_map(2), library.real_amplitudes(2, reps=1), SamplerQNN),
    "SamplerQNN, parity": _qiskit(
        _zz_map(3, 1),
        library.real_amplitudes(3, reps=1),
        SamplerQNN,
        interpret=lambda outcome: outcome.bit_count() % 2,
        output_shape=2,
    ),
}
MODELS = PENNYLANE | QISKIT
