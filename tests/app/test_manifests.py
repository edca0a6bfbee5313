"""Tables of clips: what their columns mean, where their audio is, and spans of recordings."""

import numpy as np
import pytest

import qspeech
from qspeech import InputError
from qspeech.data.audio import read_audio, read_clips
from tests import corpora
from tests.corpora import PITCHES, splits_of

TEXTS = ['"Hello," he said in nineteen sixty-three', 'An open " quote; and more', "Audio", "Name"]
SAID = ["hello, he said in nineteen sixty three", "an open quote, and more", "audio", "name"]
LIST = "".join(
    f"c{n}|{text.replace('nineteen sixty-three', '1963')}|{text}\n" for n, text in enumerate(TEXTS)
)


def rows(form, header=""):
    quoted = ('"' + text.replace('"', '""') + '"' for text in TEXTS)
    lines = (
        form.format(n=n, text=t, quoted=q)
        for n, (t, q) in enumerate(zip(TEXTS, quoted, strict=True))
    )
    return header + "\n".join(lines) + "\n"


def clips_of(path, task, **settings):
    found = (clip for part in splits_of(path, task, **settings).values() for clip in part)
    return sorted(found, key=lambda clip: str(clip.path))


@pytest.fixture
def transcripts(tmp_path):
    for number in range(4):
        corpora.write(tmp_path / "wavs" / f"c{number}.wav", corpora.tone(300, 0.1, seed=number))

    def read(text, name="list.txt", **settings):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        clips = clips_of(tmp_path / name, "tts", **settings)
        assert [clip.path.resolve() for clip in clips] == sorted((tmp_path / "wavs").iterdir())
        return [clip.label for clip in clips]

    return read


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        "\ufeffMy corpus\r\n\r\nID|Text|Normalised\r\n" + LIST.replace("\n", "\r\n||\r\n"),
        LIST.replace("|", "\t"),
        rows("c{n} {text}"),
        rows("c{n}.wav|{text}", "audio_path|sentence\n"),
        rows("{quoted},c{n}", "Exported,2027\ntext,path\n"),
        rows("c{n}\t{quoted}", "path\ttext\n"),
        rows("c{n};{quoted}", "path;text\n").replace("he said", "he\r\nsaid"),
        rows(
            "abcdef" * 20 + "\tc{n}.mp3\t{text}\t2\t", "client_id\tpath\tsentence\tup_votes\tage\n"
        ),
        rows("D:\\old\\c{n}.wav|{text}"),
    ],
    ids=range(10),
)
def test_transcripts_as_people_save_them(transcripts, text):
    assert transcripts(text) == SAID


@pytest.mark.parametrize(
    ("form", "column"),
    [
        ("c{n}|ann|{{DH AH0 K EH1 T AH0 L IH1 Z AA1 N DH AH0 K EH1 T AH0 L}}|{text}", 4),
        ("c{n}|a speaker with a very long name indeed|{text}", 3),
        ("c{n}|{text}|7", 2),
    ],
)
def test_the_text_among_several_columns_is_asked_for(transcripts, form, column):
    with pytest.raises(InputError, match=r"first row is 1: 'c0'.*--columns text="):
        transcripts(rows(form))
    assert transcripts(rows(form), columns=f"text={column}") == SAID


def test_a_list_in_filelists_finds_the_audio_beside_its_folder(transcripts):
    assert transcripts(rows("wavs/c{n}.wav|{text}"), "filelists/train.txt") == SAID


def test_an_id_with_a_folder_is_that_folders_file_or_none(tmp_path):
    names = [f"s{speaker}/{take}" for speaker in range(2) for take in range(2)]
    paths = [corpora.write(tmp_path / f"{name}.wav", corpora.tone(300, 0.1)) for name in names]
    (tmp_path / "metadata.csv").write_text("".join(f"{name}|say {name}\n" for name in names))
    assert [clip.path for clip in clips_of(tmp_path, "tts")] == paths
    paths[0].unlink()
    with pytest.raises(InputError, match="no audio file: s0/0"):
        qspeech.train("tts", tmp_path, tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("file,emotion,actor\na.wav,sad,1", None, r"2: 'emotion'.*--columns label="),
        ("a.wav,sad\nb.wav,sad", None, "--columns path=…,label=…"),
        ("file,emotion\na.wav,sad", "label=mood", "has no column 'mood'"),
        ("file,emotion\na.wav,sad", "lable=emotion", "did you mean 'label'"),
        ("file,emotion\na.wav,sad", "text=emotion", "reads a label column"),
        ("path,label,label\na.wav,sad,calm", None, "more than one column headed 'label'"),
        ('path,label\na.wav,"sad\nb.wav,calm\nc.wav,calm', None, "line 2 opens a quote"),
        ("path,label\na.wav,sad\nb.wav,", None, "line 3 has no label"),
        ("path,label\na.wav,sad\na.wav,calm", None, "more than once: a.wav"),
        ("path,label,split\na.wav,sad,train\nb.wav,sad,", None, "in none of train"),
        ("path;label;start;end\na.wav;sad;0,5;2", None, "line 2: start and end must be seconds"),
        ("path,label,start,end\na.wav,sad,2,1", None, "start must come first"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, columns, message):
    (tmp_path / "clips.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        splits_of(tmp_path / "clips.csv", "classify", columns=columns)


def test_letter_case_makes_no_new_class_or_speaker(tmp_path):
    expected = splits_of(table := corpora.classify(tmp_path), "classify")
    text = table.read_text().replace("low,s3", "LOW,S3").replace("mid,s1", "Mid.,s1")
    table.write_text(text)
    assert splits_of(table, "classify") == expected


@pytest.mark.parametrize(
    "other", ["O’Neil–Lee 1", "O'Neil-Lee  1", "O'Neil-Lee 1\0", "\u200bO'Neil-Lee 1"]
)
def test_autocorrection_and_invisible_characters_make_no_new_speaker(other, tmp_path):
    table = corpora.classify(tmp_path)
    table.write_text(text := table.read_text().replace(",s1\n", ",O'Neil-Lee 1\n"), "utf-8")
    expected = splits_of(table, "classify")
    table.write_text(text.replace("O'Neil-Lee 1", other, 1), "utf-8")
    assert splits_of(table, "classify") == expected


def test_named_columns_go_with_the_run(cli, tmp_path):
    table = corpora.classify(tmp_path)
    table.write_text(table.read_text().replace("path,label,speaker", "Clip,Emotion,Actor"))
    columns = "path=clip,label=emotion,speaker=actor"
    cli(
        "train",
        "classify",
        "--data",
        table,
        "--out",
        tmp_path / "run",
        "--epochs",
        1,
        "--columns",
        columns,
    )
    assert cli("evaluate", tmp_path / "run", "--json")["split_by"] == "speaker"
    other = corpora.classify(tmp_path / "other", speakers=9)
    assert cli("evaluate", tmp_path / "run", "--data", other, "--json")["clips"] >= 6


def segmented(root, suffix="wav", step=1.0, column="label"):
    """Four recordings of twelve seconds, with another tone in each second."""
    lines, words = [f"path,{column},start,end"], list(PITCHES) * 4
    for take in range(4):
        tones = [corpora.tone(PITCHES[word], seed=20 * take + n) for n, word in enumerate(words)]
        corpora.write(root / f"{take}.{suffix}", np.concatenate(tones))
        starts = np.arange(0, 11.5, step)
        lines += [f"{take}.{suffix},{words[int(start)]},{start},{start + 1}" for start in starts]
    (root / "clips.csv").write_text("\n".join(lines))
    return root / "clips.csv"


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_a_span_is_exactly_that_part_of_its_recording_from_one_pass(tmp_path, suffix, monkeypatch):
    import av

    clips, opened, real = clips_of(segmented(tmp_path, suffix, 0.5), "classify")[::-1], [], av.open
    monkeypatch.setattr(av, "open", lambda *a, **k: opened.append(1) or real(*a, **k))
    found = list(read_clips(clips, 8000))
    assert len(opened) == 4
    for clip, samples in zip(clips[::7], found[::7], strict=True):
        whole = read_audio(clip.path, 8000)
        assert np.array_equal(samples, whole[round(clip.start * 8000) : round(clip.end * 8000)])


def test_spans_neither_collide_in_the_cache_nor_count_as_leaks(tmp_path, capsys):
    run = qspeech.train(
        "classify", segmented(tmp_path), tmp_path / "run", **corpora.SETTINGS["classify"]
    )
    assert "held out too" not in capsys.readouterr().err
    assert sum(int(size.split()[0]) for size in run.description.fingerprint.values()) == 48
    assert run.evaluate()["accuracy"] == 1


def test_spans_that_overlap_are_leaks(tmp_path):
    table = segmented(tmp_path, step=0.5)
    run = qspeech.train("classify", table, tmp_path / "run", epochs=1)
    seen = run.folder.seen_clips()
    learned = [clip for clip in clips_of(table, "classify") if clip.digest in seen]
    assert learned and (tested := run.evaluation_clips())
    assert not any(a.path == b.path and abs(a.start - b.start) < 1 for a in tested for b in learned)


def test_a_span_past_the_end_is_named(tmp_path):
    table = segmented(tmp_path)
    table.write_text(table.read_text() + "\n0.wav,low,16000,32000")
    with pytest.raises(InputError, match=r"only 12.00 s long; start and end are in seconds"):
        qspeech.train("classify", table, tmp_path / "run", epochs=1)


@pytest.mark.parametrize("task", ["spoof", "tts"])
def test_every_task_reads_spans(task, settings, tmp_path, deaf_recogniser):
    table = segmented(tmp_path, column="text" if task == "tts" else "label")
    if task == "spoof":
        table.write_text(
            table.read_text().replace("low", "real").replace("mid", "real").replace("high", "fake")
        )
    run = qspeech.train(task, table, tmp_path / "run", **settings(task) | {"epochs": 1})
    assert all(clip.end - clip.start == 1 for clip in run.evaluation_clips())
    assert run.evaluate(limit=4)[run.metric] >= 0
