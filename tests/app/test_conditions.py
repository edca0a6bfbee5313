"""A result is of the conditions that it states, and a run stores what it was trained with."""

import json
import shutil
from pathlib import Path

import cirq
import numpy as np
import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

import qspeech
from qspeech import InputError
from qspeech.spoof.study import embedding_map
from qspeech_core import get_backend
from tests import corpora

NOISE = "depolarizing_2q=0.5,readout=0.2"


def test_a_run_that_was_trained_under_noise_comes_back_clean(corpus, tmp_path):
    run = qspeech.train("commands", corpus("commands"), tmp_path, epochs=1, noise=NOISE, shots=8)
    assert run.evaluate() == qspeech.load(tmp_path).evaluate()
    assert (run.evaluate()["noise"], run.evaluate()["shots"]) == ({}, None)


def test_a_comparison_under_noise_labels_its_rows_and_keeps_rates_within_bounds(
    cli, corpus, tmp_path
):
    options = "--noise", NOISE, "--epochs", 2, "--seeds", 2, "--controls", "identity"
    command = "compare", "commands", "--data", corpus("commands"), "--out", tmp_path, *options
    result = cli(*command, "--split", "train", "--json")
    assert [row["evaluation"] for row in result["rows"]] == [{}] * 2 + [{"noise": NOISE}] * 2
    first = qspeech.load(tmp_path / "runs" / result["runs"][0])
    assert result["rows"][0]["values"][0] == first.evaluate(split="train")["accuracy"]
    first.use(noise=NOISE)
    assert result["rows"][2]["values"][0] == first.evaluate(split="train")["accuracy"]
    assert all(0 <= end <= 1 for row in result["rows"] for end in row["interval"])
    assert "evaluated with noise=" in (tmp_path / "table.tex").read_text()


class Stuck(cirq.Sampler):
    def __init__(self, bit):
        self.bit = bit

    def run_sweep(self, program, params, repetitions=1):
        read = {"outcome": np.full((repetitions, 4), self.bit)}
        return [cirq.ResultDict(params=row, measurements=read) for row in params]


@pytest.mark.parametrize("change", ["sampler", "weights"])
def test_partial_scores_are_not_reused_under_other_conditions(trained, tmp_path, change):
    def on(bit):
        run = trained("spoof")
        if change == "sampler":
            run.use(get_backend("cirq", sampler=Stuck(bit), remote=False))
        run.model.head.up.bias.data[0] += bit * (change == "weights")
        return run

    data = corpora.spoof(tmp_path)
    damaged = data / "ASVspoof2021_DF_eval/flac/DF_E_003.flac"
    whole, expected = damaged.read_bytes(), on(1).evaluate(data)
    damaged.write_bytes(whole[:9000])
    with pytest.raises(InputError, match="cannot be scored"):
        on(0).evaluate(data)
    damaged.write_bytes(whole)
    assert on(1).evaluate(data)["cllr"] == expected["cllr"]


@pytest.mark.parametrize("stored_format", [1, 2])
@pytest.mark.parametrize("kept", [0, 10, -1])
def test_a_shortened_list_of_seen_clips_is_refused(commands_run, tmp_path, stored_format, kept):
    folder = shutil.copytree(commands_run.folder.path, tmp_path / "run")
    lines = [line for line in (folder / "seen.txt").read_text().splitlines(True) if ":" not in line]
    if stored_format == 1:
        stored = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(
            json.dumps(stored | {"format": 1, "seen": None, "split_by": {}})
        )
        (folder / "seen.txt").write_text("".join(lines))
        assert qspeech.load(folder).evaluate()["clips"] == 3
    (folder / "seen.txt").write_text("".join(lines[:kept]))
    with pytest.raises(InputError, match=r"seen\.txt is damaged"):
        qspeech.load(folder).evaluate()


def test_fine_tuning_stores_its_own_preprocessing(commands_run, corpus, tmp_path):
    options = {"init": commands_run.folder.path, "epochs": 1, "seconds": 2}
    qspeech.train("commands", corpus("commands"), tmp_path, **options)
    assert qspeech.load(tmp_path).facts["samples"] == 16000


def test_a_fine_tuned_voice_knows_the_old_and_the_new_letters(trained, tmp_path):
    earlier, data = trained("tts"), corpora.tts(tmp_path / "data")
    (data / "metadata.csv").write_text("".join(f"clip-{n}|zzz {'q' * n}!\n" for n in range(9)))
    qspeech.train("tts", data, tmp_path / "run", init=earlier.folder.path, epochs=1, rate=8000)
    facts = qspeech.load(tmp_path / "run").facts
    assert (set(facts["characters"]), facts["rate"]) == (
        {*earlier.facts["characters"], *"zq!"},
        8000,
    )


def test_a_fine_tuned_detector_needs_no_encoder_and_takes_no_other(trained, corpus, tmp_path):
    options = {"init": trained("spoof").folder.path, "epochs": 1}
    with pytest.raises(InputError, match="layers must stay"):
        qspeech.train("spoof", corpus("spoof"), tmp_path / "run", layers=[1], **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("transformers.AutoModel.from_pretrained", None)
        qspeech.train("spoof", corpus("spoof"), tmp_path / "run", **options)


def test_the_qubits_that_a_run_records_exist(corpus, tmp_path):
    def train(name, **options):
        return qspeech.train("commands", corpus("commands"), tmp_path / name, epochs=1, **options)

    twin = train("twin", control="classical", n_qubits=6)
    assert twin.backend is None and twin.description.config["n_qubits"] != 6
    tuned = train("tuned", init=twin.folder.path, n_qubits=6, learning_rate=1e-9)
    assert tuned.model.blocks[2][0].bank.vqc.circuit.n_qubits == tuned.config.n_qubits == 6
    assert_close(tuned.model.blocks[1][0].weight, twin.model.blocks[1][0].weight)


def test_an_encoder_whose_checkpoint_does_not_match_is_refused(corpus, settings, tmp_path):
    encoder = shutil.copytree(settings("spoof")["encoder"], tmp_path / "encoder")
    weights = safetensors.torch.load_file(encoder / "model.safetensors")
    renamed = {f"module.{name}": tensor for name, tensor in weights.items()}
    safetensors.torch.save_file(renamed, encoder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="would be random"):
        qspeech.train(
            "spoof", corpus("spoof"), tmp_path / "run", **settings("spoof") | {"encoder": encoder}
        )


@pytest.mark.parametrize("large", [True, False])
@pytest.mark.parametrize("layer", [1, 2])
@torch.no_grad()
def test_a_layer_is_the_same_whether_or_not_those_above_are_dropped(
    corpus, settings, tmp_path, large, layer
):
    whole = corpora.encoder(large=large).eval()
    whole.save_pretrained(tmp_path / "encoder")
    options = {"encoder": tmp_path / "encoder", "layers": [layer], "frozen": True, "epochs": 1}
    with torch.enable_grad():
        qspeech.train("spoof", corpus("spoof"), tmp_path / "run", **settings("spoof") | options)
    x = torch.randn(1, 4000)
    x = (x - x.mean()) / x.std(correction=0)
    theirs = whole(x, output_hidden_states=True)
    expected = theirs.last_hidden_state if layer == 2 else theirs.hidden_states[1]
    assert_close(
        qspeech.load(tmp_path / "run").model.features(x)[0][:, :, 0], expected, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    "home",
    [
        "keys/CM",
        "ASVspoof2021_DF_eval/keys/CM",
        "DF-keys-stage-1/keys/CM",
        "DF-keys-full/keys/DF/CM",
    ],
)
def test_2021s_keys_are_found_wherever_their_archive_puts_them(trained, tmp_path, home):
    data = corpora.spoof(tmp_path)
    protocols = data / "LA" / "ASVspoof2019_LA_cm_protocols"
    shutil.copy(
        protocols / "ASVspoof2019.LA.cm.dev.trl.txt", protocols / "ASVspoof2019.LA.cm.eval.trl.txt"
    )
    lines = (data / "keys/DF/CM/trial_metadata.txt").read_text().splitlines()
    shutil.rmtree(data / "keys")
    (keys := data / home / "trial_metadata.txt").parent.mkdir(parents=True)
    width = 13 if "full" in home else 8
    keys.write_text("\n".join(" ".join(line.split()[:width]) for line in lines))
    for given in (data, keys):
        names = [clip.name for clip in trained("spoof").evaluation_clips(given)]
        assert names == [f"DF_E_{number:03}" for number in range(8)]
    assert Path(trained("spoof").evaluate(data)["protocol"]) == keys.relative_to(data)


def test_the_map_of_embeddings_has_every_clip_and_names_bona_fide_speech():
    groups = [f"A{number:02}" for number in range(40)] + ["bonafide"] * 5
    (axes,) = embedding_map(np.random.default_rng(0).normal(size=(45, 3)), groups).axes
    assert sum(len(marks.get_offsets()) for marks in axes.collections) == 45
    assert "bonafide" in [text.get_text() for text in axes.get_legend().get_texts()]


def test_false_reaches_the_backend(commands_run):
    folder = commands_run.folder.path
    assert not qspeech.load(folder, "cirq", sampler=Stuck(0), remote=False).backend.remote
    with pytest.raises(ValueError, match="unknown option 'surogate'"):
        qspeech.load(folder, surogate=False)


@pytest.mark.parametrize("backend", ["pennylane", "cirq"])
def test_a_resume_with_shots_is_exact_on_other_backends(backend, tmp_path, monkeypatch):
    from qspeech.training.module import Training

    def train(name, **more):
        options = {"epochs": 2, "n_circuits": 1, "n_qubits": 1, "quantum_blocks": [4], "shots": 16}
        return qspeech.train("commands", data, tmp_path / name, backend=backend, **options, **more)

    def stop_after_one(self):
        start(self)
        if self.history:
            raise RuntimeError("stopped")

    data, start = corpora.commands(tmp_path / "words", 3), Training.on_train_epoch_start
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="stopped"):
        patch.setattr(Training, "on_train_epoch_start", stop_after_one)
        train("run")
    resumed, whole = train("run", resume=True), train("whole")
    assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("options", [{}, {"surrogate": True}], ids=str)
def test_repeats_give_the_spread_over_shots(cli, trained, options):
    run = trained("spoof")
    with pytest.raises(InputError, match="repeats need shots"):
        run.evaluate(repeats=2)
    run.use(shots=16, seed=0, **options)
    found = run.evaluate(repeats=4)
    spread = found["repeats"]["cllr"]
    assert len(set(spread["values"])) == 4 and found["cllr"] == pytest.approx(
        np.mean(spread["values"])
    )
    assert spread["sd"] == pytest.approx(np.std(spread["values"], ddof=1))
    assert found["usage"] == vars(run.dry_run(repeats=4))
    assert "Over 2 repeats" in cli("evaluate", run.folder.path, "--shots", 16, "--repeats", 2)
