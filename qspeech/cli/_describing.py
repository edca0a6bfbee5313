"""`qspeech report`, `inspect` and `export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..terminal.options import (
    READING,
    Json,
    Limit,
    OtherCorpus,
    Overwrite,
    OwnModel,
    RunPath,
    Split,
    gathered,
)
from ..terminal.output import show, show_json, show_text


@gathered("reading", READING)
def report(
    path: Annotated[Path, Argument(help="A run's or a comparison's folder.", metavar="RUN")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default, report.html in that folder.")
    ] = None,
    model: OwnModel = None,
    data: OtherCorpus = None,
    split: Split = "test",
    limit: Limit = None,
    overwrite: Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write one self-contained web page."""
    from ..analysis.reports.report import report

    show_text(
        str(
            report(
                path,
                out,
                model=model,
                data=data,
                split=split,
                limit=limit,
                overwrite=overwrite,
                **reading,
            )
        )
    )


def inspect(
    target: Annotated[str, Argument(help="A run folder, or a template's name.")],
    n_qubits: Annotated[int | None, Option(help="For a template. The default is 4.")] = None,
    depth: Annotated[int | None, Option(help="For a template. The default is 1.")] = None,
    qpu: Annotated[str | None, Option(help="Also route the circuits on this device.")] = None,
    model: OwnModel = None,
    data: OtherCorpus = None,
    as_json: Json = False,
) -> None:
    """Draw and measure the circuits of a run or a template."""
    from ..analysis.diagnostics.inspect import inspect
    from ..analysis.diagnostics.tables import circuit_table, model_tables

    found = inspect(target, model=model, n_qubits=n_qubits, depth=depth, qpu=qpu, data=data)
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
    model: OwnModel = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run as an ONNX model, or its circuits as OpenQASM 3."""
    from ..task.exporting import export

    show_text("\n".join(map(str, export(path, format, out, model=model, overwrite=overwrite))))


COMMANDS = (report, inspect, export)
