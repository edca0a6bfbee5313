"""Speech recognition, on sentences of three tones."""

import json
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from torch import nn

import qspeech
from qspeech import InputError
from qspeech.asr.language import best_path, count_bigrams, log_chances
from qspeech.asr.run import AsrRun
from qspeech.asr.units import as_text, decode, suitable_units
from qspeech.data.clips import Clip
from qspeech.data.transcripts import plain
from tests import corpora


def test_librispeechs_layout_gives_texts_speakers_and_splits(corpus):
    splits = corpora.splits_of(corpus("asr"), "asr")
    speakers = {split: {clip.speaker for clip in clips} for split, clips in splits.items()}
    assert speakers == {"test": {"0"}, "validation": {"1"}, "train": set("234567")}
    assert {word for clip in splits["train"] for word in clip.label.split()} == set(corpora.PITCHES)


def test_it_learns_and_writes_its_transcripts(trained, cli, tmp_path):
    result = cli("evaluate", trained("asr").folder.path, "--out", tmp_path, "--json")
    assert (result["wer"], result["cer"], result["words"]) == (0, 0, 9)
    listed = json.loads((tmp_path / "transcripts.json").read_text())
    assert len(listed) == 5 and all(each["text"] == each["heard"] for each in listed)


def test_a_long_recording_is_transcribed_whole_with_the_times_of_its_words(trained, tmp_path):
    names = np.random.default_rng(0).choice(list(corpora.PITCHES), 140).tolist()
    said = [(0.1 + 0.5 * place, name) for place, name in enumerate(names)]
    (found,) = trained("asr").predict(corpora.write(tmp_path / "a.wav", corpora.spoken(said, 70.2)))
    assert found["text"] == " ".join(names)
    for word, (start, _) in zip(found["words"], said, strict=True):
        assert (word["start"], word["end"]) == pytest.approx((start, start + 1 / 3), abs=0.07)
    (silent,) = trained("asr").predict(corpora.write(tmp_path / "b.wav", np.zeros(999, np.float32)))
    assert (silent["text"], silent["words"]) == ("", [])


def test_error_rates_are_over_all_words_and_characters_together(trained):
    clips = [Clip("", None, text) for text in ("one two three", "four")]
    result = trained("asr").measure(clips, ["one too three four", ""], None)
    assert (result["wer"], result["cer"]) == (3 / 4, (1 + 5 + 4) / 17)
    assert AsrRun.summarise(result["outcomes"][:1])["wer"] == 2 / 3


def test_decoding_merges_repeats_unless_a_blank_parts_them():
    labels, path = ["", " ", "a", "l"], [1, 2, 2, 3, 0, 3, 1, 1, 0, 2]
    words = decode(9.0 * np.eye(4)[path], labels, "characters")
    assert [word[:3] for word in words] == [("all", 1, 6), ("a", 9, 10)]
    assert as_text(decode(np.eye(4)[[2, 2, 0, 2, 3]], labels, "words")) == "a a l"


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    logits, following = 2 * rng.normal(size=(6, 3)), 2 * rng.normal(size=(3, 3))

    def score(path):
        said = [0, *(unit for unit, _ in groupby(path) if unit), 0]
        return logits[range(6), path].sum() + sum(following[pair] for pair in pairwise(said))

    assert tuple(best_path(logits, following)) == max(product(range(3), repeat=6), key=score)


def test_bigrams_are_a_distribution_that_allows_every_pair():
    chances = np.exp(log_chances(count_bigrams([[1, 2], [1, 2], [1, 3]]), 4))
    assert chances.sum(1) == pytest.approx(1) and chances.min() > 0
    # Two of three, less the discount, and a fifth of the half that is spared.
    assert chances[1, 2] == pytest.approx((2 - 0.75) / 3 + 0.5 / 5)


def test_transcripts_and_their_units():
    assert plain("‘It’s  5 o'clock,’ — CAFE\u0301 नमस्ते!") == "it's 5 o'clock café नमस्ते"
    assert suitable_units(["go left", "go right"] * 5) == "words"
    assert suitable_units([f"word{number} go" for number in range(50)]) == "characters"


def test_characters_from_a_manifest(tmp_path):
    rows = ["path,text,speaker"]
    for number in range(6):
        corpora.write(tmp_path / f"{number}.wav", corpora.spoken([(0.1, "low")], 0.6, number))
        rows.append(f"{number}.wav,Low {'é' * number}!,s{number}")
    (table := tmp_path / "clips.csv").write_text("\n".join(rows), encoding="utf-8")
    options = corpora.SETTINGS["asr"] | {"epochs": 1}
    run = qspeech.train("asr", table, tmp_path / "run", **options)
    assert (run.facts["units"], run.facts["labels"]) == ("characters", ["", *" lowé"])
    table.write_text("\n".join(rows).replace("Low", "Low" * 20), encoding="utf-8")
    with pytest.raises(InputError, match="too short to hold their transcripts"):
        qspeech.train("asr", table, tmp_path / "other", **options)


def test_what_cannot_work_is_refused(corpus, tmp_path):
    class Classifier(nn.Linear):
        def __init__(self, n_outputs):
            super().__init__(1, n_outputs)

        def forward(self, waveforms):
            return super().forward(waveforms[:, :1])

    for options, message in (
        ({"model": Classifier}, r"logits \(batch, steps, 4\) and each clip's number of steps"),
        ({"shift": 0.1}, "'shift' cannot be 0.1"),
        ({"kernel_size": 3}, "'kernel_size' means nothing to ctc"),
    ):
        with pytest.raises(InputError, match=message):
            qspeech.train("asr", corpus("asr"), tmp_path / "run", **options)
