"""Each SDK backend beside hand-written use of that SDK, and a device's twin beside the device."""

from collections.abc import Callable, Iterator
from functools import partial

import cirq
import numpy as np
import pennylane as qp
import sympy
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import depolarizing_error

from qspeech_core import Noise, get_backend, get_template, run

from .timing import medians, milliseconds, print_table

CIRCUIT = get_template("low_qubit").circuit
RING = [(qubit, (qubit + 1) % 4) for qubit in range(4)]
SIGNS = 1 - 2 * (np.arange(16)[:, None] >> np.arange(4)[::-1] & 1)
ByHand = Callable[[np.ndarray], np.ndarray]


def aer(w: np.ndarray, noise: float) -> ByHand:
    inputs, circuit = ParameterVector("x", 4), QuantumCircuit(4)
    for qubit in range(4):
        circuit.ry(inputs[qubit], qubit)
    for pair in RING:
        circuit.cx(*pair)
        if noise:
            circuit.append(depolarizing_error(noise, 2), pair)
    for qubit, (first, middle, last) in enumerate(w):
        circuit.u(middle, last, first, qubit)
    circuit.save_probabilities([3, 2, 1, 0])
    simulator = AerSimulator(
        method="density_matrix" if noise else "statevector", runtime_parameter_bind_enable=True
    )

    def call(x: np.ndarray) -> np.ndarray:
        result = simulator.run(
            circuit, shots=1, parameter_binds=[dict(zip(inputs, x.T.tolist(), strict=True))]
        ).result()
        return np.array([row.data.probabilities for row in result.results]) @ SIGNS

    return call


def pennylane(w: np.ndarray, noise: float) -> ByHand:
    kraus = list(Noise(depolarizing_2q=noise).kraus(2)) if noise else []

    @qp.qnode(qp.device("default.mixed" if noise else "default.qubit", wires=4), diff_method=None)
    def node(x: np.ndarray) -> object:
        qp.AngleEmbedding(x, range(4), "Y")
        for pair in RING:
            qp.CNOT(pair)
            if noise:
                qp.QubitChannel(kraus, pair)
        for qubit in range(4):
            qp.Rot(*w[qubit], qubit)
        return qp.probs(range(4))

    return lambda x: node(x) @ SIGNS


def google(w: np.ndarray, noise: float) -> ByHand:
    line, symbols = cirq.LineQubit.range(4), sympy.symbols("x:4")
    circuit = cirq.Circuit(
        cirq.ry(symbol)(qubit) for symbol, qubit in zip(symbols, line, strict=True)
    )
    for a, b in RING:
        circuit.append(cirq.CNOT(line[a], line[b]))
        if noise:
            circuit.append(cirq.depolarize(15 * noise / 16, 2)(line[a], line[b]))
    for qubit, (first, middle, last) in zip(line, w, strict=True):
        matrix = cirq.unitary(
            cirq.Circuit(cirq.rz(first)(qubit), cirq.ry(middle)(qubit), cirq.rz(last)(qubit))
        )
        circuit.append(cirq.MatrixGate(matrix)(qubit))
    simulator = (cirq.DensityMatrixSimulator if noise else cirq.Simulator)(
        split_untangled_states=False
    )

    def call(x: np.ndarray) -> np.ndarray:
        sweep = cirq.Zip(
            *(cirq.Points(symbol, column) for symbol, column in zip(symbols, x.T, strict=True))
        )
        results = simulator.simulate_sweep(circuit, sweep)
        found = [
            r.final_density_matrix.diagonal().real if noise else abs(r.final_state_vector) ** 2
            for r in results
        ]
        return np.array(found) @ SIGNS

    return call


def sdk_rows(x: torch.Tensor, w: torch.Tensor) -> Iterator[list[str]]:
    for name, build in {"aer": aer, "pennylane": pennylane, "cirq": google}.items():
        for noise in (0.0, 0.02):
            ours = partial(
                run, CIRCUIT, x, w, get_backend(name, noise=Noise(depolarizing_2q=noise))
            )
            by_hand = partial(build(w.view(4, 3).numpy(), noise), x.numpy())
            np.testing.assert_allclose(ours(), by_hand(), atol=1e-5)
            mine, theirs = medians(ours, by_hand, seconds=3)
            yield [
                name + ", noisy" * bool(noise),
                milliseconds(mine),
                milliseconds(theirs),
                f"{mine / theirs:.2f}x",
            ]


def twin_rows(x: torch.Tensor, w: torch.Tensor) -> Iterator[list[str]]:
    for qpu in ("fake_manila", "fake_fez"):
        twin, device = (
            get_backend("native", qpu=qpu),
            get_backend("ibm", qpu=qpu, shots=100_000, seed=0),
        )
        exact, sampled = (run(CIRCUIT, x[:8], w, backend) for backend in (twin, device))
        errors = ((sampled - exact) / ((1 - exact**2) / 100_000).sqrt()).abs().max()
        calls = (
            partial(run, CIRCUIT, x, w, b) for b in (twin, get_backend("ibm", qpu=qpu, shots=1024))
        )
        fast, slow = medians(*calls)
        yield [qpu, f"{errors:.1f}", milliseconds(fast), milliseconds(slow), f"{slow / fast:,.0f}x"]


def main() -> None:
    torch.manual_seed(0)
    x, w = torch.randn(1000, 4, dtype=torch.float64), torch.randn(12, dtype=torch.float64)
    print_table(("1,000 rows", "QSpeech, ms", "By hand, ms", "Ratio"), sdk_rows(x, w))
    print_table(
        ("Device", "Largest gap, standard errors", "Twin, ms", "ibm at 1,024 shots, ms", "Lead"),
        twin_rows(x, w),
    )


if __name__ == "__main__":
    main()
