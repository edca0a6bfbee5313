import math

import numpy as np
import pytest

import qspeech
from qspeech.analysis.diagnostics.descriptors import (
    entangling_capability,
    expressibility,
    gradient_variance,
)
from qspeech_core import Circuit, Gate, Variational, Weight, get_template


def circuit(n_qubits, *gates):
    return Circuit(n_qubits, [Variational(Gate(*gate) for gate in gates)])


def test_expressibility():
    # An idle circuit puts every fidelity in the last of 75 bins, where Haar has (1/75)^(N − 1).
    assert expressibility(circuit(1)) == pytest.approx(math.log(75))
    assert expressibility(circuit(4)) == pytest.approx(15 * math.log(75))
    # States on a great circle have fidelities with the arcsine distribution.
    shares = np.diff(np.arcsin(np.sqrt(np.linspace(0, 1, 76))) * 2 / np.pi)
    equator = circuit(1, ("h", [0]), ("rz", [0], Weight(0)))
    assert expressibility(equator, 100_000) == pytest.approx(
        shares @ np.log(75 * shares), abs=0.005
    )
    assert expressibility(get_template("strongly_entangling", 3, 6).circuit, 20_000) < 0.005


def test_entangling_capability():
    assert entangling_capability(
        circuit(2, ("ry", [0], Weight(0)), ("rx", [1], Weight(1)))
    ) == pytest.approx(0, abs=1e-9)
    assert entangling_capability(circuit(2, ("h", [0]), ("cx", [0, 1]))) == pytest.approx(1)
    # cos(θ/2)|00⟩ + sin(θ/2)|11⟩ has Q = sin²θ.
    assert entangling_capability(
        circuit(2, ("ry", [0], Weight(0)), ("cx", [0, 1]))
    ) == pytest.approx(0.5, abs=0.02)
    # Haar's mean is (N − 2)/(N + 1).
    assert entangling_capability(
        get_template("strongly_entangling", 4, 8).circuit
    ) == pytest.approx(14 / 17, abs=0.01)


def test_gradient_variance_shows_a_plateau():
    assert gradient_variance(circuit(1, ("ry", [0], Weight(0))), 5000) == pytest.approx(
        0.5, abs=0.02
    )
    variances = qspeech.inspect("strongly_entangling", n_qubits=2, depth=10)["gradient_variance"]
    assert variances[10] < variances[6] / 8 < variances[2] / 64


def test_inspect_a_run(cli, commands_run):
    found = cli("inspect", commands_run.folder.path, "--qpu", "fake_manila", "--json")
    (only,) = found["circuits"]
    assert (only["depth"], only["two_qubit_gates"], only["inactive_weights"]) == (
        8,
        4,
        [2, 5, 8, 11],
    )
    assert only["routed"]["two_qubit_gates"] > 4
    # A second of audio leaves 28 windows for the third block, and 5 for the fourth.
    assert found["evaluations"] == 28 + 5
    commands_run.model.blocks[2][0].down.bias.data[0] = 1e3
    commands_run.model.blocks[2][0].down.weight.data.zero_()
    assert qspeech.inspect(commands_run)["saturation"]["blocks.2.0"] == 0.25


@pytest.mark.parametrize("task", ["spoof", "tts"])
def test_inspect_prints_every_task(cli, trained, task):
    assert "Evaluations for each" in cli("inspect", trained(task).folder.path)
    assert "known ones" in cli("inspect", "nothing", fails=True)
