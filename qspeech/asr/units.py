"""Between transcripts and the units that CTC emits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .language import best_path

BLANK = ""
STEPS_A_SECOND = {"characters": 50, "words": 25}
_MOST_WORDS, _RARE_COUNT, _MOST_RARE_SHARE = 1000, 5, 0.02


def suitable_units(texts: Sequence[str]) -> str:
    """Words, if there are few and nearly all that is said is made of common ones."""
    counts = Counter(word for text in texts for word in text.split())
    rare = sum(count for count in counts.values() if count < _RARE_COUNT)
    is_closed = len(counts) <= _MOST_WORDS and rare <= _MOST_RARE_SHARE * counts.total()
    return "words" if is_closed else "characters"


def split(text: str, units: str) -> list[str]:
    return text.split() if units == "words" else list(text)


class Emitted(NamedTuple):
    """A word, the steps from its first unit to just after its last, and their mean probability."""

    word: str
    first: int
    last: int
    score: float


def _units(logits: np.ndarray, best: np.ndarray, labels: Sequence[str]) -> Iterator[Emitted]:
    chances, step = softmax(logits, 1)[np.arange(len(best)), best], 0
    for number, run in groupby(best.tolist()):
        first, step = step, step + len(list(run))
        if labels[number] != BLANK:
            yield Emitted(labels[number], first, step, float(chances[first:step].max()))


def decode(
    logits: np.ndarray, labels: Sequence[str], units: str, following: np.ndarray | None = None
) -> list[Emitted]:
    """The words on the likeliest path through logits (steps, labels), as for `best_path`."""
    path = logits.argmax(1) if following is None else best_path(logits, following)
    found = _units(logits, path, labels)
    if units == "words":
        return list(found)
    spelt = (list(own) for is_space, own in groupby(found, lambda u: u.word == " ") if not is_space)
    return [
        Emitted(
            "".join(u.word for u in own), own[0].first, own[-1].last, fmean(u.score for u in own)
        )
        for own in spelt
    ]


def as_text(words: Sequence[Emitted]) -> str:
    return " ".join(each.word for each in words)
