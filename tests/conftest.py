import gc
import json
import os
from functools import cache
from types import SimpleNamespace

import pytest
import torch

import qspeech
from qspeech.cli import main
from qspeech_core._plugins.registry import registry
from tests import corpora
from tests.backends.fake_ibm import FakeService

# With every SDK imported, a full collection scans millions of lasting objects.
gc.set_threshold(20_000, 50, 100)

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores, and OpenMP threads that wait for each other crawl.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    """Keep the tests' caches and journals out of the user's own."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(QSPEECH_CACHE=str(home / "cache"), XDG_STATE_HOME=str(home / "state"))
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def clean_registry():
    registry.cache_clear()
    yield
    registry.cache_clear()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A task's tiny corpus. Tests that change one make their own."""
    root = tmp_path_factory.mktemp("corpora")
    return cache(lambda task: getattr(corpora, task)(root / task))


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    @cache
    def of(task):
        if task != "spoof":
            return corpora.SETTINGS[task]
        folder = tmp_path_factory.mktemp("encoder")
        corpora.encoder().save_pretrained(folder)
        return corpora.SETTINGS[task] | {"encoder": str(folder)}

    return of


@pytest.fixture(scope="session")
def trained(tmp_path_factory, corpus, settings):
    """A task's tiny run, trained once and opened afresh for each test."""
    root = tmp_path_factory.mktemp("runs")
    train = cache(lambda task: qspeech.train(task, corpus(task), root / task, **settings(task)))
    return lambda task: qspeech.load(train(task).folder.path)


@pytest.fixture
def commands_run(trained):
    return trained("commands")


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each pause between two tries, none of which is really waited."""
    waited = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=waited.append))
    return waited


@pytest.fixture
def service(tmp_path, monkeypatch, waits):
    """IBM's service in memory, with jobs of 2,000 shots at most, and an empty default journal."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("qspeech_qiskit._sampler.MAX_EXECUTIONS", 2000)
    return FakeService(tmp_path / "jobs").install(monkeypatch.setattr)


@pytest.fixture
def deaf_recogniser(monkeypatch):
    """Whisper needs a download, so this stands in, and hears "low" in everything."""
    monkeypatch.setattr(
        "qspeech.tts.recognition.Recogniser.transcribe",
        lambda self, speech, rate: ["Low."] * len(speech),
    )


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Returns its standard output, or with `fails` its errors."""

    def call(*arguments, fails=False):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, printed.err
        return (
            printed.err
            if fails
            else json.loads(printed.out)
            if "--json" in arguments
            else printed.out
        )

    return call
