"""`import_circuit`, against each source's own simulator."""

import re
from functools import partial

import cirq
import numpy as np
import pennylane as qp
import pytest
import sympy
import torch
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_aer.noise import depolarizing_error
from torch.testing import assert_close

from qspeech_core import Amplitudes, Circuit, CircuitError, Input, Weight, import_circuit, run
from qspeech_layers import QGRU, QConv1d
from tests.circuits import random_arguments, value_and_gradients
from tests.importing import sources

NOTHING = torch.zeros(0, dtype=torch.float64)
seeds = pytest.mark.parametrize("seed", range(6))


def assert_matches(circuit, values, seed):
    x, w = random_arguments(circuit, 1, seed)
    y, of_x, of_w = sources.differences(values, x, w)
    for each in (circuit, Circuit.from_json(circuit.to_json())):
        found = value_and_gradients(partial(run, each), x, w)
        assert_close(found, (y, of_x, of_w[0]), atol=1e-5, rtol=0)


@seeds
def test_pennylanes_gate_set(seed):
    qnode = sources.pennylane_qnode(seed)
    circuit = import_circuit(qnode, n_inputs=3, weight_shapes={"w": 3}, check=False)
    assert_matches(circuit, lambda point: list(qnode(*torch.tensor(point).split(3))), seed)


@seeds
def test_qiskits_gate_set(seed):
    source, x, w = sources.qiskit_circuit(seed)
    circuit = import_circuit(source, inputs=x, observables=sources.QISKIT_OBSERVABLES)
    assert_matches(circuit, sources.qiskit_values(source, [*x, *w]), seed)


@seeds
def test_cirqs_gate_set(seed):
    source, options, values = sources.cirq_circuit(seed)
    assert_matches(import_circuit(source, **options), values, seed)


@seeds
def test_openqasm_3(seed):
    source, x, w = sources.qiskit_circuit(seed, standard=True)
    names = [f"_x_{index}_" for index in range(3)]
    circuit = import_circuit(
        qasm3.dumps(source), inputs=names, observables=sources.QISKIT_OBSERVABLES
    )
    assert_matches(circuit, sources.qiskit_values(source, [*x, *w]), seed)


@seeds
def test_openqasm_2_as_a_file_from_windows(seed, tmp_path):
    source, _, _ = sources.qiskit_circuit(seed, standard=True)
    source = source.assign_parameters(np.random.default_rng(seed).normal(size=6))
    text = "// Mine\n" + qasm2.dumps(source.measure_all(inplace=False))
    (tmp_path / "a.qasm").write_text(text, encoding="utf-8-sig", newline="\r\n")
    found = run(import_circuit(tmp_path / "a.qasm"), NOTHING, NOTHING)
    np.testing.assert_allclose(found, Statevector(source).probabilities(), atol=1e-7)


def test_parameters_keep_their_numbers_past_ten():
    x, source = ParameterVector("x", 12), QuantumCircuit(1)
    symbols, qubit = sympy.symbols("x:12"), cirq.LineQubit(0)
    for each in x:
        source.ry(each, 0)
    for circuit in (source, cirq.Circuit(cirq.ry(symbol)(qubit) for symbol in symbols)):
        found = import_circuit(circuit, weights=[])
        assert [angle.index for angle in found.angles(Input)] == list(range(12))


def qnode(body, measure=lambda: qp.expval(qp.Z(0)), device="default.qubit"):
    @qp.qnode(qp.device(device, wires=2))
    def circuit(inputs, w):
        qp.AngleEmbedding(inputs, [0, 1])
        body(inputs, w)
        return measure()

    return circuit


def from_qnode(node, **options):
    return import_circuit(node, **{"n_inputs": 2, "weight_shapes": {"w": 2}} | options)


def turn(x, w):
    qp.RY(w[0], 0)


def test_affine_angles_stay_affine_and_amplitudes_stay_loaded():
    circuit = from_qnode(qnode(lambda x, w: qp.RY(np.pi * (w[1] + 1) / 2, 1)))
    assert circuit.angles(Weight) == [Weight(1, np.pi / 2, np.pi / 2)]

    @qp.qnode(qp.device("default.qubit"))
    def loading(inputs):
        qp.AmplitudeEmbedding(inputs, range(3), normalize=True)
        return qp.probs()

    assert import_circuit(loading, n_inputs=8).gates == (
        Amplitudes(range(3), map(Input, range(8))),
    )


def test_an_import_is_any_layers_template():
    circuit = from_qnode(qnode(lambda x, w: qp.IsingXY(x[0] * x[1] + w[0], [0, 1])))
    outputs = QConv1d(3, 5, 2, template=circuit)(torch.randn(2, 3, 7))
    sequence, _ = QGRU(5, 4, template=circuit, n_circuits=2)(outputs.permute(2, 0, 1))
    assert sequence.shape == (6, 2, 4)
    assert sequence.std(1).min() > 0


def branching(x, w):
    if x[0] > 0.5:
        qp.X(0)


TRAINED_ELSEWHERE = torch.ones(1, requires_grad=True)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (qnode(lambda x, w: qp.measure(0)), "mid-circuit measurement (qp.measure)"),
        (qnode(lambda x, w: qp.cond(qp.measure(0), qp.X)(1)), "mid-circuit measurement"),
        (qnode(branching), "control flow on values cannot be imported: branching, line"),
        (qnode(lambda x, w: qp.RX(float(x[0].detach()), 0)), "control flow on values"),
        (qnode(lambda x, w: qp.RX(torch.where(x[0] > 0, x[0], w[0]), 0)), "RX cannot be imported"),
        (qnode(lambda x, w: qp.RX(x[0].round(), 0)), "torch.round"),
        (qnode(lambda x, w: qp.RX(x[0].detach(), 0)), "gradients differ"),
        (qnode(lambda x, w: qp.RX(np.random.default_rng().random(), 0)), "outputs differ"),
        (qnode(lambda x, w: qp.RX(TRAINED_ELSEWHERE[0], 0)), "not among the weights"),
        (qnode(lambda x, w: qp.BitFlip(0.1, 0), device="default.mixed"), "BitFlip is noise"),
        (qp.noise.insert(qnode(turn, device="default.mixed"), qp.PhaseFlip, 0.1), "PhaseFlip"),
        (qp.set_shots(qnode(turn), 100), "shots=100 would be dropped"),
        (qnode(turn, lambda: qp.var(qp.Z(0))), "var(Z(0))"),
        (qnode(turn, qp.state), "state("),
        (qnode(turn, lambda: qp.vn_entropy(0)), "vnentropy"),
        (qnode(turn, device="null.qubit"), "null.qubit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_a_qnode_cannot_bring_is_named(node, cause):
    with pytest.raises(CircuitError, match=re.escape(cause)):
        from_qnode(node)


def with_qiskit(body):
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    body(circuit)
    circuit.cx(0, 1)
    return circuit


def conditional(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(1)


A, B = cirq.LineQubit.range(2)
QASM = 'OPENQASM 3; include "stdgates.inc"; qubit q; bit c; h q;'


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (with_qiskit(lambda c: c.measure(0, 0)), "measure cannot be imported"),
        (with_qiskit(lambda c: c.reset(0)), "reset cannot be imported"),
        (with_qiskit(conditional), "if_else cannot be imported"),
        (with_qiskit(lambda c: c.append(depolarizing_error(0.1, 1), [0])), "noise"),
        (with_qiskit(lambda c: c.rx(Parameter("a"), 0)), "what each of a is"),
        (
            with_qiskit(
                lambda c: c.append(library.PauliEvolutionGate(SparsePauliOp([*"XZ"])), [0])
            ),
            "do not commute",
        ),
        (cirq.Circuit(cirq.measure(A), cirq.X(A)), "mid-circuit measurement"),
        (cirq.Circuit(cirq.X(B).with_classical_controls("m")), "control flow"),
        (cirq.Circuit(cirq.depolarize(0.1)(A)), "depolarize(p=0.1)"),
        (cirq.Circuit(cirq.IdentityGate(qid_shape=[3])(cirq.LineQid(0, 3))), "no qubit"),
        (QASM + "c = measure q; x q;", "measure cannot be imported"),
        (QASM + "if (c) x q;", "if_else cannot be imported"),
        (QASM + "nonsense q;", "nonsense"),
        (QASM + "\nh h h (;", "a syntax error in line 2"),
        ("missing.qasm", "cannot read missing.qasm"),
        (3, "no importer takes a int"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_what_another_circuit_cannot_bring_is_named(source, cause):
    with pytest.raises(CircuitError, match=re.escape(cause)):
        import_circuit(source)


def test_an_option_of_another_library_is_refused():
    with pytest.raises(CircuitError, match="takes no option n_inputs="):
        import_circuit(QuantumCircuit(1), n_inputs=1)
