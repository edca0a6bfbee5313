"""Every figure that follows from scores and keys."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.metrics.detection import Curve, tandem_costs
from ..data.columns import pairs_as_text
from ..data.corpora.manifest import TAGS, read_rows
from ..data.corpora.request import Request
from ..errors import InputError, some
from ..terminal.progress import note
from .keys import BONA_FIDE, TARGET
from .score_files import read_scores, rows_of
from .verifier import read_verifier_scores

RESAMPLES = 1000
MAX_RESAMPLES = 100_000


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
    asv_keys: str | Path | None = None,
    bootstrap: int = RESAMPLES,
    columns: str | dict[str, str] | None = None,
    key_columns: str | dict[str, str] | None = None,
    reverse: bool = False,
) -> dict[str, Any]:
    """Judge a score file against its keys. Rates are fractions.

    Args:
        scores: `trial score` or `trial attack key score` lines. Higher means bona fide.
        keys: An ASVspoof protocol or key file, or a table with `file` and `label` columns.
        subset: "eval" (the default, where the keys have subsets), "progress", "hidden" or "all".
        asv_scores: A speaker verifier's `source key score` lines, for the t-DCF.
        asv_keys: ASVspoof 2021's keys for `speaker trial score` lines. The same subset is taken.
        bootstrap: Resamples for the EER's interval. 0 skips it.
        columns: Which columns of the scores are meant, such as "trial=file,score=3".
        key_columns: The same for the keys, such as "path=clip,label=kind".
        reverse: Flip scores in which higher means spoof.
    """
    if not 0 <= bootstrap <= MAX_RESAMPLES:
        raise InputError(f"bootstrap must be from 0 to {MAX_RESAMPLES:,}, got {bootstrap}")
    if asv_keys is not None and asv_scores is None:
        raise InputError("asv_keys are the keys of a verifier's scores, so give asv_scores too")
    truth = read_rows(Path(keys), Request(TARGET, pairs_as_text(key_columns)))
    names, values = read_scores(Path(scores), pairs_as_text(columns))
    name, chosen = truth.in_subset(subset)
    places, trials = np.array(chosen), truth.columns["path"]
    rows = rows_of(trials, Path(keys), names, Path(scores))
    if len(missing := places[rows[places] < 0]):
        unscored = some(trials[place] for place in missing)
        raise InputError(
            f"{scores} has no score for {len(missing):,} trials of subset {name!r}: {unscored}"
        )
    if strangers := len(names) - int((rows >= 0).sum()):
        note(f"{strangers:,} scored trials are not in {keys}, and are left out")
    values = -values[rows[places]] if reverse else values[rows[places]]
    tags = {
        tag: np.array(truth.columns[tag], dtype=object)[places]
        for tag in ("label", *TAGS)
        if tag in truth.columns
    }
    bona_fide = tags.pop("label") == BONA_FIDE
    found = {"subset": name, **summarise(values, bona_fide, tags, bootstrap)}
    # Further above chance than one standard error of the smaller class.
    if found["eer"] > 0.5 + 0.5 / math.sqrt(min(found["bonafide"], found["spoof"])):
        found["looks_reversed"] = True
        note(
            "these scores look reversed: a higher score must mean bona fide. To flip them, "
            + ("leave out" if reverse else "give")
            + " --reverse"
        )
    if asv_scores is not None:
        curve = Curve(values[bona_fide], values[~bona_fide])
        own_keys = None if asv_keys is None else Path(asv_keys)
        verifier = read_verifier_scores(Path(asv_scores), own_keys, name)
        found |= tandem_costs(curve, *verifier)._asdict()
    return found
