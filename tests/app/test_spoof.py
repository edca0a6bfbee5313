import shutil

import numpy as np
import pytest

import qspeech
from qspeech import InputError
from qspeech.data.audio import read_clip
from qspeech.data.clips import SPLITS
from qspeech.spoof.recipe import SpoofRecipe
from qspeech.spoof.run import SpoofRun
from qspeech.spoof.windows import windows
from tests import corpora


def test_evaluate_writes_scores_that_score_agrees_with(cli, trained, corpus, tmp_path):
    found = cli("evaluate", trained("spoof").folder.path, "--out", tmp_path, "--json")
    assert (found["subset"], found["clips"], found["eer"]) == ("eval", 8, 0)
    assert 0 < found["eer_of_length"] <= 0.5
    scored = cli(
        "score",
        tmp_path / "scores.txt",
        "--keys",
        corpus("spoof") / "keys/DF/CM/trial_metadata.txt",
        "--json",
    )
    assert scored.items() <= found.items()
    assert "By attack" in cli("evaluate", trained("spoof").folder.path, "--subset", "progress")


@pytest.mark.parametrize(
    "backend",
    [{"backend": "aer", "noise": "depolarizing_2q=0.02"}, {"backend": "ibm", "qpu": "fake_manila"}],
    ids=str,
)
def test_the_detector_runs_on_other_backends(trained, backend):
    run = trained("spoof")
    run.use(**backend)
    assert run.evaluate(limit=4)["eer"] == 0


def test_verdicts(trained, tmp_path):
    real, fake = corpora.tone(300, 2), corpora.tone(300, 2, hiss=0.2)
    hiss = 0.01 * np.random.default_rng(0).standard_normal(32000)
    files = {
        "a": real,
        "b": fake,
        "c": np.concatenate([real, 0 * real, fake]),
        "d": 0 * real,
        "e": hiss,
        "f": real[:4000],
    }
    for name, samples in files.items():
        corpora.write(tmp_path / f"{name}.wav", samples)
    a, b, mixed, *rest = trained("spoof").predict(tmp_path)
    assert (a["label"], b["label"]) == ("bonafide", "spoof") and a["score"] > b["score"]
    assert [(w["start"], w["label"]) for w in mixed["windows"]] == list(
        enumerate(["bonafide"] * 2 + ["undecided"] * 2 + ["spoof"] * 2)
    )
    assert [(each["label"], each["score"]) for each in rest] == [("undecided", None)] * 3


@pytest.mark.parametrize("total", [5, 16, 17, 31, 100])
def test_windows_do_not_depend_on_how_the_audio_arrives(total):
    samples = np.arange(total, dtype=np.float32)
    found = list(windows(np.array_split(samples, 7), 16))
    assert [start for start, _ in found] == [start for start, _ in windows([samples], 16)]
    assert all(np.array_equal(window, samples[start : start + 16]) for start, window in found)
    assert total - 3 <= found[-1][1][-1] < total


def test_unreadable_trials_fail_by_id_and_a_rerun_scores_only_those(trained, tmp_path, monkeypatch):
    run, data = trained("spoof"), corpora.spoof(tmp_path)
    damaged = data / "ASVspoof2021_DF_eval/flac/DF_E_003.flac"
    whole, expected = damaged.read_bytes(), run.evaluate(data)
    damaged.write_bytes(whole[:9000])
    with pytest.raises(InputError, match=r"1 trials cannot be scored:\nDF_E_003"):
        run.evaluate(data)
    damaged.unlink()
    with pytest.raises(InputError, match="no audio file: DF_E_003"):
        run.evaluate(data)
    damaged.write_bytes(whole)
    heard, hear = [], SpoofRun.hear
    monkeypatch.setattr(
        SpoofRun,
        "hear",
        lambda self, clip, cache: heard.append(clip.name) or hear(self, clip, cache),
    )
    assert run.evaluate(data)["cllr"] == pytest.approx(expected["cllr"], abs=1e-5)
    assert heard == ["DF_E_003"]


def test_frozen_features_are_cached_and_the_run_needs_no_encoder_folder(
    corpus, settings, tmp_path, monkeypatch
):
    options = settings("spoof") | {
        "preset": "frozen",
        "layers": [0, 1],
        "copies": 1,
        "codecs": 1.0,
        "rawboost": 1.0,
        "epochs": 2,
    }
    options["encoder"] = shutil.copytree(options["encoder"], tmp_path / "encoder")
    first = qspeech.train("spoof", corpus("spoof"), tmp_path / "first", **options)
    assert len(first.model.encoder.encoder.layers) == 1
    with monkeypatch.context() as patch:
        patch.setattr("qspeech.spoof.listening.features", None)
        qspeech.train("spoof", corpus("spoof"), tmp_path / "second", control="identity", **options)
    corpora.encoder(large=False).save_pretrained(tmp_path / "encoder")
    other = qspeech.train("spoof", corpus("spoof"), tmp_path / "third", **options)
    assert other.listener.cache.path != first.listener.cache.path
    shutil.rmtree(tmp_path / "encoder")
    moved = qspeech.load(tmp_path / "first")
    clip = next(clip for clip in moved.evaluation_clips() if clip.name == "DF_E_001")
    assert moved.predict(clip.path)[0]["score"] == pytest.approx(
        first.infer([clip])[0][0], abs=1e-5
    )


def test_the_paper_preset_with_gradient_checkpointing(corpus, settings, tmp_path):
    run = qspeech.train(
        "spoof",
        corpus("spoof"),
        tmp_path,
        preset="paper",
        gradient_checkpointing=True,
        encoder=settings("spoof")["encoder"],
        epochs=1,
    )
    assert (run.facts["layers"], run.model.encoder.is_gradient_checkpointing) == ([2], True)
    # Adam's first step moves each weight by its learning rate.
    before, after = (
        e.encoder.layers[0].feed_forward.output_dense.weight
        for e in (corpora.encoder(), run.model.encoder)
    )
    assert (after - before).abs().max().item() == pytest.approx(2e-5, rel=0.01)


@pytest.mark.parametrize(
    "layout", ["folders", "split folders", "in the wild", "table", "asvspoof 5", "2021 la"]
)
def test_layouts(layout, tmp_path):
    trials = [(f"T{n:02}", ("bonafide", "spoof")[n % 2], SPLITS[n // 2 % 3]) for n in range(12)]
    homes = {
        "folders": "{kind}/{name}.wav",
        "split folders": "{split}/{kind}/{name}.wav",
        "in the wild": "{name}.wav",
        "table": "audio/{kind}/{name}.wav",
        "asvspoof 5": "flac_T/{name}.flac",
        "2021 la": "ASVspoof2021_LA_eval/flac/{name}.flac",
    }
    tables = {
        "in the wild": ("meta.csv", "{name}.wav,Speaker {name},{label}", "file,speaker,label\n"),
        "table": ("mine.csv", "audio/{kind}/{name}.wav;{kind};{split}", "Path;Label;Split\n"),
        "asvspoof 5": ("ASVspoof5.train.tsv", "S {name} M - - - AC1 A01 {label} -", ""),
        "2021 la": (
            "keys/LA/CM/trial_metadata.txt",
            "S {name} alaw ita A01 {label} notrim eval",
            "",
        ),
    }
    rows = [
        {"name": n, "label": label, "split": s, "kind": "Fake" if label == "spoof" else "Real"}
        for n, label, s in trials
    ]
    for row in rows:
        corpora.write(tmp_path / homes[layout].format(**row), corpora.tone(300, 0.2))
    if layout in tables:
        name, line, header = tables[layout]
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(header + "\n".join(line.format(**row) for row in rows))
    splits = corpora.splits_of(tmp_path / "mine.csv" if layout == "table" else tmp_path, "spoof")
    found = sorted(
        (clip.path.stem, clip.label, split)
        for split, clips in splits.items()
        for clip in clips
        if clip.path.is_file()
    )
    declared = 3 if layout in ("split folders", "table") else 2
    assert [row[:declared] for row in found] == [row[:declared] for row in trials]


def test_asvspoof_5_also_gets_the_table_that_its_scorer_reads(trained, corpus, tmp_path):
    shutil.copytree(corpus("spoof") / "ASVspoof2021_DF_eval/flac", tmp_path / "flac_E_eval")
    keys = tmp_path / "ASVspoof5.eval.track_1.tsv"
    kinds = "bonafide", "spoof"
    keys.write_text("".join(f"S DF_E_00{n} M - 0 - - A1 {kinds[n % 2]} -\n" for n in range(4)))
    found = trained("spoof").evaluate(tmp_path, out=tmp_path / "out")
    header, *rows = (tmp_path / "out/scores.tsv").read_text().splitlines()
    assert header == "filename\tcm-score"
    assert [row.split("\t")[0] for row in rows] == [f"DF_E_00{n}" for n in range(4)]
    assert qspeech.score(tmp_path / "out/scores.tsv", keys)["cllr"] == found["cllr"]


@pytest.mark.parametrize("frozen", [False, True])
def test_with_segments_an_epoch_has_every_window_once(
    frozen, corpus, settings, tmp_path, monkeypatch
):
    heard, load = [], SpoofRecipe.load

    def recording(self, clips, rng):
        inputs, lengths, _ = batch = load(self, clips, rng)
        if rng is not None:
            heard.extend(
                row[:length].numpy().tobytes() for row, length in zip(inputs, lengths, strict=True)
            )
        return batch

    monkeypatch.setattr(SpoofRecipe, "load", recording)
    options = settings("spoof") | {"epochs": 1, "segments": True, "frozen": frozen}
    run = qspeech.train("spoof", corpus("spoof"), tmp_path, **options)
    clips = [read_clip(clip, 16000) for clip in run.evaluation_clips(split="train")]
    expected = [
        window.astype(np.float32).tobytes()
        for samples in clips
        for window in (
            run.clip_features(samples) if frozen else dict(windows([samples], 16000)).values()
        )
    ]
    assert len(heard) == len(set(heard)) == len(expected) > len(clips)
    assert frozen or sorted(heard) == sorted(expected)
