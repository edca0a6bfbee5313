"""Pretrained encoders for any label, the probe that chooses their layer, and several corpora."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import qspeech
from qspeech import InputError
from qspeech.data.clips import Clip
from qspeech.spoof.recipe import _attack_by_attack
from qspeech.task.encoders import probing
from tests import corpora

QUICK = {"epochs": 30, "batch_size": 8, "n_circuits": 4, "size": 8, "learning_rate": 0.02}


@pytest.fixture(scope="module", params=["encoder", "whisper"])
def encoder(request, tmp_path_factory):
    getattr(corpora, request.param)().save_pretrained(folder := tmp_path_factory.mktemp("encoder"))
    return folder


def test_a_frozen_encoder_learns_any_labels_and_its_run_needs_no_download(
    encoder, corpus, tmp_path
):
    own = shutil.copytree(encoder, tmp_path / "encoder")
    trained = qspeech.train("classify", corpus("classify"), tmp_path / "run", encoder=own, **QUICK)
    shutil.rmtree(own)
    run, errors = qspeech.load(tmp_path / "run"), trained.facts["probe_errors"]
    assert run.facts["layers"] == [1 + np.argmin(errors)] and len(errors) == 2
    # Training read cached features, and this encodes the audio.
    accuracy = run.evaluate(split="validation")["accuracy"]
    assert accuracy == run.folder.history()[-1]["validation_accuracy"] == 1
    assert "Noise and shots" in qspeech.report(run).read_text(encoding="utf-8")


def test_onnx_matches_torch(encoder, corpus, tmp_path):
    pooling = "statistics" if "whisper" in (encoder / "config.json").read_text() else "recurrent"
    options = {"epochs": 1, "layers": 1, "encoder": encoder, "pooling": pooling}
    run = qspeech.train("classify", corpus("classify"), tmp_path / "run", **options)
    session = onnxruntime.InferenceSession(*qspeech.export(run, "onnx"))
    samples = json.loads(session.get_modelmeta().custom_metadata_map["samples"])
    waveforms = 0.1 * torch.randn(3, samples or 12_345)
    (found,) = session.run(None, {"waveforms": waveforms.numpy()})
    np.testing.assert_allclose(found, run.model(waveforms).detach(), atol=1e-4)


def test_an_encoder_can_be_tuned_too(encoder, corpus, tmp_path):
    options = QUICK | {"epochs": 1, "layers": 1, "encoder": encoder}
    frozen, tuned = (
        qspeech.train(
            "classify", corpus("classify"), tmp_path / name, **options | more
        ).model.encoder
        for name, more in (("a", {}), ("b", {"frozen": False, "gradient_checkpointing": True}))
    )
    changes = [
        (a - b).abs().max() for a, b in zip(frozen.parameters(), tuned.parameters(), strict=True)
    ]
    assert 0 < max(changes) < 1e-3


def test_the_probe_finds_the_layer_that_tells_new_clips_apart(monkeypatch):
    rng = np.random.default_rng(0)
    clips = [Clip(str(number), Path(), "abc"[number % 3]) for number in range(240)]
    pooled = {clip.name: rng.normal(size=(4, 20)) for clip in clips}
    for number, clip in enumerate(clips):
        pooled[clip.name][2, number % 3] += 4
        # This one separates only the training clips.
        pooled[clip.name][1, number % 3] += 9 * (number < 150)
    monkeypatch.setattr(probing, "_pooled", lambda *_: pooled)
    splits = {"train": clips[:150], "validation": clips[150:]}
    first, second, third = probing.probe_errors(
        "", splits, probing.Probing(None, lambda c: c.name), "cpu"
    )
    assert second < 0.05 and min(first, third) > 0.5


def test_a_detectors_probe_is_judged_on_an_attack_that_it_has_not_learned():
    def clips(split):
        spoofs = [Clip(f"{split} {a}", Path(), "spoof", {"attack": a}) for a in "ABC"]
        return [Clip(f"{split} real", Path(), "bonafide", {"attack": "-"}), *spoofs]

    trials = _attack_by_attack(clips("train"), clips("dev"))
    assert len(trials) == 3
    assert [[clip.name for clip in part] for part in trials[1]] == [
        ["train real", "train A", "train C"],
        ["dev real", "train B", "dev B"],
    ]


def test_a_frozen_detectors_comparison_has_the_probe_as_a_row(corpus, settings, tmp_path):
    options = settings("spoof") | {
        "epochs": 2,
        "layers": "probe",
    }
    found = qspeech.compare("spoof", corpus("spoof"), tmp_path, preset="frozen", seeds=1, **options)
    *_, probe = found["rows"]
    assert len(found["rows"]) == 6 and probe["model"] == "probe" and not found["failures"]
    model = qspeech.load(next(tmp_path.glob("runs/probe-*"))).model
    assert [tuple(p.shape) for p in model.parameters() if p.requires_grad] == [(2, 32), (2,)]


def test_several_corpora_give_one_table(trained, corpus, cli, tmp_path):
    run, first = trained("spoof").folder.path, corpus("spoof")
    for number in range(4):
        kind, hiss = (("real", 0.003), ("fake", 0.2))[number % 2]
        corpora.write(
            tmp_path / "wild" / kind / f"{number}.wav", corpora.tone(500, seed=number, hiss=hiss)
        )
    both = "--data", first, "--data", tmp_path / "wild", "--out", tmp_path / "out"
    found = cli("evaluate", run, *both, "--json")["corpora"]
    assert [(name, own["clips"]) for name, own in found.items()] == [
        (str(first), 8),
        (str(both[3]), 4),
    ]
    assert found[str(first)]["eer"] == trained("spoof").evaluate()["eer"]
    assert len((tmp_path / "out" / "2" / "scores.txt").read_text().splitlines()) == 4
    assert "Results by corpus" in cli("evaluate", run, *both)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "encoder"}, "needs --encoder"),
        ({"encoder": "x", "shift": 0.1}, "shift must be 0"),
        ({"layers": 3}, "'layers' means nothing to mel"),
        ({"model": "qm5", "channels": 8}, "'channels' means nothing to qm5"),
        ({"model": "qm5", "background": "noise"}, "unless background_share is above 0"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(options, message, corpus, tmp_path):
    with pytest.raises(InputError, match=message):
        qspeech.train("classify", corpus("classify"), tmp_path / "run", **options)
