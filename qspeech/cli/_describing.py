"""`qspeech report`, `inspect` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..analysis.reports.tables import circuit_table, model_tables
from ..terminal.options import Json, Limit, OtherCorpus, RunPath, Split
from ..terminal.output import show, show_json, show_text


def report(
    path: Annotated[Path, Argument(help="A run's or a comparison's folder.", metavar="RUN")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default, report.html in that folder.")
    ] = None,
    data: OtherCorpus = None,
    split: Split = "test",
    limit: Limit = None,
) -> None:
    """Write one self-contained web page."""
    from ..analysis.reports.report import report

    show_text(str(report(path, out, data=data, split=split, limit=limit)))


def inspect(
    target: Annotated[str, Argument(help="A run folder, or a template's name.")],
    n_qubits: Annotated[int, Option(help="For a template.")] = 4,
    depth: Annotated[int, Option(help="For a template.")] = 1,
    qpu: Annotated[str | None, Option(help="Also route the circuits on this device.")] = None,
    data: OtherCorpus = None,
    as_json: Json = False,
) -> None:
    """Draw and measure the circuits of a run or a template."""
    from ..analysis.diagnostics.inspect import inspect

    found = inspect(target, n_qubits=n_qubits, depth=depth, qpu=qpu, data=data)
    if as_json:
        return show_json(found)
    for circuit in found["circuits"]:
        show_text(circuit["drawing"] + "\n")
        show(circuit_table(circuit))
    return show(*model_tables(found))


def export(
    path: RunPath,
    format: Annotated[str, Option(help="onnx for the model, or qasm for its circuits.")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default, inside the run folder.")
    ] = None,
) -> None:
    """Write a run as an ONNX model, or its circuits as OpenQASM 3."""
    from ..analysis.exporting import export

    show_text("\n".join(map(str, export(path, format, out))))
