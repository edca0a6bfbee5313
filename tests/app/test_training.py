"""Folders, interruptions and several processes."""

import errno
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import qspeech
from qspeech import InputError, TrainingError
from qspeech.classify.config import ClassifyConfig
from qspeech.storage.folder import read_weights
from qspeech.task.waveforms.batching import augmented
from qspeech.training.module import Training
from tests import corpora


def weights(folder):
    return read_weights(folder / "model.safetensors")


def interrupt(monkeypatch, epoch, trouble):
    original = Training.training_step

    def step(self, item, index):
        if len(self.history) == epoch and index == 1:
            item = trouble(item)
        return original(self, item, index)

    monkeypatch.setattr(Training, "training_step", step)


def test_a_folder_is_never_overwritten_unasked(corpus, tmp_path):
    def train(**options):
        return qspeech.train("commands", corpus("commands"), tmp_path, epochs=1, **options)

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty and holds no run"):
        train(overwrite=True)
    (tmp_path / "notes.txt").unlink()
    train()
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds a run"):
        train()
    assert train(overwrite=True, seed=1).config.seed == 1
    assert (tmp_path / "notes.txt").exists()


def test_ctrl_c_leaves_a_run_that_resumes_only_unchanged(tmp_path, monkeypatch):
    data, options = (
        corpora.commands(tmp_path / "words"),
        {"epochs": 3, "batch_size": 8, "shots": 64},
    )
    qspeech.train("commands", data, tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        interrupt(patch, 1, lambda item: signal.raise_signal(signal.SIGINT))
        qspeech.train("commands", data, tmp_path / "run", **options)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with pytest.raises(InputError, match="has not finished"):
        qspeech.load(tmp_path / "run")
    with pytest.raises(InputError, match="depth was 1 and is now 2"):
        qspeech.train("commands", data, tmp_path / "run", resume=True, depth=2, **options)
    extra = corpora.write(data / "low" / "s1_nohash_1.wav", corpora.tone(300))
    with pytest.raises(InputError, match=r"corpus changed: \w+ was"):
        qspeech.train("commands", data, tmp_path / "run", resume=True, **options)
    extra.unlink()
    qspeech.train("commands", data, tmp_path / "run", resume=True, **options)
    assert_close(weights(tmp_path / "run"), weights(tmp_path / "whole"), atol=0, rtol=0)


@pytest.mark.parametrize("trouble", ["nan", "full disk"])
def test_a_failure_names_its_cause_and_keeps_the_last_checkpoint(
    corpus, tmp_path, monkeypatch, trouble
):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def spoil(item):
        if trouble == "nan":
            item[0][0].fill_(torch.nan)
        else:
            monkeypatch.setattr(os, "fsync", no_space)
        return item

    interrupt(monkeypatch, 2, spoil)
    with pytest.raises(
        (TrainingError, OSError), match=r"became nan at step 2 of epoch 3|No space.*last.ckpt"
    ):
        qspeech.train("commands", corpus("commands"), tmp_path, epochs=4, batch_size=8)
    (kept,) = (tmp_path / "checkpoints").iterdir()
    assert len(torch.load(kept, weights_only=True)["history"]) == 2


KILLED = """
import itertools, json, os, signal, sys
import qspeech
from qspeech.training import module, train, trainer
import torch._dynamo, torch.utils.tensorboard

data, out, options = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
qspeech.train("tts", data, out + "/whole", **options)
moments = [
    (module.Training, "training_step", 1),  # before any checkpoint
    (module.Training, "training_step", 6),  # in the middle of an epoch
    (module.Training, "validation_step", 1),
    (os, "fsync", 4),  # while a checkpoint is written
    (train, "write_json", 0),  # after the last epoch
]
for number, (owner, name, calls) in enumerate(moments):
    if not (child := os.fork()):
        original, count = getattr(owner, name), itertools.count()
        def deadly(*arguments):
            if next(count) == calls:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments)
        setattr(owner, name, deadly)
        qspeech.train("tts", data, f"{out}/{number}", **options)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL, name
    qspeech.train("tts", data, f"{out}/{number}", resume=True, **options)
"""


def test_sigkill_at_five_moments_resumes_to_the_same_weights(corpus, settings, tmp_path):

    options = json.dumps(settings("tts") | {"epochs": 3, "batch_size": 2, "keep": "best"})
    done = subprocess.run(
        [sys.executable, "-c", KILLED, corpus("tts"), tmp_path, options],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    for number in range(5):
        assert_close(weights(tmp_path / str(number)), weights(tmp_path / "whole"), atol=0, rtol=0)


SHARED = """
import json, sys, torch, qspeech
from qspeech.task.processes import place
from qspeech.training.module import Training
from qspeech.tts.recognition import Recogniser

Recogniser.transcribe = lambda self, speech, rate: ["low"] * len(speech)
out, devices, tasks = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
slopes = {}

def start(self):
    self.eval()  # Without batch statistics or dropout.

def record(self, optimizer):
    slopes.setdefault(self.run.task, {n: p.grad.clone() for n, p in self.named_parameters()})

Training.on_train_start, Training.on_before_optimizer_step = start, record
for task, (data, options) in tasks.items():
    hardware = qspeech.Hardware("cpu", devices, strategy="ddp" if devices > 1 else "auto")
    run = qspeech.train(task, data, f"{out}/{task}", hardware=hardware, **options)
    validated = run.folder.history()[0]["validation_clips"]
    slopes[task + " result"] = run.evaluate(split="train"), validated
if place()[0] == 0:
    torch.save(slopes, f"{out}/slopes.pt")
"""


def test_two_processes_give_one_processs_gradients_and_count_each_clip_once(
    corpus, settings, tmp_path
):

    plain = {
        "commands": {"shift": 0, "speed": 0, "batch_size": 5, "accumulate": 2},
        "spoof": {"seconds": 2, "batch_size": 3},
        "tts": {},
    }
    tasks = {
        task: (str(corpus(task)), settings(task) | own | {"epochs": 1})
        for task, own in plain.items()
    }
    script = tmp_path / "script.py"
    script.write_text(SHARED)
    found = []
    for devices, launcher in (
        (1, []),
        (
            2,
            [
                "-m",
                "torch.distributed.run",
                "--nproc-per-node=2",
                "--rdzv-backend=c10d",
                "--rdzv-endpoint=127.0.0.1:0",
                "--local-addr=127.0.0.1",
            ],
        ),
    ):
        command = [
            sys.executable,
            *launcher,
            script,
            tmp_path / str(devices),
            str(devices),
            json.dumps(tasks),
        ]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
            timeout=300,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        found.append(torch.load(tmp_path / str(devices) / "slopes.pt"))
    one, two = found
    for task in tasks:
        assert_close(two[task], one[task], atol=1e-5, rtol=1e-3)
        (first, validated), (second, validated_too) = one[f"{task} result"], two[f"{task} result"]
        assert (second["clips"], validated_too) == (first["clips"], validated)
    assert (
        sum(map(sum, two["commands result"][0]["confusion"])) == two["commands result"][0]["clips"]
    )


@pytest.mark.parametrize("task", ["commands", "spoof", "tts"])
def test_mixed_precision_trains(task, corpus, settings, tmp_path):
    run = qspeech.train(
        task,
        corpus(task),
        tmp_path,
        hardware=qspeech.Hardware(precision="bf16-mixed"),
        **settings(task) | {"epochs": 1},
    )
    assert 0 < run.folder.history()[0]["loss"] < 20
    assert {tensor.dtype for tensor in weights(tmp_path).values()} <= {torch.float32, torch.int64}


def test_loading_workers_change_nothing(corpus, tmp_path):
    for workers in (0, 2):
        qspeech.train(
            "commands",
            corpus("commands"),
            tmp_path / str(workers),
            hardware=qspeech.Hardware(workers=workers),
            epochs=2,
            batch_size=8,
        )
    assert_close(weights(tmp_path / "0"), weights(tmp_path / "2"), atol=0, rtol=0)


def test_fine_tuning_starts_from_a_runs_weights_and_settings(commands_run, corpus, tmp_path):
    options = {
        "init": commands_run.folder.path,
        "qpu": "fake_manila",
        "epochs": 1,
        "learning_rate": 1e-9,
    }
    tuned = qspeech.train("commands", corpus("commands"), tmp_path, **options)
    assert (tuned.config.n_circuits, tuned.config.qpu) == (1, "fake_manila")
    assert_close(list(tuned.model.parameters()), list(commands_run.model.parameters()))


@pytest.mark.parametrize("task", ["commands", "spoof", "tts"])
def test_a_later_process_decodes_nothing_before_it_joins(
    task, corpus, settings, trained, tmp_path, monkeypatch
):
    """Lightning starts the other ranks only when the first is ready, and waits for them."""

    class JoinedError(Exception):
        pass

    def join(*arguments, **keywords):
        raise JoinedError

    trained(task)
    monkeypatch.setattr("av.open", None)
    monkeypatch.setattr("lightning.pytorch.Trainer.fit", join)
    with pytest.raises(JoinedError):
        qspeech.train(task, corpus(task), tmp_path, **settings(task))


def test_a_checkpoint_of_format_1_resumes_to_the_same_weights(corpus, tmp_path, monkeypatch):
    def train(name, **more):
        options = {"epochs": 4, "batch_size": 8, "keep": "best"}
        return qspeech.train("commands", corpus("commands"), tmp_path / name, **options, **more)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        interrupt(patch, 2, lambda item: 1 / 0)
        train("run")
    checkpoint = torch.load(path := tmp_path / "run" / "checkpoints" / "last.ckpt")
    for group in checkpoint["optimizer_states"][0]["param_groups"]:
        del group["initial_lr"]
        group.update(scale=1.0, lr=0.5)
    torch.save(checkpoint | {"lr_schedulers": []}, path)
    (tmp_path / "run").rename(tmp_path / "moved")
    assert_close(train("moved", resume=True).model.state_dict(), train("whole").model.state_dict())


@pytest.mark.parametrize(
    ("task", "chosen"),
    [
        ("commands", {"decay": 0.5}),
        ("spoof", {"warm_up": 0.3}),
        ("classify", {"encoder": "any", "gradient_checkpointing": True}),
        ("tts", {"heads": 2}),
        ("tts", {"model": "transformer", "kernels": 2}),
    ],
)
def test_a_setting_that_another_leaves_without_effect_is_refused(task, chosen, tmp_path):
    with pytest.raises(InputError, match=f"'{list(chosen)[-1]}' means nothing with"):
        qspeech.train(task, tmp_path, tmp_path / "run", **chosen)


def test_a_shift_may_be_longer_than_the_clips():
    config, rng = ClassifyConfig(shift=0.5, speed=0.0, rate=44100), np.random.default_rng(0)
    shifted = augmented(torch.ones(50, 13230), config, rng)
    assert shifted.abs().mean(1).min() >= 0.5
