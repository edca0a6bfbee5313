"""Stored runs: those of earlier releases must open and give the same outputs."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import qspeech
from qspeech_core import Circuit, run
from tests.layers.zoo import make
from tests.stored.make import outputs

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("format-*/*")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_a_stored_run_gives_the_outputs_it_gave(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    assert outputs(qspeech.load(folder), tmp_path) == pytest.approx(expected, abs=1e-3)


def edit(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("config.json", Path.unlink, "not a run folder"),
        (
            "config.json",
            edit('"format": 2', '"format": 3'),
            "has format 3, and this QSpeech reads up to 2",
        ),
        ("config.json", edit("}", ""), "config.json is damaged"),
        ("config.json", edit('"labels"', '"tables"'), "config.json is damaged"),
        ("config.json", edit('"samples"', '"simples"'), "config.json is damaged"),
        ("config.json", edit('"n_qubits": 4', '"n_qubits": 3'), "does not fit the model"),
        ("model.safetensors", Path.unlink, "model.safetensors"),
        (
            "model.safetensors",
            lambda path: path.write_bytes(path.read_bytes()[:-4] + bytes(4)),
            "is damaged",
        ),
        ("seen.txt", Path.unlink, "seen.txt"),
    ],
)
def test_damage_is_named(cli, commands_run, tmp_path, name, spoil, message):
    folder = shutil.copytree(commands_run.folder.path, tmp_path / "run")
    spoil(folder / name)
    assert message in cli("evaluate", folder, fails=True)


def test_opening_a_run_leaves_the_random_stream_alone(commands_run):
    before = torch.get_rng_state()
    qspeech.load(commands_run.folder.path)
    assert torch.equal(before, torch.get_rng_state())


def test_stored_circuits_and_state_dicts_give_the_outputs_they_gave():
    stored = json.loads((STORED / "layers-1" / "expected.json").read_text())
    tensors = safetensors.torch.load_file(STORED / "layers-1" / "layers.safetensors")
    for number, (name, options, x, expected) in enumerate(stored["layers"]):
        module, prefix = make(name, **options)[0], f"{number}."
        module.load_state_dict(
            {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
        )
        torch.testing.assert_close(module(torch.tensor(x)), torch.tensor(expected))
    for text, x, w, expected in stored["circuits"]:
        circuit = Circuit.from_json(text)
        assert circuit.to_json() == text
        torch.testing.assert_close(
            run(circuit, torch.tensor(x), torch.tensor(w)), torch.tensor(expected)
        )
