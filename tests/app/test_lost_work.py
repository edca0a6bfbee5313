"""Nothing that a user has is lost, and nothing stale is left beside what is new."""

import errno
import os
import shutil
import threading
from pathlib import Path

import pytest

import qspeech
from qspeech import InputError, TrainingError
from qspeech.spoof.run import SpoofRun
from qspeech.training.module import Training


@pytest.fixture
def folder(commands_run, tmp_path):
    return shutil.copytree(commands_run.folder.path, tmp_path / "run")


@pytest.fixture
def train(corpus, folder):
    return lambda **options: qspeech.train(
        "commands", corpus("commands"), folder, epochs=2, seed=1, **options
    )


def files(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path: (folder / path).read_bytes() for path in found if not path.parts[0].startswith(".")
    }


@pytest.mark.parametrize("trouble", ["divergence", "full disk"])
def test_a_failed_overwrite_leaves_the_finished_run_and_can_be_resumed(folder, train, trouble):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def spoil(self, item, index):
        if self.history and trouble == "divergence":
            item[0][0].fill_(float("nan"))
        elif self.history:
            patch.setattr(os, "fsync", no_space)
        return step(self, item, index)

    before, step = files(folder), Training.training_step
    with pytest.MonkeyPatch.context() as patch, pytest.raises((TrainingError, OSError)):
        patch.setattr(Training, "training_step", spoil)
        train(overwrite=True)
    assert files(folder) == before and qspeech.load(folder).config.seed == 0
    train(resume=True)
    assert qspeech.load(folder).config.seed == 1


def test_an_overwrite_removes_what_was_made_from_the_old_weights(folder, train):
    qspeech.report(folder)
    qspeech.export(folder, "qasm")
    qspeech.load(folder).evaluate(out=folder / "evaluations" / "old")
    (folder / "notes.txt").write_text("mine")
    assert train(overwrite=True).evaluate()["clips"]
    kept = {"config.json", "model.safetensors", "metrics.json", "seen.txt", "logs", "notes.txt"}
    assert {path.parts[0] for path in files(folder)} == kept


@pytest.mark.parametrize("name", ["logs", "model.safetensors", "seen.txt", "config.json"])
def test_a_crash_while_the_new_run_moves_in_is_mended_on_opening(folder, train, name):
    def replace(self, target):
        if Path(target) == folder / name:
            raise KeyboardInterrupt
        return real(self, target)

    real = Path.replace
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        train(overwrite=True)
    run = qspeech.load(folder)
    assert (run.config.seed, len(run.folder.history()), run.evaluate()["clips"]) == (1, 2, 3)


def test_two_trainings_cannot_enter_one_folder_whatever_their_caches(train, tmp_path, monkeypatch):
    def enter_too(self):
        monkeypatch.setattr(Training, "on_train_start", lambda self: None)
        monkeypatch.setenv("QSPEECH_CACHE", str(tmp_path / "another user's cache"))
        with pytest.raises(InputError, match="another process is training"):
            train(overwrite=True)
        entered.append(True)

    entered = []
    monkeypatch.setattr(Training, "on_train_start", enter_too)
    train(overwrite=True)
    assert entered


def test_two_evaluations_of_one_detector_leave_each_other_alone(trained, monkeypatch):
    first, second, found = trained("spoof"), trained("spoof"), []
    expected, hear = first.evaluate(), SpoofRun.hear

    def hear_while_the_other_runs(self, clip, cache):
        if self is first and not found:
            other = threading.Thread(target=lambda: found.append(second.evaluate()))
            other.start()
            other.join(60)
        return hear(self, clip, cache)

    monkeypatch.setattr(SpoofRun, "hear", hear_while_the_other_runs)
    assert [first.evaluate()] == found == [expected]


def test_sampled_scores_are_not_replaced_by_the_next_evaluation(cli, trained, tmp_path):
    folder = shutil.copytree(
        trained("spoof").folder.path, tmp_path / "run", ignore=shutil.ignore_patterns("evaluations")
    )
    for _ in range(2):
        cli("evaluate", folder, "--shots", 100)
    assert len({path.read_text() for path in folder.rglob("scores.txt")}) == 2


@pytest.mark.parametrize(("task", "name"), [("spoof", "scores.txt"), ("commands", "result.json")])
def test_an_evaluation_keeps_a_file_that_is_in_its_way(cli, trained, tmp_path, task, name):
    path = tmp_path / name
    path.write_text("mine")
    for _ in range(2):
        cli("evaluate", trained(task).folder.path, "--out", tmp_path)
    kept = path.with_stem(f"{path.stem}.earlier-1")
    assert kept.read_text() == "mine" != path.read_text()
    assert set(tmp_path.iterdir()) == {path, kept}


def test_synthesize_replaces_no_file_unasked(cli, trained, tmp_path):
    run, out = trained("tts"), tmp_path / "interview.wav"
    out.write_bytes(b"my only copy")
    assert "--overwrite" in cli("synthesize", run.folder.path, "Low.", "-o", out, fails=True)
    with pytest.raises(InputError, match="already exists"):
        run.synthesize("Low.", out)
    assert out.read_bytes() == b"my only copy"
    cli("synthesize", run.folder.path, "Low.", "-o", out, "--overwrite")
    assert b"generated" in out.read_bytes()
    cli("synthesize", run.folder.path, "Low.", "-o", out, fails=True)
    # A program may be run again, and replace the speech that it made the last time.
    run.synthesize("High.", out)


@pytest.mark.parametrize(
    ("name", "command"), [("index.html", ["report"]), ("mine.onnx", ["export", "--format", "onnx"])]
)
def test_reports_and_exports_replace_only_their_own_kind(cli, folder, tmp_path, name, command):
    (out := tmp_path / name).write_text("mine")
    assert "--overwrite" in cli(*command, folder, "-o", out, fails=True)
    assert out.read_text() == "mine"
    cli(*command, folder, "-o", out, "--overwrite")
    cli(*command, folder, "-o", out)
