"""Keyword spotting, on a corpus of three tones of which two are keywords."""

import shutil
import tracemalloc

import numpy as np
import pytest

import qspeech
from qspeech import InputError
from qspeech.keywords.config import KeywordsConfig
from qspeech.keywords.events import threshold_for
from qspeech.keywords.negatives import other_speech, silences
from tests import corpora

SAID = [(0.0, "low"), (3.0, "mid"), (6.0, "high"), (7.5, "high"), (70.0, "low"), (74.6, "high")]
WANTED = [(time + 1 / 6, name) for time, name in SAID if name != "mid"]


@pytest.fixture
def run(trained):
    return trained("keywords")


def assert_found(events):
    assert [event["label"] for event in events] == [name for _, name in WANTED]
    for event, (time, _) in zip(events, WANTED, strict=True):
        assert event["start"] <= time <= event["end"] <= 75


def test_a_long_recording_gives_each_keyword_with_its_time(run, cli, tmp_path):
    file = corpora.write(tmp_path / "long.flac", corpora.spoken(SAID, 75))
    (found,) = cli("predict", run.folder.path, file, "--json")
    assert_found(found["events"])
    assert "no keyword" in cli("predict", run.folder.path, file, "--threshold=1")
    assert "above 0" in cli("predict", run.folder.path, file, "--threshold=0", fails=True)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_the_size_of_chunks_changes_nothing(run, rate):
    samples, found = (2**15 * corpora.spoken(SAID, 75, rate=rate)).astype(np.int16), []
    for borders in ([], np.sort(np.random.default_rng(0).integers(len(samples), size=300))):
        spotter = run.spotter(rate)
        events = [event for chunk in np.split(samples, borders) for event in spotter.feed(chunk)]
        found.append(events + spotter.finish())
        assert_found(found[-1])
    for whole, chunked in zip(*found, strict=True):
        assert whole == pytest.approx(chunked, abs=1e-4)
    with pytest.raises(InputError, match="has finished"):
        spotter.feed(samples)
    with pytest.raises(InputError, match="one channel"):
        run.spotter().feed(np.zeros((100, 2)))


def test_a_stream_takes_constant_memory(run):
    spotter, chunk, sizes = run.spotter(), corpora.spoken([], 5, rate=8000), []
    tracemalloc.start()
    for _ in range(2):
        assert not [event for _ in range(10) for event in spotter.feed(chunk)]
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < sizes[0] + 20_000


def test_evaluation_streams_every_clip_and_keeps_the_protocols_shares(run):
    result = run.evaluate(split="train")
    assert result["labels"] == ["low", "high", "_unknown_", "_silence_"]
    low, high, unknown, silence = np.sum(result["confusion"], 1)
    assert unknown == silence == np.ceil((low + high) / 10) < low
    assert result["clips"] == 3 * low + silence
    assert result["minutes"] == pytest.approx(2 * result["clips"] / 60)
    assert (result["recall"], result["false_alarms"], result["accuracy"]) == (1, 0, 1)


def test_the_threshold_allows_what_was_asked_and_no_more():
    scores = [0.9, 0.5, 0.7, 0.7]
    for allowed, reached in ((0, 0), (1.9, 1), (2, 1), (3, 3), (9, 4)):
        assert sum(score >= threshold_for(scores, allowed) for score in scores) == reached


def test_other_speech_is_split_and_holds_no_keyword(corpus, tmp_path):
    splits = other_speech(corpus("asr"), 8000, ["low"])
    texts = dict(
        line.split(" ", 1)
        for f in corpus("asr").rglob("*.txt")
        for line in f.read_text().splitlines()
    )
    kept = {clip.name for part in splits.values() for clip in part}
    assert kept == {name for name, text in texts.items() if "LOW" not in text}
    assert {clip.name[0] for clip in splits["test"]} == {"0"}
    file = corpora.write(tmp_path / "talk.wav", corpora.spoken([], 45))
    pieces = other_speech(file, 8000, ["low"])
    assert sorted(clip.start for part in pieces.values() for clip in part) == [0, 9, 18, 27, 36]


def test_no_split_hears_anothers_noise(corpus):
    files = list(corpus("keywords").glob("_background_noise_/*"))
    spans = [silences(files, KeywordsConfig(), s, 20) for s in ("train", "validation", "test")]
    assert [(own[0].start, own[-1].end) for own in spans] == [(0, 6), (6, 8), (8, 10)]


def test_all_labels_need_other_speech_and_noise_is_generated_if_there_is_none(corpus, tmp_path):
    data = shutil.copytree(corpus("keywords"), tmp_path / "d", ignore=shutil.ignore_patterns("_b*"))
    options = corpora.SETTINGS["keywords"] | {"keywords": None, "epochs": 1}
    with pytest.raises(InputError, match="--other-speech"):
        qspeech.train("keywords", data, tmp_path / "run", **options)
    with pytest.raises(InputError, match="unknown keyword 'lo'; did you mean 'low'"):
        qspeech.train("keywords", data, tmp_path / "run", **options | {"keywords": "lo"})
    talk = corpora.write(tmp_path / "talk.wav", corpora.tone(2500, 45))
    run = qspeech.train("keywords", data, tmp_path / "run", other_speech=talk, **options)
    assert np.sum(run.evaluate()["confusion"], 1).all()


def test_other_speech_that_training_heard_is_never_tested(corpus, tmp_path):
    def tested(place):
        run.other_speech = place
        clips = run.evaluation_clips()
        return {clip.name for clip in clips if clip.name.startswith("talk")}

    for number in range(12):
        corpora.write(tmp_path / "a" / f"talk{number}.wav", corpora.tone(2500, seed=number))
    options = corpora.SETTINGS["keywords"] | {"epochs": 1, "other_speech": tmp_path / "a"}
    run = qspeech.train("keywords", corpus("keywords"), tmp_path / "run", **options)
    held_out = tested(None)
    assert 0 < len(held_out) < 6
    moved = (tmp_path / "a").rename(tmp_path / "b")
    new = corpora.write(moved / "talk-new.wav", corpora.tone(2500, seed=99))
    assert tested(moved) == held_out | {new.name} and tested(new) == {new.name}


def test_a_classifier_says_when_it_heard_only_a_part(commands_run, trained, tmp_path, capsys):
    many = corpora.write(tmp_path / "many.wav", corpora.spoken(SAID[:3], 15))
    alone = corpora.write(tmp_path / "alone.wav", np.pad(corpora.word("low"), 40_000))
    cut, whole = commands_run.predict([many, alone])
    assert cut["heard"][1] - cut["heard"][0] == pytest.approx(1) and "heard" not in whole
    assert "loudest stretch of these was judged" in capsys.readouterr().err
    (judged,) = trained("spoof").predict(corpora.write(tmp_path / "a.wav", corpora.tone(300, 2.1)))
    assert judged["windows"][-1]["end"] == pytest.approx(2.1)
