"""Mixed precision, Apple's GPU, Windows' pipes, an old Python and SLURM, each as a stand-in."""

import io
import os
import subprocess
import sys
import tarfile

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

import qspeech
from qspeech import InputError
from qspeech.data import download


@pytest.mark.parametrize("task", ["commands", "spoof", "tts"])
def test_mixed_precision_evaluates(task, cli, trained, deaf_recogniser):
    run = trained(task)
    found = cli("evaluate", run.folder.path, "--precision", "bf16-mixed", "--json")
    assert found[run.metric] == run.evaluate()[run.metric]


class WithoutFloat64(TorchDispatchMode):
    """As on MPS, nothing computed from the model's weights may be float64 until it is on the host.

    Only `Tensor.cpu` and `Tensor.numpy` lead there.
    """

    def __init__(self, model, monkeypatch):
        super().__init__()
        self.on_device = WeakIdKeyDictionary(dict.fromkeys(model.parameters()))

        def to_host(tensor):
            copy = tensor.clone()
            self.on_device.pop(copy, None)
            return copy

        monkeypatch.setattr(torch.Tensor, "cpu", to_host)

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        if any(torch.is_tensor(a) and a in self.on_device for a in tree_leaves(arguments)):
            for tensor in filter(torch.is_tensor, tree_leaves(result)):
                assert tensor.dtype != torch.float64, f"{function} gives float64 on the device"
                self.on_device[tensor] = None
        return result


@pytest.mark.parametrize("task", ["commands", "spoof"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shots": 10},
        {"backend": "aer", "surrogate": True, "noise": "readout=0.1", "mitigate": "readout"},
    ],
    ids=["exact", "shots", "surrogate"],
)
def test_no_float64_is_made_on_the_models_device(task, options, trained, monkeypatch):
    run = trained(task)
    run.use(**options)
    with WithoutFloat64(run.model, monkeypatch):
        assert run.evaluate(limit=2)["clips"] == 2


def test_output_that_windows_redirects_is_whole():
    command = [sys.executable, "-m", "qspeech", "inspect", "low_qubit", "--n-qubits", "2"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and "─RY(x0)─●" in done.stdout.decode()


@pytest.mark.parametrize("name", ["inner/a.txt", "../outside.txt"])
def test_extraction_needs_no_filter_and_stays_in_its_folder(name, tmp_path, monkeypatch):
    def as_in_3_11_2(self, path=".", members=None, *, numeric_owner=False):
        raise AssertionError("unsafe without a filter")

    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        member = tarfile.TarInfo(name)
        member.size = 2
        archive.addfile(member, io.BytesIO(b"hi"))
    monkeypatch.setattr(tarfile.TarFile, "extractall", as_in_3_11_2)
    monkeypatch.setattr("pooch.retrieve", lambda *a, **k: str(tmp_path / "a.tar"))
    monkeypatch.setitem(download.ARCHIVES, "mine", download.Archive("", "", "inner"))
    if name.startswith(".."):
        with pytest.raises(InputError, match="outside its own folder"):
            download.download("mine", tmp_path / "data")
        assert not (tmp_path / "outside.txt").exists()
    else:
        download.download("mine", tmp_path / "data")
        assert (tmp_path / "data" / "a.txt").read_text() == "hi"


def test_two_devices_under_one_slurm_task_are_refused(corpus, tmp_path, monkeypatch):
    job = {"NTASKS": 1, "JOB_NAME": "train", "PROCID": 0, "LOCALID": 0, "NODEID": 0, "JOB_ID": 1}
    environment = os.environ | {f"SLURM_{name}": str(value) for name, value in job.items()}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr("lightning.pytorch.Trainer.fit", lambda *a, **k: pytest.fail("it began"))
    with pytest.raises(InputError, match="need 2 processes, and the launcher started 1"):
        qspeech.train("commands", corpus("commands"), tmp_path, hardware=qspeech.Hardware("cpu", 2))
