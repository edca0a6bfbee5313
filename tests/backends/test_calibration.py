"""A device as data: its noise against Aer's and against analytic values, and its file."""

import json
import math
import pickle

import numpy as np
import pytest
import torch
from qiskit.quantum_info import Kraus, SuperOp
from qiskit_aer.noise.device import basic_device_gate_errors
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    Calibration,
    Circuit,
    Gate,
    Input,
    best_patches,
    get_backend,
    get_device,
    get_template,
    lower,
    run,
)
from tests.circuits import random_arguments

CIRCUIT = get_template("low_qubit").circuit
X, W = (t.detach() for t in random_arguments(CIRCUIT, 3))
NO_WEIGHTS = torch.empty(0)


def line(gates, n_qubits=4, qubit=None, **fields):
    couplings = [(q, q + 1) for q in range(n_qubits - 1)]
    qubits = [qubit or {}] * n_qubits
    return Calibration(name="line", qubits=qubits, couplings=couplings, gates=gates, **fields)


def named(names):
    return [{"name": name} for name in names.split()]


def test_gate_noise_is_what_aer_builds_from_the_same_figures():
    device, properties = get_device("fake_manila"), FakeManilaV2().properties()
    errors = [each for each in basic_device_gate_errors(properties) if each[0] != "reset"]
    for name, qubits, error in errors:
        (ours,) = device.channels(Gate(name, qubits))
        size = [2] * 2 * len(qubits)
        in_qiskits_order = ours.kraus.reshape(-1, *size).transpose(
            (0, 2, 1, 4, 3) if len(qubits) == 2 else (0, 1, 2)
        )
        assert SuperOp(Kraus(list(in_qiskits_order.reshape(ours.kraus.shape)))) == SuperOp(error)
    assert len(errors) > 20


@pytest.mark.parametrize("gates", ["r cz", "rz sx ecr", "rx ry rxx", "u cx", "rz sx iswap"])
def test_any_native_gates_run_the_same_circuit(gates):
    backend = get_backend(qpu=line(named(gates)))
    assert_close(run(CIRCUIT, X, W, backend), run(CIRCUIT, X, W))
    routed = lower(CIRCUIT, backend.device).routed
    assert {gate.name for gate in routed} <= set(gates.split())
    assert all(abs(g.qubits[0] - g.qubits[-1]) <= 1 for g in routed)


@pytest.mark.parametrize("backend", ["native", "aer", "cirq"])
def test_over_rotations_relaxation_channels_and_readout(backend):
    def measured(gate, entry, qubit=None):
        device = line([entry, *named("rz")], 1, qubit)
        circuit = Circuit.from_gates(1, [gate], n_inputs=1)
        found = run(circuit, torch.ones(1).double(), NO_WEIGHTS, get_backend(backend, qpu=device))
        return pytest.approx(found.item(), abs=1e-6)

    turn, flip = Gate("rx", [0], Input(0)), Gate("x", [0])
    assert measured(turn, {"name": "rx", "over_rotation": 0.1}) == math.cos(1.1)
    assert measured(flip, {"name": "x", "over_rotation": 0.1}) == math.cos(1.1 * math.pi)
    assert measured(flip, {"name": "x", "error": 0.05}) == -0.9
    assert measured(flip, {"name": "x", "seconds": 1.0}, {"t1": 4.0}) == 1 - 2 * math.exp(-0.25)
    assert measured(flip, {"name": "x"}, {"readout": (0.0, 0.2)}) == -0.6
    decay = [np.diag([1, 0.7**0.5]), [[0, 0.3**0.5], [0, 0]]]
    assert measured(flip, {"name": "x", "kraus": decay}) == -0.4


@pytest.mark.parametrize("name", ["fake_manila", "fake_fez"])
def test_a_saved_calibration_gives_the_same_twin(name, tmp_path):
    get_device(name).calibration().save(file := tmp_path / "device.json")
    saved, twin = get_backend(qpu=file), run(CIRCUIT, X, W, get_backend(qpu=name))
    file.unlink()
    assert saved.qpu == name
    assert_close(run(CIRCUIT, X, W, pickle.loads(pickle.dumps(saved))), twin, atol=1e-12, rtol=0)


def test_channels_survive_the_file_and_no_file_is_replaced(tmp_path):
    kraus = [0.8**0.5 * np.eye(4), 0.2**0.5 * np.kron([[0, -1j], [1j, 0]], np.eye(2))]
    device = line([*named("r"), {"name": "cz", "kraus": kraus}])
    device.save(file := tmp_path / "line.json")
    twins = [run(CIRCUIT, X, W, get_backend(qpu=each)) for each in (device, str(file))]
    assert_close(*twins)
    assert (twins[0] - run(CIRCUIT, X, W)).abs().max() > 0.05
    with pytest.raises(FileExistsError):
        device.save(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gates": named("warp")}, "gates.0: 'warp' is none of the known gates"),
        ({"gates": named("r r")}, "r on all qubits is given twice"),
        (
            {"gates": [{"name": "cz", "qubits": [0, 9]}]},
            r"\[0, 9\] are not distinct qubits of its 4",
        ),
        ({"gates": [{"name": "x", "eror": 0.1}]}, "gates.0.eror: Extra inputs"),
        ({"gates": [{"name": "x", "kraus": [[[1, 0], [0, 2]]]}]}, "Σ K†K = I"),
        ({"qubits": [{"readout": [0.1, 2]}]}, "qubits.0.readout.1"),
        ({"format": 3}, "format"),
        ({"gates": named("rz cz")}, "cannot be routed on line, whose gates are cz, rz"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(change, message, tmp_path):
    line(named("r cz")).save(file := tmp_path / "line.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(BackendError, match=message):
        run(CIRCUIT, X, W, get_backend(qpu=file))


def test_seconds_follow_the_longest_path_or_ibms_formula():
    gates = [{"name": "rx", "seconds": 1.0}, {"name": "cz", "seconds": 10.0}]
    timing = {"job_seconds": 7.0, "shot_seconds": 0.0, "reset_seconds": 100.0}
    device = line(gates, 2, {"readout_seconds": 0.5}, **timing)
    turns = [Gate("rx", [qubit], Input(0)) for qubit in (0, 1)]
    backend = get_backend(qpu=device, shots=3)
    run(Circuit.from_gates(2, [*turns, Gate("cz", [0, 1])]), torch.ones(2, 1), NO_WEIGHTS, backend)
    assert backend.usage.seconds == 7 + 6 * 111.5
    with (ibm := get_backend("ibm", qpu="fake_manila", shots=1000)).dry_run() as usage:
        run(CIRCUIT, X, W, ibm)
    assert usage.seconds == pytest.approx(2 + 0.00035 * 3000)
    assert usage.price(second=2.0, circuit=1.0) == pytest.approx(2 * 3.05 + 3)


@pytest.mark.parametrize(
    ("backend", "qpu", "layout"),
    [("ibm", "fake_fez", [7, 6, 5, 4]), ("cirq", "willow_pink", None)],
)
def test_a_layout_is_kept_to(backend, qpu, layout):
    layout = layout or list(best_patches(get_device(qpu), 4)[-1])
    twin = get_backend(qpu=qpu, layout=layout)
    assert sorted(lower(CIRCUIT, twin.device).physical) == sorted(layout)
    alone = lower(get_template("low_qubit", 1).circuit, twin.device)
    assert alone.physical == (layout[0],)
    device = get_backend(backend, qpu=qpu, layout=layout, shots=20_000, seed=0)
    assert_close(run(CIRCUIT, X[:1], W, device), run(CIRCUIT, X[:1], W, twin), atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": [0, 1, 2, 4]}, "not connected on fake_manila"),
        ({"layout": "0,1"}, "needs 4 qubits; the layout has 2"),
        ({"layout": [0, 1, 2, 9]}, "no usable qubit 9"),
        ({"layout": [0, 0]}, "distinct"),
        ({"layout": [0], "qpu": None}, "needs qpu="),
        ({"qpu": 3.5}, "got float"),
        ({"qpu": "missing.json"}, "there is no calibration file"),
        ({"qpu": "weber", "shots": 1, "budget": "5min"}, "needs the device's timing"),
        ({"budget": "5 parsecs"}, "such as 90s"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(BackendError, match=message):
        run(CIRCUIT, X, W, get_backend(**{"qpu": "fake_manila"} | options))
