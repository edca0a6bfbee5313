"""The examples, the plugin and the demo, run as a user would run them."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pennylane as qp
import pytest
import torch
from torch.testing import assert_close
from uv import find_uv_bin

from qspeech_core._plugins.registry import registry

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_converted_model_is_quantum_and_has_learned(clean_registry):
    found = runpy.run_path(str(EXAMPLES / "convert_a_model.py"))
    assert found["model"].converted_layers == {"memory": "GRU → QGRU"}
    waveforms, labels = found["chirps"](500)
    assert (found["model"](waveforms).argmax(1) == labels).float().mean() > 0.9


def test_the_custom_template_is_the_circuit_that_it_describes(clean_registry):
    bank, x = runpy.run_path(str(EXAMPLES / "custom_template.py"))["layer"].bank, torch.randn(3)

    @qp.qnode(qp.device("default.qubit"))
    def ising(weights):
        qp.AngleEmbedding(torch.pi * x.tanh(), range(3), "Y")
        for layer in weights.view(2, 5):
            qp.IsingZZ(layer[0], [0, 1])
            qp.IsingZZ(layer[1], [1, 2])
            qp.AngleEmbedding(layer[2:], range(3), "X")
        return [qp.expval(qp.Z(qubit)) for qubit in range(3)]

    assert_close(bank(x), torch.stack(ising(bank.vqc.weight[0])).float())


def test_the_qulacs_plugin_installs_conforms_and_runs_qm5(
    cli, commands_run, tmp_path, monkeypatch, clean_registry
):
    plugin = EXAMPLES / "qspeech-qulacs"
    assert len((plugin / "qspeech_qulacs.py").read_text().splitlines()) < 80
    offline = [
        "--offline",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache",
        "--python",
        sys.executable,
    ]
    subprocess.run(
        [find_uv_bin(), "pip", "install", *offline, "--target", tmp_path, plugin], check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry.cache_clear()
    assert "qulacs" in cli("backends")
    assert "failed" not in cli("backends", "--check", "qulacs")
    command = (
        "predict",
        commands_run.folder.path,
        commands_run.evaluation_clips()[0].path,
        "--noise",
        "amplitude_damping=0.05",
        "--json",
    )
    assert cli(*command, "--backend", "qulacs")[0]["score"] == pytest.approx(
        cli(*command)[0]["score"], abs=1e-5
    )


def test_the_demo(cli, monkeypatch):
    monkeypatch.setattr("qspeech.cli._tour._SECONDS_A_ROW", 0.1)
    rows = [line.split() for line in cli("demo").splitlines() if line.rstrip().endswith(" s")]
    assert {row[0] for row in rows} == {"native", "aer", "cirq", "pennylane", "ibm"}
    assert int(rows[0][-4].rstrip("%")) >= 80
    assert all(float(row[-3]) < (0.2 if row[0] == "ibm" else 1e-5) for row in rows)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import qspeech.cli", "torch numpy"),
        ("import qspeech.spoof.scoring", "torch av"),
        ("import qspeech_layers", "numba torch._dynamo qiskit pennylane cirq lightning"),
    ],
)
def test_imports_stay_light(code, absent):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True, env=os.environ
    )
    assert not set(loaded.stdout.split()) & set(absent.split())
