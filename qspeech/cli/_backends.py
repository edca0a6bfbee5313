"""`qspeech demo`, `qspeech backends` and `qspeech calibration`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from qspeech_core import MissingExtraError

from ..errors import InputError
from ..terminal.options import EXECUTION, gathered
from ..terminal.output import show, show_text
from ..terminal.progress import note
from ..terminal.table import Table

_CHECKING = {name: EXECUTION[name] for name in ("qpu", "layout", "shots", "budget", "option")} | {
    "tolerance": (
        float,
        "How far a real device's values may be from its twin's. The default is 0.25.",
    )
}


def demo(
    out: Annotated[Path | None, Option(help="Keep the corpus and the run in this folder.")] = None,
) -> None:
    """Speed up a PennyLane model, train a speech model, and run it on every installed backend."""
    if out is not None and out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    from ..demo.adoption import adoption
    from ..demo.speech import on_each_backend

    try:
        show(adoption())
    except MissingExtraError as error:
        note(f"skipping the PennyLane model: {error}")
    show(on_each_backend(out))


def _check(name: str, given: dict[str, Any]) -> None:
    from qspeech_core.conformance import check_backend

    from ..task.choosing import from_command_line

    # Unlike the others, this backend cannot be made without a device.
    options: dict[str, Any] = ({"qpu": "fake_manila"} if name == "ibm" else {}) | from_command_line(
        given
    )
    results = list(check_backend(name, **options))
    rows = [[result.name, result.outcome, result.reason] for result in results]
    show(Table(f"Conformance of {name}", ("Check", "Outcome", "Reason"), rows))
    if any(result.outcome == "failed" for result in results):
        raise Exit(1)


def calibration(
    qpu: Annotated[str, Argument(help="A device's name, or its object as FILE.py:NAME.")],
    out: Annotated[Path, Option("--out", "-o", help="The JSON file to write.")],
) -> None:
    """Save a device's calibration. As --qpu, the file gives its twin with no account."""
    from qspeech_core import get_device

    from ..task.choosing import from_command_line

    if out.suffix.lower() != ".json" or out.exists():
        raise InputError(f"--out must be a .json file that does not exist yet, got {out}")
    found = get_device(from_command_line({"qpu": qpu})["qpu"]).calibration()
    out.parent.mkdir(parents=True, exist_ok=True)
    found.save(out)
    dated = f", calibrated at {found.date}" if found.date else ""
    show_text(f"{out}: {found.name}, {len(found.qubits)} qubits{dated}")


@gathered("options", _CHECKING)
def backends(
    check: Annotated[
        str | None, Option(help="Run the conformance kit on this backend.", metavar="NAME")
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """List the backends, or check one."""
    from qspeech_core import list_backends

    if check is None and options:
        raise InputError(f"--{min(options)} goes with --check")
    if check is not None:
        return _check(check, options)
    rows = []
    for status in list_backends():
        can = (
            ", ".join(name for name, able in vars(status.capabilities).items() if able)
            if status.capabilities
            else ""
        )
        rows.append([status.name, can, status.problem or "ready"])
    return show(Table("Backends", ("Name", "Capabilities", "Status"), rows))
