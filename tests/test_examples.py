"""The examples, the plugin and the demo, run as a user would run them."""

import json
import re
import runpy
import subprocess
import sys
from itertools import product
from pathlib import Path

import pennylane as qp
import pytest
import torch
from torch.testing import assert_close
from uv import find_uv_bin

from qspeech_core._plugins.registry import registry
from tests import corpora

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


@pytest.fixture
def install(tmp_path, monkeypatch, clean_registry):
    def call(name):
        """Install an example plugin for this test alone, and return its number of lines."""
        offline = "--offline", "--no-deps", "--no-build-isolation", "--no-cache"
        where = "--python", sys.executable, "--target", tmp_path / "site"
        subprocess.run(
            [find_uv_bin(), "pip", "install", *offline, *where, EXAMPLES / name], check=True
        )
        monkeypatch.syspath_prepend(tmp_path / "site")
        registry.cache_clear()
        return sum(len(file.read_text().splitlines()) for file in (EXAMPLES / name).rglob("*.py"))

    return call


def test_the_rating_plugin_adds_a_task_and_a_corpus_format(install, cli, tmp_path):
    assert install("qspeech-rating") < 150
    for speaker, (rating, pitch) in product(range(30), {1: 300, 3: 700, 5: 1600}.items()):
        name = tmp_path / "rated" / f"{speaker}-{pitch}"
        corpora.write(name.with_suffix(".wav"), corpora.tone(pitch, 0.5, seed=pitch + speaker))
        name.with_suffix(".rating.json").write_text(
            json.dumps({"rating": rating, "speaker": speaker})
        )
    data = "rating", "--data", tmp_path / "rated", "--n-circuits", 1, "--batch-size", 16
    assert "RMS error" in cli("train", *data, "--out", tmp_path / "run", "--epochs", 15)
    result = cli("evaluate", tmp_path / "run", "--json")
    assert result["rmse"] < 0.5 and result["split_by"] == "speaker"
    (said,) = cli("predict", tmp_path / "run", tmp_path / "rated" / "0-1600.wav", "--json")
    assert said["rating"] == pytest.approx(5, abs=1)
    table = cli(
        "compare", *data, "--out", tmp_path / "table", "--epochs", 1, "--seeds", 2, "--folds", 2
    )
    assert table.count(" points") > 20 and not re.search(r"\d\.\d+%", table)
    for folder in ("run", "table"):
        page = Path(cli("report", tmp_path / folder).strip()).read_text(encoding="utf-8")
        assert "RMS error" in page
    assert "rating" in cli("train", "--help")


def test_the_qulacs_plugin_installs_conforms_and_runs_qm5(install, cli, commands_run):
    assert install("qspeech-qulacs") < 80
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
    monkeypatch.setattr("qspeech.demo.speech._SECONDS_A_ROW", 0.1)
    lines = cli("demo").splitlines()
    (adopted,) = (line.split() for line in lines if " ms " in line)
    assert float(adopted[-1]) < 1e-5
    rows = [line.split() for line in lines if line.rstrip().endswith(" s")]
    assert {row[0] for row in rows} == {"native", "aer", "cirq", "pennylane", "ibm"}
    assert int(rows[0][-4].rstrip("%")) >= 80
    assert all(float(row[-3]) < (0.2 if row[0] == "ibm" else 1e-5) for row in rows)
