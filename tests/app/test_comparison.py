"""Comparisons, and the reports and tables that come of them."""

import csv
import html.parser
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import qspeech
from qspeech import InputError
from qspeech.analysis.comparison.plan import plan
from qspeech.analysis.reports.formats import to_csv, to_latex
from qspeech.terminal.table import Table
from qspeech.training.module import Training
from qspeech_core import get_template, register_template
from qspeech_layers import LowQubitVQC
from tests import corpora

GRIDS = sorted((Path(__file__).parents[2] / "examples" / "grids").glob("*.yaml"))


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_grid_shares_controls_survives_a_failure_and_skips_finished_runs(
    cli, corpus, tmp_path, monkeypatch
):
    (tmp_path / "grid.yaml").write_text(
        "seeds: 2\ncontrols: [Classical]\nsettings: {epochs: 1}\n"
        "grid: {n_qubits: [2, 3]}\nevaluate: {shots: [none, 8]}\n"
    )
    command = (
        "compare",
        "commands",
        "--data",
        corpus("commands"),
        "--out",
        tmp_path / "out",
        "--grid",
        tmp_path / "grid.yaml",
    )
    started, start = [], Training.on_train_epoch_start

    def failing_once(self):
        started.append((self.config.n_qubits, self.config.seed))
        if len(started) == 2:
            raise MemoryError("no room")
        start(self)

    monkeypatch.setattr(Training, "on_train_epoch_start", failing_once)
    assert "MemoryError: no room" in cli(*command, fails=True)
    assert len(started) == 6 and "no room" in Page(tmp_path / "out" / "report.html").text
    result = cli(*command, "--json")
    assert started[6:] == [(2, 1)] and not result["failures"]
    rows = list(csv.DictReader((tmp_path / "out" / "table.csv").read_text().splitlines()))
    assert [(r["n_qubits"], r["arm"]) for r in rows] == [
        (n, arm) for n in "23" for arm in ("quantum", "classical")
    ] * 2
    # Two layers of 8 circuits, each with 3 weights a qubit, of which the last is inactive.
    assert [rows[2][f"{kind}_parameters"] for kind in ("circuit", "inactive")] == ["144", "48"]
    assert float(rows[1]["difference"]) == pytest.approx(
        float(rows[0]["accuracy"]) - float(rows[1]["accuracy"])
    )


@pytest.mark.parametrize("task", ["spoof", "tts"])
def test_the_other_tasks_compare(task, corpus, settings, tmp_path, deaf_recogniser):
    more = {"codecs": 0.5, "rawboost": 0.5} if task == "spoof" else {}
    result = qspeech.compare(
        task, corpus(task), tmp_path, seeds=1, **settings(task) | more | {"epochs": 1}
    )
    counts = {row["model"]: row["parameters"]["circuit"] > 0 for row in result["rows"]}
    assert counts == {
        "quantum": True,
        "identity": False,
        "linear": False,
        "unentangled": True,
        "classical": False,
    }
    text = Page(tmp_path / "report.html").text
    picture = {"spoof": "t-SNE", "tts": "Spectrogram of generated speech"}[task]
    assert all(f"{model}: {picture}" in text for model in counts) and "Training loss" in text
    assert ("VCC: fake accuracy" in text) == (task == "spoof")


@pytest.mark.parametrize("task", ["commands", "classify"])
def test_a_report_has_feature_maps_without_its_corpus(task, settings, tmp_path):
    data = getattr(corpora, task)(tmp_path / "data")
    options = settings(task) | {"epochs": 1, "seeds": 1, "controls": "classical"}
    qspeech.compare(task, data, tmp_path / "out", **options)
    shutil.rmtree(tmp_path / "data")
    text = Page(qspeech.report(tmp_path / "out")).text
    assert "quantum: Feature map" in text and "classical: Feature map" in text


@pytest.mark.parametrize("grid", GRIDS, ids=lambda path: path.name)
def test_the_shipped_grids_plan(grid):
    task = {"detector-table-1": "spoof", "qspeech-table-2": "tts"}.get(grid.stem, "commands")
    arms = plan(task, ".", grid, None, None, None, None, None, {}).arms
    assert arms and all(len(arm.seeds) == 3 for arm in arms)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gird: {}", "did you mean 'grid'"),
        ("grid: {qubits: [2]}", "'n_qubits'"),
        ("grid: {seed: [1, 2]}", "give `seeds`"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(text, message, corpus, tmp_path):
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        qspeech.compare(
            "commands", corpus("commands"), tmp_path / "out", grid=tmp_path / "grid.yaml"
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("task", "expected"),
    [("commands", "Confusion"), ("spoof", "t-SNE"), ("tts", "Generated speech")],
)
def test_a_report_is_one_self_contained_page(
    task, expected, cli, trained, tmp_path, deaf_recogniser
):
    cli("report", trained(task).folder.path, "-o", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert all(words in page.text for words in (expected, "Noise and shots", "RY(", "Versions"))
    assert page.sources and all(source.startswith("data:") for source in page.sources)
    assert ("audio" in page.tags) == (task == "tts")


def test_users_text_stays_text(cli, tmp_path):
    label = "<script>[red]$x^$ & =1"
    data = corpora.commands(tmp_path / "words")
    (data / "low").rename(data / label)
    run = qspeech.train("commands", data, tmp_path / "run", epochs=1)
    page = Page(qspeech.report(run))
    assert "script" not in page.tags and label in page.text
    assert label in cli("predict", tmp_path / "run", data / label)
    assert r"\textbackslash{}input\{a\_b\} 5\% \& \$" in to_latex(
        Table("", ["h"], [[r"\input{a_b} 5% & $"]])
    )
    row = {
        "settings": {"encoder": "=SUM(1,2)"},
        "evaluation": {},
        "model": "quantum",
        "seeds": [0],
        "mean": -0.5,
    }
    assert list(csv.reader(to_csv({"rows": [row], "metric": "eer"}).splitlines()))[1][:4] == [
        "'=SUM(1,2)",
        "quantum",
        "1",
        "-0.5",
    ]


@pytest.mark.parametrize(("folds", "count"), [(2, 2), ("speaker", 4)])
def test_folds_pool_every_clips_one_test(folds, count, tmp_path):
    table, options = corpora.classify(tmp_path, 4), {"epochs": 1, "n_circuits": 1, "metric": "uar"}
    result = qspeech.compare(
        "classify", table, tmp_path / "out", folds=folds, seeds=2, controls="none", **options
    )
    assert (result["clips"], result["split_by"], result["sampled_by"]) == (12, "speaker", "speaker")
    runs = [qspeech.load(tmp_path / "out" / "runs" / name) for name in result["runs"]]
    confusion = sum(np.array(run.evaluate()["confusion"]) for run in runs if run.config.seed == 1)
    assert len(runs) == 2 * count and confusion.sum(1).tolist() == [4, 4, 4]
    assert result["rows"][0]["values"][1] == pytest.approx(confusion.diagonal().mean() / 4)


def test_runs_side_by_side_give_the_same_table(corpus, tmp_path, clean_registry):
    class Net(torch.nn.Module):
        def __init__(self, n_outputs, **quantum):
            super().__init__()
            self.head = LowQubitVQC(200, n_outputs, **quantum)

        def forward(self, waveforms):
            return self.head(torch.fft.rfft(waveforms[:, 1000:1398]).abs())

    def rows(jobs):
        options = {"model": Net, "template": "mine", "epochs": 2, "seeds": 2, "controls": "linear"}
        found = qspeech.compare(
            "commands", corpus("commands"), tmp_path / str(jobs), jobs=jobs, **options
        )
        assert not found["failures"]
        return [row["values"] for row in found["rows"]]

    register_template("mine", lambda n_qubits, depth: get_template("transfer", n_qubits, depth))
    assert rows(2) == rows(1)


def test_a_comparison_of_format_1_is_reported_with_its_conditions(tmp_path):
    """It was trained and evaluated under noise, and has an interval from below 0% to over 100%."""
    folder = shutil.copytree(
        Path(__file__).parents[1] / "stored" / "comparison-1", tmp_path / "old"
    )
    stored, text = (
        json.loads((folder / "comparison.json").read_text()),
        Page(qspeech.report(folder)).text,
    )
    assert all(f"{row['mean']:.2%}" in text for row in stored["rows"])
    assert "evaluated with noise=" in text and "0.00% to 100.00%" in text and "leave out" in text


@pytest.mark.parametrize(("task", "metric"), [("keywords", "recall"), ("asr", "wer")])
def test_spotters_and_recognisers_have_every_control_a_report_and_any_backend(
    task, metric, corpus, settings, trained, tmp_path
):
    found = qspeech.compare(task, corpus(task), tmp_path, seeds=1, **settings(task) | {"epochs": 1})
    assert (found["metric"], len(found["rows"]), found["failures"]) == (metric, 5, {})
    run = trained(task)
    assert "Noise and shots" in qspeech.report(run, out=tmp_path / "a.html").read_text("utf-8")
    exact = run.evaluate()[metric]
    run.use("aer", surrogate=True)
    assert run.evaluate()[metric] == exact
