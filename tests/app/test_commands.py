"""The commands recipe through the command line, and its corpora."""

import json
import shutil
import tarfile

import pytest

import qspeech
from qspeech import InputError
from qspeech.data import download
from qspeech.data.cache import cache_folder
from tests import corpora
from tests.corpora import splits_of


@pytest.fixture
def words(tmp_path):
    return corpora.commands(tmp_path / "words")


def names(splits):
    return {split: [clip.name for clip in clips] for split, clips in splits.items()}


def test_train_evaluate_predict_and_move(cli, words, tmp_path):
    printed = cli(
        "train",
        "commands",
        "--data",
        words,
        "--out",
        tmp_path / "run",
        "--epochs",
        12,
        "--set",
        "batch_size=8",
    )
    assert "100.00%" in printed
    assert list((tmp_path / "run" / "logs").glob("events.out.tfevents*"))
    run = (tmp_path / "run").rename(tmp_path / "moved")
    noisy = cli(
        "evaluate",
        run,
        "--backend",
        "aer",
        "--noise",
        "depolarizing_2q=0.02",
        "--shots",
        256,
        "--limit",
        3,
        "--json",
    )
    assert noisy["confusion"] == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert (noisy["backend"], noisy["shots"], noisy["noise"]) == (
        "aer",
        256,
        {"depolarizing_2q": 0.02},
    )
    assert noisy["usage"] == cli(
        "evaluate", run, "--backend", "aer", "--shots", 256, "--limit", 3, "--dry-run", "--json"
    )
    found = cli("predict", run, words / "low", words / "mid" / "s0_nohash_0.wav", "--json")
    assert [each["label"] for each in found] == ["low"] * 10 + ["mid"]
    assert found[0].keys() == {"file", "label", "score"}


def test_an_evaluation_over_budget_is_refused_before_its_first_call(commands_run):
    commands_run.use("aer", shots=10, budget=commands_run.dry_run().evaluations * 10 - 1)
    with pytest.raises(ValueError, match="budget"):
        commands_run.evaluate()
    assert commands_run.backend.usage.shots == 0


def test_the_surrogate_is_labelled(cli, commands_run):
    assert "surrogate (largest error" in cli(
        "evaluate", commands_run.folder.path, "--qpu", "fake_manila", "--surrogate"
    )


def test_the_split_is_by_speaker_and_stays_as_the_corpus_grows(tmp_path):
    def speakers(count):
        splits = splits_of(corpora.commands(tmp_path, count))
        return {split: {clip.path.name for clip in clips} for split, clips in splits.items()}

    before, after = speakers(30), speakers(40)
    assert sum(map(len, after.values())) == 40
    assert all(before[split] and before[split] <= after[split] for split in before)


@pytest.mark.parametrize(
    "style",
    [
        str,
        str.upper,
        lambda t: "\ufeffTest clips\r\n\r\n" + t.replace("\n", " \r\n").replace("/", "\\"),
        lambda t: t.replace(".wav", ".flac"),
    ],
)
def test_list_files_are_honoured(words, style):
    (words / "_background_noise_").mkdir()
    shutil.copy(words / "low" / "s0_nohash_0.wav", words / "_background_noise_")
    (words / "testing_list.txt").write_text(style("low/s1_nohash_0.wav\nmid/s2_nohash_0.wav\n"))
    (words / "validation_list.txt").write_text(style("low/s3_nohash_0.wav\n"))
    found = names(splits_of(words))
    assert found["test"] == ["low/s1_nohash_0.wav", "mid/s2_nohash_0.wav"]
    assert (found["validation"], len(found["train"])) == (["low/s3_nohash_0.wav"], 27)


def test_train_and_test_folders_are_honoured(tmp_path):
    corpora.commands(tmp_path / "Train")
    corpora.commands(tmp_path / "test", 1)
    found = names(splits_of(tmp_path))
    assert all(name.startswith("test/") for name in found["test"])
    assert len(found["train"]) + len(found["validation"]) == 30


def test_a_test_clip_is_never_trained_on(words, tmp_path, capsys):
    (words / "testing_list.txt").write_text("low/s1_nohash_0.wav\n")
    for speaker in ("twin", "triplet", "other"):
        shutil.copy(words / "low" / "s1_nohash_0.wav", words / "low" / f"{speaker}_nohash_0.wav")
    run = qspeech.train("commands", words, tmp_path / "run", epochs=1)
    assert "held out too" in capsys.readouterr().err
    assert run.evaluation_clips()[0].digest not in run.folder.seen_clips()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda root: corpora.write(root / "rare" / "x.wav", corpora.tone(99)),
            "alone in theirs: rare/x.wav",
        ),
        (lambda root: (root / "testing_list.txt").write_text("\n"), "test split is empty"),
        (
            lambda root: (root / "testing_list.txt").write_text("low/gone.wav"),
            r"not in the corpus: low/gone \(line 1\)",
        ),
        (
            lambda root: (root / "testing_list.txt").write_text(
                "".join(f"low/s{n}_nohash_0.wav\n" for n in range(10))
            ),
            "training has no clip of these classes: low",
        ),
        (
            lambda root: [(root / "low" / name).write_text(name) for name in ("a.wav", "b.wav")],
            r"(?s)a\.wav.*b\.wav|b\.wav.*a\.wav",
        ),
    ],
)
def test_a_bad_corpus_is_reported_before_any_work(words, tmp_path, spoil, message):
    spoil(words)
    with pytest.raises(InputError, match=message):
        qspeech.train("commands", words, tmp_path / "run", epochs=1)
    assert not (tmp_path / "run").exists()


def test_another_corpus_is_evaluated_whole_unless_it_has_new_classes(commands_run, tmp_path):
    for take in range(4):
        corpora.write(tmp_path / "low" / f"{take}.flac", corpora.tone(300, 3.0, seed=take))
    assert commands_run.evaluate(tmp_path)["clips"] == 4
    corpora.write(tmp_path / "novel" / "a.wav", corpora.tone(99))
    with pytest.raises(InputError, match="no clip of these classes: novel"):
        commands_run.evaluate(tmp_path)


def test_download_checks_the_digest(words, tmp_path, monkeypatch):
    import pooch

    with tarfile.open(tmp_path / "words.tar.gz", "w:gz") as archive:
        archive.add(words, "inner")
    monkeypatch.setattr(
        pooch.core,
        "choose_downloader",
        lambda url, **_: lambda url, file, _: shutil.copy(url, file),
    )
    url = str(tmp_path / "words.tar.gz")
    monkeypatch.setitem(download.ARCHIVES, "bad", download.Archive(url, "0" * 64, "inner"))
    monkeypatch.setitem(
        download.ARCHIVES, "good", download.Archive(url, pooch.file_hash(url), "inner")
    )
    with pytest.raises(InputError, match="SHA256"):
        download.download("bad", tmp_path / "data")
    assert not list(cache_folder().glob("*words.tar.gz"))
    download.download("good", tmp_path / "data")
    assert names(splits_of(tmp_path / "data")) == names(splits_of(words))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n_qbits: 2", "unknown setting 'n_qbits'; did you mean 'n_qubits'"),
        ("epochs: 1\nepochs: 2", "given twice"),
        ("epochs: many", "'epochs' cannot be 'many'"),
        ("preset: papr", "did you mean 'paper'"),
        ("noise: readout=2", "probability"),
        ("n_qubits: 40\ntemplate: reuploading\ndepth: 4", "no method can simulate"),
        ("quantum_blocks: 4, 5", "some of 1 to 4"),
        ("- epochs", "key: value"),
    ],
)
def test_a_bad_config_is_explained(cli, corpus, tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    options = (
        "--data",
        corpus("commands"),
        "--out",
        tmp_path / "run",
        "--config",
        tmp_path / "c.yaml",
    )
    assert message in cli("train", "commands", *options, fails=True)
    assert not (tmp_path / "run").exists()


def test_options_override_the_file_and_the_file_the_preset(cli, corpus, tmp_path):
    (tmp_path / "c.yaml").write_text("preset: Paper\nepochs: 9\nlearning_rate: 1e-3\nclip: None\n")
    cli(
        "train",
        "commands",
        "--data",
        corpus("commands"),
        "--out",
        tmp_path / "run",
        "--config",
        tmp_path / "c.yaml",
        "--epochs",
        1,
    )
    stored = json.loads((tmp_path / "run" / "config.json").read_text())["config"]
    assert [stored[key] for key in ("n_circuits", "learning_rate", "clip", "epochs")] == [
        1,
        0.001,
        None,
        1,
    ]
