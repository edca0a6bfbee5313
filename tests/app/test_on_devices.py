"""Evaluating and training on a device, from the command line."""

import shutil

import pytest
import torch

import qspeech
from qspeech_core import BudgetError, get_device
from tests.backends.test_vendors import own_noise

DEVICES = """
from qiskit.providers.fake_provider import GenericBackendV2
from tests.backends.test_vendors import own_noise

generic = GenericBackendV2(5, seed=1)
"""


@pytest.fixture
def folder(commands_run, tmp_path, monkeypatch):
    (tmp_path / "devices.py").write_text(DEVICES)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(commands_run.folder.path, tmp_path / "run")


@pytest.fixture
def tune(cli, corpus, folder):
    def call(*options, out="tuned", **keywords):
        start = "--data", corpus("commands"), "--init", folder, "--epochs=1", "--out", out
        return cli("train", "commands", *start, *options, **keywords)

    return call


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("--backend qiskit --qpu devices.py:generic", "generic_backend_5q"),
        ("--backend qiskit --qpu devices.py:own_noise --layout 3,2,1,0", "aer_simulator"),
        ("--backend qiskit --qpu qiskit_braket_provider:BraketLocalBackend", "braket_default"),
        ("--backend aer --qpu saved.json --option job_rows=7", "fake_manila"),
    ],
)
def test_evaluate_on_any_device(options, name, folder, cli):
    cli("calibration", "fake_manila", "-o", "saved.json")
    result = cli("evaluate", folder, "--limit=2", "--shots=200", "--json", *options.split())
    assert (result["qpu"], result["simulated"]) == (name, True)
    assert result["usage"]["shots"] == 200 * result["usage"]["evaluations"] > 0


def test_a_backends_own_options(folder, cli):
    options = "--backend=pennylane", "--option", "device=lightning.qubit", "--json"
    result = cli("evaluate", folder, *options)
    assert result["machine"] == "lightning.qubit"
    assert result["accuracy"] == cli("evaluate", folder, "--json")["accuracy"]
    assert "unknown option 'colour'" in cli("evaluate", folder, "--option=colour=red", fails=True)
    assert "twice" in cli("evaluate", folder, "--shots=1", "--option=shots=2", fails=True)


def test_a_fit_is_kept_and_reused_only_when_asked_for(folder, cli, tune):
    device = "--backend=ibm", "--qpu=fake_manila", "--surrogate", "--shots=256", "--json"
    assert "has none" in cli("evaluate", folder, "--fit=latest", fails=True)
    planned = cli("evaluate", folder, *device, "--dry-run", "--price=2")
    first, second = (cli("evaluate", folder, *device) for _ in range(2))
    assert first["usage"] == second["usage"] and first["usage"]["jobs"] == 1
    assert planned["price"] == pytest.approx(2 * first["usage"]["seconds"])
    assert first["surrogate_error"] != second["surrogate_error"]
    assert [f.name[:13] for f in sorted(folder.glob("fits/*"))] == [
        "1-fake_manila",
        "2-fake_manila",
    ]
    again = cli("evaluate", folder, "--fit=1", "--json")
    assert "usage" not in again and again.pop("fit_from")
    assert again == {key: value for key, value in first.items() if key != "usage"}

    tune("--fit=latest")
    before, after = (qspeech.load(each).model.state_dict() for each in (folder, "tuned"))
    for name in (name for name in before if name.endswith("weight")):
        assert torch.equal(before[name], after[name]) == name.endswith("vqc.weight")
    cli("evaluate", "tuned", "--fit", next(folder.glob("fits/1-*")))
    tune("--init=tuned", out="further")
    assert qspeech.load("further").config.fit is None


@pytest.mark.parametrize("gradients", ["twin", "spsa"])
def test_training_on_a_real_device_is_priced_first_and_keeps_to_its_budget(
    gradients, folder, tune, service, monkeypatch
):
    monkeypatch.setattr("qspeech_qiskit._sampler.MAX_EXECUTIONS", 10**7)
    monkeypatch.setattr(service, "_sample", service.coin_flips)
    device = "--backend=ibm", "--qpu=ibm_somewhere", "--shots=2", f"--gradients={gradients}"
    planned = tune(*device, "--dry-run", "--json")
    assert planned["shots"] < max(way["shots"] for way in planned["alternatives"]) / 5
    for budget in ([], [f"--budget={planned['shots'] - 1}"]):
        assert f"{planned['shots']:,} shots" in tune(*device, *budget, fails=True)
    assert not service.jobs() and not (folder.parent / "tuned").exists()
    tune(*device, f"--budget={planned['shots']}")
    assert len(service.jobs()) == planned["jobs"]


def test_a_run_names_its_devices_object_and_never_reopens_its_code(folder, tune, corpus):
    tune("--qpu=devices.py:own_noise", "--mitigate=readout")
    config = qspeech.load("tuned").config
    assert (config.qpu, config.mitigate) == ("aer_simulator", "readout")
    assert "unknown device 'aer_simulator'" in tune("--init=tuned", out="more", fails=True)
    same = {"init": folder, "epochs": 1, "mitigate": "readout", "resume": True}
    qspeech.train("commands", corpus("commands"), "tuned", qpu=own_noise(), **same)
    other = get_device("fake_manila").calibration().model_copy(update={"name": "aer_simulator"})
    with pytest.raises(qspeech.InputError, match="backend_digest was"):
        qspeech.train("commands", corpus("commands"), "tuned", qpu=other, **same)


def test_a_budget_in_python(folder, corpus):
    options = {"init": folder, "epochs": 2, "qpu": "fake_manila", "shots": 10}
    usage = qspeech.estimate_training("commands", corpus("commands"), **options).usage
    with pytest.raises(BudgetError):
        qspeech.train("commands", corpus("commands"), "a", budget=usage.shots - 1, **options)
    qspeech.train(
        "commands", corpus("commands"), "a", budget=f"{usage.seconds + 1e-3:f}s", **options
    )
