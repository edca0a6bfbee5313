"""Score files, and every figure that follows from scores and keys."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.metrics.detection import Curve, tandem_costs
from ..errors import InputError, some
from ..storage.atomic import write_text
from ..storage.text import Table, read_table
from ..terminal.progress import note
from .keys import TRIAL_HEADINGS, check_unique, is_header, read_keys, trial_ids, word

RESAMPLES = 1000
MAX_RESAMPLES = 100_000


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _score_table(path: Path) -> tuple[Table, list[str], np.ndarray]:
    """A table, its headings, and its scores: the column headed "score", or else the last."""
    table = read_table(
        path,
        lambda row: len(row) > 1 and any(map(_is_number, row)),
        is_header,
        "a trial and its score, such as 1.5",
    )
    headings = [word(heading) for heading in table.header or ()]
    named = [place for place, name in enumerate(headings[: len(table.columns)]) if "score" in name]
    if len(named) > 1:
        raise InputError(f"{path} has {len(named)} columns of scores; keep one")
    column = table.columns[named[0] if named else -1]
    try:
        scores = np.array(column, dtype=float)
    except ValueError:
        scores = np.array([float(text) if _is_number(text) else math.nan for text in column])
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        where = (
            f"{column[row]!r} for {table.columns[0][row]} (line {table.lines[row]})" for row in bad
        )
        raise InputError(f"{path} has scores that are not finite numbers: {some(where, 5)}")
    return table, headings, scores


def read_scores(path: Path) -> tuple[list[str], np.ndarray]:
    """The trials and scores of a file of `trial score` or `trial attack key score` lines."""
    table, headings, scores = _score_table(path)
    place = next((headings.index(name) for name in TRIAL_HEADINGS if name in headings), 0)
    if not headings and len(table.columns) > 2 and _is_number(table.columns[-2][0]):
        raise InputError(
            f"{path} has two columns of numbers, or decimal commas; give one score for each trial"
        )
    ids = trial_ids(table.columns[place])
    check_unique(ids, path)
    return ids, scores


def write_scores(path: Path, names: Sequence[str], scores: np.ndarray) -> None:
    """`trial score` lines. A name with a space or a separator in it is quoted."""
    quoted = ('"' + n.replace('"', '""') + '"' if set(n) & set(' \t",;|') else n for n in names)
    write_text(path, "".join(f"{n} {s!r}\n" for n, s in zip(quoted, scores.tolist(), strict=True)))


def _verifier_scores(path: Path) -> list[np.ndarray]:
    table, _, scores = _score_table(path)
    keys = np.char.lower(table.columns[-2])
    parts = [scores[keys == key] for key in ("target", "nontarget", "spoof")]
    if not all(map(len, parts)) or sum(map(len, parts)) < len(scores):
        raise InputError(
            f"{path} must have `source key score` lines, with the keys target, nontarget and spoof"
        )
    return parts


def _breakdown(
    scores: np.ndarray,
    bona_fide: np.ndarray,
    column: np.ndarray,
    threshold: float,
    against_all: bool,
) -> dict[str, Any]:
    numbers = {value: number for number, value in enumerate(sorted(set(column.tolist())))}
    codes = np.array([numbers[value] for value in column.tolist()])
    groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    all_real, found = scores[bona_fide], {}
    for value, own in zip(numbers, groups, strict=True):
        real, fake = scores[own[bona_fide[own]]], scores[own[~bona_fide[own]]]
        if against_all:
            if not len(fake):
                continue
            real = all_real
        found[value] = {
            "bonafide": len(real),
            "spoof": len(fake),
            "eer": Curve(real, fake).eer if len(real) and len(fake) else None,
            "bonafide_accuracy": float((real > threshold).mean()) if len(real) else None,
            "spoof_accuracy": float((fake <= threshold).mean()) if len(fake) else None,
        }
    return found


def summarise(
    scores: np.ndarray,
    bona_fide: np.ndarray,
    tags: dict[str, np.ndarray],
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """The pooled figures, and for each attack, codec and source its EER and accuracies."""
    if bona_fide.all() or not bona_fide.any():
        raise InputError(
            "an error rate needs both bona fide and spoof trials, and these are all of one kind"
        )
    curve = Curve(scores[bona_fide], scores[~bona_fide])
    found: dict[str, Any] = {
        "bonafide": len(curve.positive),
        "spoof": len(curve.negative),
        "eer": curve.eer,
    }
    found["eer_interval"] = curve.eer_interval(resamples) if resamples else None
    found |= {
        "threshold": curve.threshold,
        "min_dcf": curve.min_dcf,
        "act_dcf": curve.act_dcf,
        "cllr": curve.cllr,
    }
    for tag in ("attack", "codec", "source", "transmission"):
        if tag in tags:
            found[f"by_{tag}"] = _breakdown(
                scores, bona_fide, tags[tag], curve.threshold, tag == "attack"
            )
    return found


def score(
    scores: str | Path,
    keys: str | Path,
    *,
    subset: str | None = None,
    asv_scores: str | Path | None = None,
    bootstrap: int = RESAMPLES,
) -> dict[str, Any]:
    """Judge a score file against its keys. Rates are fractions.

    Args:
        scores: `trial score` or `trial attack key score` lines. Higher means bona fide.
        keys: An ASVspoof protocol or key file, or a table with `file` and `label` columns.
        subset: "eval" (the default, where the keys have subsets), "progress", "hidden" or "all".
        asv_scores: A speaker verifier's `source key score` lines, for the t-DCF.
        bootstrap: Resamples for the EER's interval. 0 skips it.
    """
    if not 0 <= bootstrap <= MAX_RESAMPLES:
        raise InputError(f"bootstrap must be from 0 to {MAX_RESAMPLES:,}, got {bootstrap}")
    truth, (ids, values) = read_keys(Path(keys)), read_scores(Path(scores))
    name, places = truth.in_subset(subset)
    row_of = dict(zip(ids, range(len(ids)), strict=True))
    rows = np.array([row_of.get(trial, -1) for trial in trial_ids(truth.names)])
    if len(missing := places[rows[places] < 0]):
        names = some(truth.names[place] for place in missing)
        raise InputError(
            f"{scores} has no score for {len(missing):,} trials of subset {name!r}: {names}"
        )
    if strangers := len(ids) - int((rows >= 0).sum()):
        note(f"{strangers:,} scored trials are not in {keys}, and are left out")
    values, bona_fide = values[rows[places]], truth.bona_fide[places]
    tags = {tag: column[places] for tag, column in truth.tags.items()}
    found = {"subset": name, **summarise(values, bona_fide, tags, bootstrap)}
    if asv_scores is not None:
        curve = Curve(values[bona_fide], values[~bona_fide])
        found |= tandem_costs(curve, *_verifier_scores(Path(asv_scores)))._asdict()
    return found
