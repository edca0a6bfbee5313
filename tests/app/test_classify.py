"""Any labels, on clips of any length."""

import numpy as np
import onnxruntime
import pytest
import torch
from scipy import signal
from sklearn import metrics

import qspeech
from qspeech.classify.mixup import mixed_up
from qspeech.classify.run import ClassifyRun
from qspeech.data.audio import read_audio
from qspeech.task.waveforms.bandwidth import highest_hz
from qspeech.training.settings import settings
from tests import corpora


def test_whole_clips_are_learned_and_heard_to_their_end(trained, tmp_path):
    run = trained("classify")
    assert run.facts["rate"] == 16000 and run.evaluate(split="train")["accuracy"] > 0.9
    start = corpora.tone(300, 2)
    for name, end in {"a": corpora.tone(300, 9), "b": corpora.tone(1600, 9) / 2}.items():
        corpora.write(tmp_path / f"{name}.wav", np.concatenate([start, end]))
    corpora.write(tmp_path / "c.wav", corpora.tone(300, 0.05))
    together = run.predict(tmp_path)
    assert [each["label"] for each in together[:2]] == ["low", "high"]
    for each in together:
        assert run.predict(each["file"])[0]["score"] == pytest.approx(each["score"], abs=1e-5)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(10))
def test_the_figures_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, said = rng.choice(5, (2, 25), p=[0.55, 0.3, 0.1, 0.04, 0.01])
    assert ClassifyRun.summarise(np.stack([truth, said], 1)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, said),
            "uar": metrics.balanced_accuracy_score(truth, said),
            "macro_f1": metrics.f1_score(truth, said, average="macro"),
        }
    )


class Prior(torch.nn.Module):
    """It hears nothing, so it can learn only how much each class weighs."""

    def __init__(self, n_outputs):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(n_outputs))

    def forward(self, waveforms, lengths):
        return self.logits.expand(len(lengths), -1)


@pytest.mark.parametrize("balance", [False, True])
def test_balancing_weighs_the_classes_equally(balance, tmp_path):
    table = corpora.classify(tmp_path)
    table.write_text(table.read_text().replace("mid", "low"))
    options = {"epochs": 80, "learning_rate": 0.05, "label_smoothing": 0, "weight_decay": 0}
    run = qspeech.train(
        "classify", table, tmp_path / "run", model=Prior, balance=balance, **options
    )
    expected = [1 / 2, 1 / 2] if balance else [1 / 3, 2 / 3]
    assert run.model.logits.softmax(0).tolist() == pytest.approx(expected, abs=0.02)


def test_onnx_takes_any_lengths(trained, tmp_path):
    run = trained("classify")
    session = onnxruntime.InferenceSession(*qspeech.export(run, "onnx", tmp_path / "a.onnx"))
    paths = [corpora.write(tmp_path / f"{s}.wav", corpora.tone(500, s)) for s in (0.6, 3.3, 1)]
    clips = [read_audio(path, 16000) for path in paths]
    batch = np.stack([np.pad(clip, (0, 52800 - len(clip))) for clip in clips])
    (logits,) = session.run(None, {"waveforms": batch, "lengths": np.array(list(map(len, clips)))})
    expected = [each["score"] for each in run.predict(paths)]
    assert torch.tensor(logits).softmax(-1).amax(-1).tolist() == pytest.approx(expected, abs=1e-4)


def test_the_bands_end_where_the_corpus_does():
    hiss = torch.randn(3, 8000)
    assert highest_hz(hiss.numpy(), 16000) == 8000
    assert highest_hz(signal.resample(hiss.numpy(), 16000, axis=1), 16000) == 4000
    assert highest_hz(signal.resample(hiss.numpy(), 24000, axis=1), 48000) == 8000


def test_a_class_with_our_models_name_does_not_get_its_preset(corpus):
    class Encoder(torch.nn.Module):
        pass

    config = settings("classify", corpus("classify"), None, {"model": Encoder}).config
    assert (config.template, config.epochs) == ("low_qubit", 100)


def test_mixup_gives_each_label_its_clips_share_whatever_their_loudness():
    time = torch.arange(1600) / 1600
    tones = torch.stack([torch.sin(2 * torch.pi * cycles * time) for cycles in (20, 40, 60)])
    gains, lengths = torch.tensor([[1], [0.01], [0.3]]), torch.tensor([1600] * 3)
    rng = np.random.default_rng(0)
    mixed, _, chances = mixed_up((gains * tones, lengths, torch.eye(3)), 0.4, rng)
    torch.testing.assert_close((mixed / gains) @ tones.T / 800, chances, atol=1e-4, rtol=0)
    assert (chances.diagonal() >= 0.6).all() and (chances.diagonal() < 1).all()
    # Neither clip of a pair is cut, and silence stays finite.
    silent, longer, _ = mixed_up((0 * tones, torch.tensor([5, 9, 7]), torch.eye(3)), 0.4, rng)
    assert longer.tolist() == [7, 9, 9] and not silent.any()
