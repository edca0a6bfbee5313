"""`qspeech demo` and `qspeech backends`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..errors import InputError
from ..terminal.output import show
from ..terminal.table import Table


def demo(
    out: Annotated[Path | None, Option(help="Keep the corpus and the run in this folder.")] = None,
) -> None:
    """Train a small model, then run its weights on every installed backend."""
    from ._tour import tour

    show(tour(out))


def _check(name: str, qpu: str | None) -> None:
    from qspeech_core import get_backend
    from qspeech_core.conformance import check_backend

    # Unlike the others, this backend cannot be made without a device.
    options = {"qpu": qpu or "fake_manila"} if qpu or name == "ibm" else {}
    get_backend(name, **options)
    results = list(check_backend(name, **options))
    show(
        Table(
            f"Conformance of {name}",
            ("Check", "Outcome", "Reason"),
            [[r.name, r.outcome, r.reason] for r in results],
        )
    )
    if any(result.outcome == "failed" for result in results):
        raise Exit(1)


def backends(
    check: Annotated[
        str | None, Option(help="Run the conformance kit on this backend.", metavar="NAME")
    ] = None,
    qpu: Annotated[str | None, Option(help="The device to check it with.")] = None,
) -> None:
    """List the backends, or check one."""
    from qspeech_core import list_backends

    if check is None and qpu is not None:
        raise InputError("--qpu goes with --check")
    if check is not None:
        return _check(check, qpu)
    rows = []
    for status in list_backends():
        can = (
            ", ".join(name for name, able in vars(status.capabilities).items() if able)
            if status.capabilities
            else ""
        )
        rows.append([status.name, can, status.problem or "ready"])
    return show(Table("Backends", ("Name", "Capabilities", "Status"), rows))
