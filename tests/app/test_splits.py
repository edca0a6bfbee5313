"""Speakers stay apart, classes stay present, and every result says how its clips were split."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import qspeech
from qspeech import InputError
from qspeech.data import Clip, Corpus, Target
from qspeech.data.splits import Splitter, split_basis
from tests import corpora
from tests.corpora import splits_of

CLASSES = ("lights_on", "lights_off", "fan_on")
SPLITTER = Splitter(Target(has_classes=True))


def tree(root, name, speakers=12):
    for number, label in enumerate(CLASSES):
        for speaker in range(speakers):
            fields = {"label": label, "n": number + 1, "who": speaker + 1, "letter": "WLE"[number]}
            fields |= {"session": speaker // 2 + 1, "sex": "FM"[speaker % 2]}
            samples = corpora.tone(300 * (number + 1), 0.1, seed=speaker)
            corpora.write(root / name.format(**fields), samples)
    return root


def test_a_class_in_the_name_is_not_a_speaker(tmp_path):
    splits = splits_of(tree(tmp_path, "{label}/{label}_{who:03}.wav"))
    assert [{clip.label for clip in part} for part in splits.values()] == [set(CLASSES)] * 3


@pytest.mark.parametrize(
    ("name", "speaker"),
    [
        ("03-01-0{n}-01-01-01-{who:02}", lambda stem: stem[-2:]),
        ("10{who:02}_IEO_{letter}NG_HI", lambda stem: stem[:4]),
        ("{who:02}a01{letter}a", lambda stem: stem[:2]),
        ("Ses0{session}F_impro0{n}_{sex}000", lambda stem: stem[:5] + stem[-4]),
    ],
    ids=["RAVDESS", "CREMA-D", "EmoDB", "IEMOCAP"],
)
def test_published_names_keep_their_speakers_apart(tmp_path, name, speaker):
    splits = splits_of(tree(tmp_path, "{label}/" + name + ".wav"))
    speakers = [{speaker(clip.path.stem) for clip in part} for part in splits.values()]
    assert all(speakers) and sum(map(len, speakers)) == 12


def test_other_names_say_nothing_until_a_pattern_does(cli, tmp_path, capsys):
    data = tree(tmp_path / "data", "{label}/take_p{who}_{n}.wav")
    run = qspeech.train("commands", data, tmp_path / "plain", epochs=1)
    assert "not by speaker" in capsys.readouterr().err
    assert run.evaluate()["split_by"] == "clip"
    assert "not by speaker" in cli("evaluate", tmp_path / "plain")
    assert "not by speaker" in qspeech.report(run).read_text(encoding="utf-8")
    run = qspeech.train("commands", data, tmp_path / "told", epochs=1, pattern="take_{speaker}_{}")
    assert "speakers); split by speaker" in capsys.readouterr().err
    assert run.evaluate()["split_by"] == "speaker"


def test_new_clips_of_a_training_speaker_are_not_called_a_speaker_split(tmp_path):
    run = qspeech.train(
        "commands", data := corpora.commands(tmp_path / "a"), tmp_path / "b", epochs=1
    )
    known = run.evaluation_clips(split="train")[0].speaker
    corpora.write(data / "low" / f"{known}_nohash_1.wav", corpora.tone(300, seed=999))
    assert run.evaluate()["split_by"] == "clip"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("p{who}-{label}.wav", "{speaker}-{label}"),
        ("p{who}/x.{label}.wav", "{speaker}/{}.{label}.wav"),
        ("all/p{who:02}{label}.wav", "{speaker:3.3}{label}"),
    ],
)
def test_a_pattern_gives_labels_and_speakers(tmp_path, name, pattern):
    splits = splits_of(tree(tmp_path, name), "classify", pattern=pattern)
    assert all({clip.label for clip in part} == set(CLASSES) for part in splits.values())
    assert sum(len({clip.speaker for clip in part}) for part in splits.values()) == 12


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (None, "give --pattern"),
        ("{speaker}+{label}", "does not fit"),
        ("{who}-{label}", "unknown field"),
    ],
)
def test_a_missing_or_wrong_pattern_is_explained(tmp_path, pattern, message):
    with pytest.raises(InputError, match=message):
        splits_of(tree(tmp_path, "p{who}-{label}.wav", 2), "classify", pattern=pattern)


def spoken(pairs):
    return [Clip(str(n), Path(), label, {"speaker": who}) for n, (who, label) in enumerate(pairs)]


@pytest.mark.parametrize("seed", range(25))
def test_every_class_is_in_every_split_and_no_speaker_in_two(seed):
    """Each speaker has one class, as in a corpus of accents, and a class has only a few."""
    rng = np.random.default_rng(seed)
    pairs = [
        (f"{seed}-{label}-{who}", label) for label in "abcd" for who in range(rng.integers(3, 7))
    ]
    splits = SPLITTER.splits(Corpus(spoken(pairs * 2)))
    assert all({clip.label for clip in part} == set("abcd") for part in splits.values())
    assert sum(len({clip.speaker for clip in part}) for part in splits.values()) == len(pairs)


def test_when_both_cannot_hold_that_is_said(capsys):
    common = [(str(who), label) for who in range(9) for label in "ab"]
    splits = SPLITTER.splits(Corpus(spoken([*common, ("0", "rare"), ("1", "rare")])))
    assert "validation split has no clip of rare" in capsys.readouterr().err
    assert all("rare" in {clip.label for clip in splits[split]} for split in ("train", "test"))
    who_is_it = Corpus(spoken([(who, who) for who in "abcde"] * 10))
    with pytest.raises(InputError, match="speakers_apart=false"):
        SPLITTER.splits(who_is_it)
    by_clip = Splitter(SPLITTER.target, speakers_apart=False).splits(who_is_it)
    assert all(len({clip.label for clip in part}) == 5 for part in by_clip.values())


@pytest.mark.parametrize(("folds", "count"), [(5, 5), ("speaker", 11)])
def test_folds_test_each_clip_once_on_new_speakers(folds, count):
    corpus, tested = (
        Corpus(spoken([(str(who), label) for who in range(11) for label in "aab"])),
        Counter(),
    )
    names = SPLITTER.folds(corpus.clips, folds)
    for name in names:
        splits = SPLITTER.splits(corpus, name)
        tested.update(clip.name for clip in splits["test"])
        assert sum(len({clip.speaker for clip in part}) for part in splits.values()) == 11
    assert len(names) == count and list(tested.values()) == [1] * 33


@pytest.mark.parametrize(
    ("text", "speaker", "basis"),
    [("no", "ann", "text"), ("yes", "bob", "speaker"), ("yes", "ann", "clip")],
)
def test_a_voices_split_says_what_is_new_in_it(text, speaker, basis):
    learned, held = (
        [Clip("", Path(), *pair)]
        for pair in (("yes", {"speaker": "ann"}), (text, {"speaker": speaker}))
    )
    assert split_basis(held, learned, Target("text", new_texts=True)) == basis
