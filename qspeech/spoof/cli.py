"""`qspeech score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..terminal.options import Json
from ..terminal.output import show, show_json
from . import SUBSET_HELP


def score(
    scores: Annotated[
        Path, Argument(help="A file of `trial score` lines. Higher means bona fide.")
    ],
    keys: Annotated[Path, Option(help="An ASVspoof protocol, or a table of files and labels.")],
    subset: Annotated[str | None, Option(help=SUBSET_HELP)] = None,
    asv_scores: Annotated[
        Path | None, Option(help="A speaker verifier's scores, for the t-DCF.")
    ] = None,
    asv_keys: Annotated[Path | None, Option(help="ASVspoof 2021's keys for those scores.")] = None,
    bootstrap: Annotated[int, Option(help="Resamples for the EER's interval. 0 skips it.")] = 1000,
    columns: Annotated[
        str | None, Option(help="Of the scores, such as trial=file,score=3.")
    ] = None,
    key_columns: Annotated[str | None, Option(help="Of the keys, such as label=kind.")] = None,
    reverse: Annotated[bool, Option("--reverse", help="Higher means spoof.")] = False,
    as_json: Json = False,
) -> None:
    """Judge any detector's score file: EER, t-DCF, DCF and Cllr."""
    from .scoring import score
    from .tables import result_tables

    result = score(
        scores,
        keys,
        subset=subset,
        asv_scores=asv_scores,
        asv_keys=asv_keys,
        bootstrap=bootstrap,
        columns=columns,
        key_columns=key_columns,
        reverse=reverse,
    )
    show_json(result) if as_json else show(*result_tables(result))
