"""`qspeech synthesize`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from ..terminal.costs import parse_price, show_cost
from ..terminal.options import EXECUTION, DryRun, Overwrite, OwnModel, Price, RunPath, gathered
from ..terminal.output import show_text
from . import VOCODER_HELP


@gathered("execution", EXECUTION)
def synthesize(
    path: RunPath,
    text: Annotated[str, Argument(help="The text, in the voice's language.")],
    out: Annotated[Path, Option("--out", "-o", help="The WAV file to write.")],
    speed: Annotated[float, Option(help="From 0.5 to 2, for the duration voice.")] = 1.0,
    vocoder: Annotated[str | None, Option(help=VOCODER_HELP)] = None,
    model: OwnModel = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    price: Price = None,
    *,
    execution: dict[str, Any],
) -> None:
    """Say a text, and write it as a WAV file."""
    from ..storage.atomic import check_replaceable
    from ..task.loading import load_for_command
    from ..task.metrics import backend_line
    from .run import TtsRun

    check_replaceable(out, overwrite or dry_run)
    prices, run = parse_price(price, dry_run), load_for_command(path, model, execution)
    if not isinstance(run, TtsRun):
        raise InputError(f"a {run.task} run does not synthesize; use predict")
    run.vocoder = vocoder
    if dry_run:
        return show_cost(
            run.estimate(lambda: run.synthesize(text, speed=speed)), prices, as_json=False
        )
    speech = run.synthesize(text, out, speed=speed, overwrite=overwrite)
    seconds = len(speech.samples) / speech.rate
    return show_text(
        f"{out}: {seconds:.1f} s of generated speech. Backend: {backend_line(run.provenance())}"
    )
