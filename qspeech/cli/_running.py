"""`qspeech evaluate`, `predict`, `synthesize` and `score`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..analysis.reports.tables import Table, backend_line, result_tables
from ..errors import InputError
from ..terminal.options import (
    EXECUTION,
    HARDWARE,
    DryRun,
    Json,
    Limit,
    OtherCorpus,
    RunPath,
    Split,
    Subset,
    gathered,
)
from ..terminal.output import show, show_json, show_text
from ..terminal.progress import note


def _open(path: Path, execution: dict[str, Any], **of_task: tuple[str, Any]) -> Any:
    """A run on its backend. `of_task` maps an attribute to the task that has it, and its value."""
    import torch

    from ..task.run import load

    run = load(path, **execution)
    for name, (task, value) in of_task.items():
        if value is not None:
            if run.task != task:
                raise InputError(f"--{name} is for {task} runs, and {path} is a {run.task} run")
            setattr(run, name, value)
    if execution and run.backend is None:
        note("this model has no circuits, so the backend's options change nothing")
    run.model.to("cuda" if torch.cuda.is_available() else "cpu")
    return run


def _show_cost(usage: Any, as_json: bool) -> None:
    show_json(vars(usage)) if as_json else show_text(f"This would use {usage}.")


def _launch(run: Any, hardware: dict[str, Any]) -> AbstractContextManager[Any]:
    from contextlib import nullcontext

    from ..task.processes import Hardware

    if not hardware:
        return nullcontext()
    from lightning.fabric import Fabric

    from ..training.trainer import quiet_lightning

    with quiet_lightning():
        fabric = Hardware(**hardware).start(Fabric)
        if fabric.world_size > 1 and run.budgeted:
            raise InputError("a budget cannot be shared between processes; evaluate on one device")
        fabric.launch()
    run.model.to(fabric.device)
    return fabric.autocast()


@gathered("hardware", HARDWARE)
@gathered("execution", EXECUTION)
def evaluate(
    path: RunPath,
    data: OtherCorpus = None,
    split: Split = "test",
    limit: Limit = None,
    subset: Subset = None,
    recogniser: Annotated[
        str | None, Option(help="For tts: a Whisper model's hub name or folder.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A folder for scores or samples. By default, inside the run.")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    *,
    execution: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Measure a run on held-out clips, on any backend."""
    from ..storage.digests import digest
    from ..task.processes import place

    run = _open(path, execution, subset=("spoof", subset), recogniser=("tts", recogniser))
    if dry_run:
        return _show_cost(run.dry_run(data, split=split, limit=limit), as_json)
    asked = digest(list(map(str, (data and data.resolve(), limit, subset, execution))))
    out = out or path / "evaluations" / f"{split}-{asked[:8]}"
    with _launch(run, hardware):
        result = run.evaluate(data, split=split, limit=limit, out=out)
    if place()[0] == 0:
        show_json(result) if as_json else show(*result_tables(result))
        if out.exists():
            note(f"Its files are in {out}")
    return None


def _verdict_rows(found: dict[str, Any]) -> list[list[str]]:
    def cells(part: dict[str, Any]) -> list[str]:
        return [
            part["label"],
            "too little speech" if part["score"] is None else f"{part['score']:.3f}",
        ]

    windows = found.get("windows", [])
    parts = [
        [f"  {w['start']:.1f} to {w['end']:.1f} s", *cells(w)] for w in windows if len(windows) > 1
    ]
    return [[found["file"], *cells(found)], *parts]


@gathered("execution", EXECUTION)
def predict(
    path: RunPath,
    files: Annotated[list[Path], Argument(help="Audio files, or folders of them.")],
    dry_run: DryRun = False,
    as_json: Json = False,
    *,
    execution: dict[str, Any],
) -> None:
    """Label audio files: the word spoken, or bona fide or spoof."""
    run = _open(path, execution)
    if dry_run:
        return _show_cost(run.cost(lambda: run.predict(files)), as_json)
    found = run.predict(files)
    if as_json:
        return show_json(found)
    rows = [row for each in found for row in _verdict_rows(each)]
    return show(
        Table(
            "Predictions",
            ("File", "Label", "Score"),
            rows,
            f"Backend: {backend_line(run.provenance())}",
        )
    )


@gathered("execution", EXECUTION)
def synthesize(
    path: RunPath,
    text: Annotated[str, Argument(help="English text.")],
    out: Annotated[Path, Option("--out", "-o", help="The WAV file to write.")],
    dry_run: DryRun = False,
    *,
    execution: dict[str, Any],
) -> None:
    """Say a text, and write it as a WAV file."""
    run = _open(path, execution)
    if run.task != "tts":
        raise InputError(f"a {run.task} run does not synthesize; use predict")
    if dry_run:
        return _show_cost(run.cost(lambda: run.synthesize(text)), False)
    speech = run.synthesize(text, out)
    seconds = len(speech.samples) / speech.rate
    return show_text(
        f"{out}: {seconds:.1f} s of generated speech. Backend: {backend_line(run.provenance())}"
    )


def score(
    scores: Annotated[
        Path, Argument(help="A file of `trial score` lines. Higher means bona fide.")
    ],
    keys: Annotated[Path, Option(help="An ASVspoof protocol, or a table of files and labels.")],
    subset: Subset = None,
    asv_scores: Annotated[
        Path | None, Option(help="A speaker verifier's scores, for the t-DCF.")
    ] = None,
    bootstrap: Annotated[int, Option(help="Resamples for the EER's interval. 0 skips it.")] = 1000,
    as_json: Json = False,
) -> None:
    """Judge any detector's score file: EER, t-DCF, DCF and Cllr."""
    from ..spoof.scoring import score

    result = score(scores, keys, subset=subset, asv_scores=asv_scores, bootstrap=bootstrap)
    show_json(result) if as_json else show(*result_tables(result))
