"""Every code block and `qspeech` command in the manual, on tiny corpora and a fake IBM service."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

import qspeech_core
import qspeech_layers
import qspeech_models
from qspeech.analysis.comparison.plan import plan
from qspeech.task.waveforms.config import MEL_SETTINGS
from tests import corpora
from tests.backends.fake_ibm import FakeService

ROOT = Path(__file__).parents[1]


def blocks_of(pages):
    texts = {page.name: page.read_text(encoding="utf-8") for page in sorted(pages)}
    pattern = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
    return {name: blocks for name, text in texts.items() if (blocks := pattern.findall(text))}


BLOCKS = blocks_of([ROOT / "README.md", *ROOT.glob("docs/*.md")])
CURRENT = {block for blocks in BLOCKS.values() for block in blocks}
# What today's manual still has is run there, apart from Python that a changed block may need.
BLOCKS |= {
    f"released {name}": [b for b in blocks if b[0] == "python" or b not in CURRENT]
    for name, blocks in blocks_of(ROOT.glob("tests/stored/manual-1/*.md")).items()
    if not CURRENT.issuperset(blocks)
}


@pytest.fixture
def workplace(tmp_path, monkeypatch, corpus, commands_run, deaf_recogniser, clean_registry):
    (tmp_path / "data").mkdir()
    for name, task in {
        "words": "commands",
        "asvspoof": "spoof",
        "digits": "tts",
        "phrases": "tts",
        "sentences": "asr",
    }.items():
        (tmp_path / "data" / name).symlink_to(corpus(task))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shutil.copytree(commands_run.folder.path, tmp_path / "runs" / "words")
    manifest = corpora.classify(tmp_path).read_text()
    (tmp_path / "emotions.csv").write_text(manifest.replace("label,speaker", "emotion,actor"))
    (tmp_path / "data" / "named").mkdir()
    for path, label, speaker in (row.split(",") for row in manifest.splitlines()[1:]):
        shutil.copy(tmp_path / path, tmp_path / "data" / "named" / f"{speaker}_1_{label}.wav")
    corpora.write(tmp_path / "clip.wav", corpora.tone(300))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shortened(words, settings):
    """A command's training, cut down to a moment."""
    if words[0] not in ("train", "compare"):
        return words
    tiny = settings(words[1]) | {"epochs": 1} | ({"layers": [1]} if words[1] == "spoof" else {})
    if words[1] == "classify" and "--encoder" in words:
        tiny = {"epochs": 1, "encoder": settings("spoof")["encoder"]}
    elif "duration" in words or "transformer" in words:
        own = corpora.DURATION_VOICE if "duration" in words else corpora.TRANSFORMER_VOICE
        tiny = {name: value for name, value in own.items() if name != "model"} | {"epochs": 1}
    elif words[1] == "tts" and "--grid" in words:
        tiny = {
            name: value for name, value in tiny.items() if name not in ("kernels", "n_circuits")
        }
    elif "--model" in words:
        tiny = {name: value for name, value in tiny.items() if name not in MEL_SETTINGS}
    named = [f"--{name}={tiny.pop(name)}" for name in ("epochs", "encoder") if name in tiny]
    fewer = ["--seeds=1", "--controls=classical"] if words[0] == "compare" else []
    return [*words, *named, *fewer, *(f"--set={name}={value}" for name, value in tiny.items())]


@pytest.mark.parametrize("page", BLOCKS)
def test_page(page, workplace, cli, settings, capsys):
    namespace = {"__name__": "page"}
    for language, code in BLOCKS[page]:
        if language == "python":
            capsys.readouterr()
            exec(code, namespace)
            if file := re.match(r"# (\w+\.py)\n", code):
                (workplace / file[1]).write_text(code)
        elif language == "output":
            assert capsys.readouterr().out == code
        elif language == "yaml":
            (workplace / "grid.yaml").write_text(code)
            assert plan("commands", ".", "grid.yaml", None, None, None, None, None, {}).arms
        for line in re.findall(r"^qspeech (?!demo).*", code, re.M):
            with pytest.MonkeyPatch.context() as patch:
                if "ibm_" in line:
                    FakeService(workplace / "jobs").install(patch.setattr)
                cli(*shortened(shlex.split(line, comments=True)[1:], settings))


def test_docstrings():
    packages = qspeech_core, qspeech_layers, qspeech_models
    public = (getattr(package, name) for package in packages for name in package.__all__)
    names = {getattr(thing, "__module__", "") for thing in public} | {"qspeech.tts.text.reading"}
    results = [
        doctest.testmod(importlib.import_module(n))
        for n in sorted(names)
        if n.startswith("qspeech")
    ]
    assert sum(result.attempted for result in results) > 20
    assert not any(result.failed for result in results)


def test_the_tutorial(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    assert "identity" in notebook.cells[-1].outputs[-1].data["text/plain"]
