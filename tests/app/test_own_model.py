"""A user's network, in a file outside the project, through every command."""

import json
import runpy
import shutil
from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import qspeech
from benchmarks.sdk_models import PENNYLANE
from qspeech import InputError
from qspeech.data.audio import read_audio
from qspeech.task.hooks import MODELS
from qspeech.task.source import source_digest
from qspeech_core import import_circuit
from qspeech_layers import VQC, LowQubitVQC, adopt
from qspeech_models import QTacotron
from tests import corpora

NET = """
import torch
from torch import nn
from qspeech_layers import QConv1d

WIDTH = 8


class Net(nn.Module):
    def __init__(self, n_outputs, **quantum):
        super().__init__()
        self.frames = nn.Conv1d(1, WIDTH, 64, 800)
        self.mix = QConv1d(WIDTH, WIDTH, 1, **quantum)
        self.out = nn.Linear(WIDTH, n_outputs)

    def forward(self, waveforms, lengths):
        x = self.mix(10 * self.frames(waveforms[:, None]).abs())
        valid = 800 * torch.arange(x.shape[-1]) + 64 <= lengths[:, None]
        return self.out((x * valid[:, None]).sum(-1) / valid.sum(-1, keepdim=True))
"""
QUICK = {"epochs": 1, "n_circuits": 1}


@pytest.fixture
def net(tmp_path):
    (tmp_path / "net.py").write_text(NET)
    return tmp_path / "net.py"


@pytest.fixture
def train(corpus, tmp_path):
    def call(model, task="classify", name="run", **options):
        return qspeech.train(task, corpus(task), tmp_path / name, model=model, **QUICK | options)

    return call


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("task", ["classify", "commands", "spoof"])
def test_every_command_takes_it(task, cli, net, corpus, tmp_path):
    model, run = ("--model", f"{net}:Net"), tmp_path / "run"
    quick = "--epochs", 2, "--n-circuits", 1
    cli("train", task, "--data", corpus(task), "--out", run, *model, *quick)
    noisy = "--noise", "depolarizing_2q=0.05", "--limit", 3, "--json"
    on_aer, on_native = (
        cli("evaluate", run, *model, "--backend", b, *noisy) for b in ("aer", "native")
    )
    opened = qspeech.load(run, model=runpy.run_path(str(net))["Net"])
    assert on_aer[opened.metric] == on_native[opened.metric] and on_aer["backend"] == "aer"
    clip = corpora.write(tmp_path / "clip.wav", corpora.tone(300, 1.0))
    (said,) = cli("predict", run, clip, *model, "--json")
    assert cli("inspect", run, *model, "--json")["circuits"][0]["layers"] == {"mix": 1}
    page = qspeech.report(run, model=f"{net}:Net").read_text(encoding="utf-8")
    assert "Noise and shots" in page and "quantum_blocks" not in page
    cli("export", run, "--format", "onnx", *model)
    session, x = (
        onnxruntime.InferenceSession(run / "model.onnx"),
        read_audio(clip, opened.facts["rate"]),
    )
    if task == "spoof":
        x = np.resize(x, 64000)
        expected = opened.model(torch.tensor(x)[None], torch.tensor([64000])).detach()
        np.testing.assert_allclose(
            session.run(None, {"waveforms": x[None]})[0], expected, atol=1e-4
        )
        return
    inputs = {"waveforms": x[None], "lengths": np.array([len(x)])}
    (logits,) = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    assert torch.tensor(logits).softmax(-1).max() == pytest.approx(said["score"], abs=1e-4)


class Deaf(nn.Module):
    """It passes no keyword on, and takes no notice of padding."""

    def __init__(self, n_outputs, **quantum):
        super().__init__()
        self.frames, self.out = nn.Conv1d(1, 4, 64, 800), LowQubitVQC(4, n_outputs)

    def forward(self, waveforms):
        return self.out(self.frames(waveforms[:, None]).abs().mean(-1))


@pytest.mark.parametrize("passes_keywords_on", [True, False])
def test_it_gets_every_control_without_writing_one(passes_keywords_on, net, corpus, tmp_path):
    model = f"{net}:Net" if passes_keywords_on else Deaf
    result = qspeech.compare(
        "classify", corpus("classify"), tmp_path / "out", model=model, seeds=1, epochs=1
    )
    runs = {name.partition("-")[0]: tmp_path / "out" / "runs" / name for name in result["runs"]}
    found = {name: qspeech.load(path, model=model).model for name, path in runs.items()}
    kinds = {
        name: {type(module).__name__ for module in own.modules()} for name, own in found.items()
    }
    pairs = {
        name: [
            sum(len(g.qubits) == 2 for g in m.circuit.gates)
            for m in own.modules()
            if isinstance(m, VQC)
        ]
        for name, own in found.items()
    }
    assert pairs == {
        "quantum": [4],
        "unentangled": [0],
        "identity": [],
        "linear": [],
        "classical": [],
    }
    assert "Identity" in kinds["identity"] and "LinearControl" in kinds["linear"]
    assert kinds["classical"] - {"Net", "Deaf"} == {"Conv1d", "Linear"}


def test_a_result_does_not_depend_on_the_batch_even_if_the_model_hears_padding(train):
    run = train(Deaf, n_circuits=8)
    clips = run.evaluation_clips(split="train")
    with torch.no_grad():
        assert_close(run.infer(clips), [run.infer([clip])[0] for clip in clips])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Deaf, {"n_qubits": 3}, "'n_qubits' changes nothing in Deaf"),
        (Deaf, {"quantum_blocks": [2]}, "'quantum_blocks' means nothing to Deaf"),
        (Deaf(3), {}, "not an instance"),
        (
            lambda n_outputs: Deaf(n_outputs + 1),
            {},
            r"to \(batch, 3\); for one clip it gave \(1, 4\)",
        ),
        (lambda: None, {}, "must take"),
        (lambda n: nn.Linear(16000, n), {"control": "identity"}, "has no quantum layer"),
        (lambda n: nn.Linear(16000, n), {"shots": 5}, "cannot honour shots"),
        ("tacotron", {}, "for another task"),
        ("nowhere.py:Net", {}, "is not a file"),
        ("net.py", {}, "name the class too"),
        ("Net", {}, "unknown model 'Net'"),
    ],
)
def test_what_cannot_work_is_refused_before_training(train, tmp_path, model, options, message):
    with pytest.raises(InputError, match=message):
        train(model, n_circuits=8, **options)
    assert not (tmp_path / "run").exists()


def test_opening_a_run_never_runs_code_from_its_folder(
    train, net, tmp_path, monkeypatch, clean_registry
):
    run = train(f"{net}:Net").folder.path
    (run / "net.py").write_text("raise SystemExit('it ran')")
    monkeypatch.chdir(run)
    monkeypatch.syspath_prepend(run)
    stored = json.loads((run / "config.json").read_text())
    for name, source in (("net.py:Net", None), ("net:Net", "0"), ("Net", stored["source"])):
        changed = stored | {"config": stored["config"] | {"model": name}, "source": source}
        (run / "config.json").write_text(json.dumps(changed))
        for opening in (qspeech.load, lambda run: train(None, name="tuned", init=run)):
            with pytest.raises(InputError, match=r"Hand the model in|unknown model"):
                opening(run)
    MODELS.register("Net", runpy.run_path(str(net))["Net"])
    assert qspeech.load(run).evaluate()["clips"]


def test_an_edit_is_noticed(train, net, corpus, tmp_path):
    def compared():
        options = {"model": model, "seeds": 1, "controls": "none", **QUICK}
        return qspeech.compare("classify", corpus("classify"), tmp_path / "out", **options)["runs"]

    model = f"{net}:Net"
    run, runs = train(model).folder.path, compared()
    edit(net, "WIDTH = 8\n", "# A comment.\nWIDTH = 8\nEPOCHS = 3\n")
    assert train(model, resume=True).folder.path == run and compared() == runs
    edit(net, "10 * self", "(5 + 5.0) * self")
    assert qspeech.load(run, model=model).evaluate()["clips"]
    edit(net, ".abs()", ".relu()")
    with pytest.raises(InputError, match="digest of the model's code"):
        train(model, resume=True)
    with pytest.raises(InputError, match="has been edited"):
        qspeech.load(run, model=model)
    assert compared() != runs


def test_the_digest_reaches_helpers_constants_and_arguments():
    def digest(text):
        exec(text, space := {"__name__": "notebook"})
        return source_digest(space["Net"])

    text = "SCALE = 2\ndef helper(x, k=1): return SCALE * x\nclass Base:\n size = 3\n"
    text += "class Net(Base):\n def forward(self, x): return [helper(v) for v in x]"
    edits = ("2", "5"), ("k=1", "k=0"), ("*", "+"), ("3", "4"), ("helper(v)", "helper(-v)")
    assert len({digest(text), *(digest(text.replace(*pair)) for pair in edits)}) == 6
    assert digest(text) == digest(f"\n\n{text}\nOTHER = 1")
    assert source_digest(partial(Deaf, a=1)) != source_digest(partial(Deaf, a=2))


def test_a_voice_of_ones_own(corpus, tmp_path):
    def voice(n_outputs, n_symbols, reduction, **quantum):
        return QTacotron(n_symbols, n_outputs, 8, reduction, 2, **quantum)

    options = {"model": voice, "n_mels": 16, "control": "classical", **QUICK}
    qspeech.train("tts", corpus("tts"), tmp_path, **options)
    run = qspeech.load(tmp_path, model=voice)
    assert type(run.model.attention_cell) is nn.GRUCell and len(run.synthesize("low").samples)


@pytest.mark.parametrize("labels", [{"low": "bass"}, {"high": None}], ids=["renamed", "fewer"])
def test_fine_tuning_takes_new_labels(commands_run, tmp_path, labels):
    data = corpora.commands(tmp_path / "words")
    for old, new in labels.items():
        (data / old).rename(data / new) if new else shutil.rmtree(data / old)
    options = {"init": commands_run.folder.path, "epochs": 1, "learning_rate": 1e-9}
    tuned = qspeech.train("commands", data, tmp_path / "run", **options)
    assert tuned.labels == sorted(path.name for path in data.iterdir())
    assert_close(
        list(tuned.model.blocks.parameters()), list(commands_run.model.blocks.parameters())
    )
    theirs = commands_run.model.classifier.weight
    assert not any(
        torch.allclose(a, b, atol=1e-3) for a in tuned.model.classifier.weight for b in theirs
    )


def test_fine_tuning_refuses_another_shape(commands_run, corpus, tmp_path):
    with pytest.raises(InputError, match="does not fit"):
        qspeech.train(
            "commands", corpus("commands"), tmp_path, init=commands_run.folder.path, depth=2
        )


class Adopting(torch.nn.Module):
    def __init__(self, n_outputs, **quantum):
        super().__init__()
        self.front, self.back = torch.nn.Conv1d(1, 5, 400, 400), torch.nn.Linear(5, n_outputs)
        self.circuit = adopt(PENNYLANE["IQPEmbedding"].build(), torch.zeros(2, 5))

    def forward(self, waveforms, lengths):
        return self.back(self.circuit(self.front(waveforms[:, None]).amax(-1)))


def test_an_adopted_model_trains_compares_and_exports(corpus, tmp_path):
    data = corpus("classify")
    run = qspeech.train("classify", data, tmp_path / "run", model=Adopting, epochs=1)
    exact = run.evaluate()["accuracy"]
    assert qspeech.load(run.folder.path, "aer", model=Adopting).evaluate()["accuracy"] == exact
    qspeech.export(run, "qasm", tmp_path / "qasm")
    (file,) = (tmp_path / "qasm").iterdir()
    assert import_circuit(file).n_inputs == 5
    assert qspeech.report(run).exists()
    qspeech.export(run, "onnx", tmp_path / "model.onnx")
    x, lengths = run.example()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    given = zip(session.get_inputs(), (x.numpy(), lengths.numpy()), strict=False)
    (found,) = session.run(None, {each.name: value for each, value in given})
    np.testing.assert_allclose(found, run.model(x, lengths).detach(), atol=1e-4)
    qspeech.compare("classify", data, tmp_path / "table", model=Adopting, epochs=1, seeds=1)
    assert len(list((tmp_path / "table" / "runs").iterdir())) == 5
