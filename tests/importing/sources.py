"""Seeded random circuits over each SDK's whole gate set, with that SDK's own values."""

import inspect

import cirq
import numpy as np
import pennylane as qp
import sympy
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector, library
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary

N_QUBITS, N_INPUTS, N_WEIGHTS = 5, 3, 3


def angle_maker(rng, x, w, sin):
    forms = [
        lambda a, b: a,
        lambda a, b: b,
        lambda a, b: 0.7 * a - 0.2,
        lambda a, b: a * b,
        lambda a, b: sin(a) + 2 * b,
        lambda a, b: float(rng.normal()),
    ]
    return lambda: rng.choice(forms)(x[rng.integers(N_INPUTS)], w[rng.integers(N_WEIGHTS)])


def share(rng, everything, seed):
    """A third of the gates. Each three seeds in a row cover them all."""
    order = np.random.default_rng(seed // 3).permutation(len(everything))
    return [everything[place] for place in rng.permutation(order[seed % 3 :: 3])]


def differences(values, x, w):
    """What `value_and_gradients` should give for one row, by central differences."""
    point = np.concatenate([x.detach()[0], w.detach()])
    y = np.array(values(point))
    slope, steps = np.linspace(-1, 2, y.size), 1e-5 * np.eye(len(point))
    slopes = [slope @ np.subtract(values(point + s), values(point - s)) / 2e-5 for s in steps]
    return torch.tensor(y[None]), *torch.tensor(slopes)[None].split([N_INPUTS, N_WEIGHTS], 1)


PENNYLANE_GATES = [
    kind
    for name in sorted(qp.ops._qubit__ops__)
    if inspect.isclass(kind := getattr(qp, name, None))
    and isinstance(kind.num_wires, int)
    and name not in ("BlockEncode", "PCPhase")
]


def pennylane_qnode(seed):
    def circuit(inputs, w):
        rng = np.random.default_rng(seed)
        any_angle = angle_maker(rng, inputs.unbind(-1), w, torch.sin)

        def angle():
            return torch.as_tensor(any_angle(), dtype=torch.float64)

        def wires(count):
            return rng.permutation(N_QUBITS)[:count].tolist()

        for wire in range(N_QUBITS):
            qp.U3(*rng.normal(size=3), wire)
        for kind in share(rng, PENNYLANE_GATES, seed):
            count = kind.num_params
            kind(*(angle() for _ in range(count)), wires=wires(kind.num_wires))
        first, second, *rest = wires(5)
        qp.PauliRot(angle(), "XIZY", wires(4))
        qp.MultiRZ(angle(), wires(3))
        qp.MultiControlledX(wires(4), control_values=[1, 0, 1])
        qp.ctrl(qp.RY(angle(), first), rest, control_values=[0, 1, 1])
        qp.ctrl(qp.IsingXY(angle(), [first, second]), rest[0])
        qp.adjoint(qp.U2)(angle(), angle(), second)
        qp.pow(qp.SX(first), 0.3)
        qp.QubitUnitary(random_unitary(8, seed).data, wires(3))
        qp.DiagonalQubitUnitary(np.exp(1j * rng.normal(size=4)), wires(2))
        qp.evolve(qp.X(first) @ qp.Y(second), angle())
        hermitian = qp.Hermitian(np.array([[1, 2j], [-2j, 0.5]]), first)
        observables = [qp.Y(0) @ qp.X(3), 2 * qp.Z(1) - qp.H(2) + 0.5, hermitian @ qp.Z(second)]
        return [*map(qp.expval, observables), qp.expval(qp.Projector([1, 0], rest[:2]))]

    return qp.QNode(circuit, qp.device("default.qubit", wires=N_QUBITS))


QISKIT_GATES = [
    gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, Gate)
]
QISKIT_OBSERVABLES = [SparsePauliOp(["XIZIY", "IIIII", "IZZII"], [0.5, 2, -1]), "IIIXI"]


def qiskit_circuit(seed, standard=False):
    """With `standard`, only gates that OpenQASM can name."""
    rng, x, w = np.random.default_rng(seed), ParameterVector("x", 3), ParameterVector("w", 3)
    angle, circuit = angle_maker(rng, x, w, np.sin), QuantumCircuit(N_QUBITS)
    for qubit in range(N_QUBITS):
        circuit.u(x[qubit % 3], w[qubit % 3], rng.normal(), qubit)
    gates = [g.base_class(*(angle() for _ in g.params)) for g in share(rng, QISKIT_GATES, seed)]
    if standard:
        gates = [gate for gate in gates if gate.num_qubits]
    else:
        gates += [
            library.RYGate(angle()).control(3, ctrl_state="011", annotated=False),
            library.UGate(angle(), angle(), angle()).control(2, annotated=False),
            library.MCPhaseGate(angle(), 2),
            library.MCXGate(4),
            library.UnitaryGate(random_unitary(8, seed)),
            library.PauliEvolutionGate(SparsePauliOp(["XZY", "ZXY"], [0.3, -1]), angle()),
            library.QFTGate(3),
            library.PermutationGate([2, 0, 1]),
            library.DiagonalGate(np.exp(1j * rng.normal(size=4)).tolist()),
            library.SXGate().power(0.3),
        ]
    for gate in gates:
        circuit.append(gate, rng.permutation(N_QUBITS)[: gate.num_qubits].tolist())
    return circuit, x, w


def qiskit_values(circuit, parameters):
    def values(point):
        state = Statevector(circuit.assign_parameters(dict(zip(parameters, point, strict=True))))
        return [state.expectation_value(SparsePauliOp(o)).real for o in QISKIT_OBSERVABLES]

    return values


_POWERS = [cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.XX, cirq.YY, cirq.ZZ, cirq.CZ, cirq.CX, cirq.SWAP]
_POWERS += [cirq.ISWAP, cirq.CCX, cirq.CCZ]
CIRQ_GATES = [
    *(lambda a, gate=gate: gate for gate in (*_POWERS, cirq.S, cirq.T, cirq.CSWAP, cirq.I)),
    *(lambda a, gate=gate: gate ** a() for gate in _POWERS),
    *(lambda a, turn=turn: turn(a()) for turn in (cirq.rx, cirq.ry, cirq.rz, cirq.givens)),
    *(lambda a, turn=turn: turn(a()) for turn in (cirq.riswap, cirq.cphase, cirq.ms)),
    lambda a: cirq.SQRT_ISWAP_INV,
    lambda a: cirq.FSimGate(a(), a()),
    lambda a: cirq.PhasedFSimGate(a(), a(), a(), a(), a()),
    lambda a: cirq.PhasedXPowGate(phase_exponent=a(), exponent=a()),
    lambda a: cirq.PhasedXZGate(x_exponent=a(), z_exponent=a(), axis_phase_exponent=a()),
    lambda a: cirq.PhasedISwapPowGate(phase_exponent=a(), exponent=a()),
    lambda a: cirq.ry(a()).controlled(2, control_values=[0, 1]),
    lambda a: (cirq.Y ** a()).controlled(2),
    lambda a: (cirq.ISWAP ** a()).controlled(),
    lambda a: cirq.PauliStringPhasorGate(cirq.DensePauliString("XZY"), exponent_neg=a()),
    lambda a: cirq.DiagonalGate([a(), a(), a(), a()]),
    lambda a: cirq.TwoQubitDiagonalGate([a(), a(), a(), a()]),
    lambda a: cirq.PhaseGradientGate(num_qubits=3, exponent=a()),
    lambda a: cirq.QuantumFourierTransformGate(3),
    lambda a: cirq.QubitPermutationGate([2, 0, 1]),
    lambda a: cirq.MatrixGate(random_unitary(8, 1).data),
]


def cirq_circuit(seed):
    rng, x, w = np.random.default_rng(seed), sympy.symbols("x:3"), sympy.symbols("w:3")
    angle, qubits = angle_maker(rng, x, w, sympy.sin), cirq.GridQubit.rect(1, N_QUBITS)
    circuit = cirq.Circuit(
        [cirq.ry(x[place % 3])(qubit), cirq.rx(w[place % 3])(qubit)]
        for place, qubit in enumerate(qubits)
    )
    for make in share(rng, CIRQ_GATES, seed):
        gate = make(angle)
        circuit.append(gate(*(qubits[q] for q in rng.permutation(N_QUBITS)[: gate.num_qubits()])))
    a, b, c = qubits[:3]
    observables = [cirq.X(a) * cirq.Y(c), 0.5 * cirq.Z(b) - cirq.X(qubits[4]) + 2]

    def values(point):
        resolver = dict(zip([*x, *w], point, strict=True))
        simulator = cirq.Simulator(dtype=np.complex128)
        return np.real(simulator.simulate_expectation_values(circuit, observables, resolver))

    return circuit, {"inputs": x, "weights": w, "observables": observables}, values
