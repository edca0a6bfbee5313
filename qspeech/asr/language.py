"""A bigram model of the training transcripts, and the likeliest path under it and the network."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import log_softmax

_DISCOUNT = 0.75
MAX_UNITS = 2000
"""With more units than this, a step would take millions of operations, and decoding is greedy."""
Counts = list[list[int]]
"""Rows of a unit, the next one and how often. Unit 0, the blank, marks a transcript's two ends."""


def count_bigrams(transcripts: Iterable[Sequence[int]]) -> Counts:
    pairs = Counter(pair for units in transcripts for pair in pairwise([0, *units, 0]))
    return [[*pair, count] for pair, count in sorted(pairs.items())]


def log_chances(counts: Counts, n_units: int) -> np.ndarray:
    """log P(next | unit), with interpolated Kneser–Ney smoothing."""
    table = np.zeros((n_units, n_units))
    before, after, times = np.array(counts).T
    table[before, after] = times
    is_seen = table > 0
    follows_many = is_seen.sum(0) / is_seen.sum()
    spared = _DISCOUNT * is_seen.sum(1, keepdims=True)
    return np.log(
        (table - _DISCOUNT * is_seen + spared * follows_many) / table.sum(1, keepdims=True)
    )


def best_path(logits: np.ndarray, following: np.ndarray) -> np.ndarray:
    """The unit at each step, where emitting `b` after `a` also scores `following[a, b]`.

    Viterbi over two states for each unit: emitting it, and in the blanks after it. The blanks after
    unit 0 are those before anything has been said.
    """
    heard, units = log_softmax(logits, 1), np.arange(logits.shape[1])
    emitting, resting = np.full((2, len(units)), -np.inf)
    resting[0], trail = 0.0, []
    for step in heard:
        is_emitting, either = emitting > resting, np.maximum(emitting, resting)
        entering = either[:, None] + following
        # A unit can follow itself only after a blank.
        entering[units, units] = resting + following.diagonal()
        before = entering.argmax(0)
        entered = entering[before, units]
        stays = emitting >= entered
        trail.append((is_emitting, before, stays))
        emitting, resting = np.maximum(emitting, entered) + step, either + step[0]
        emitting[0] = -np.inf
    unit = int((np.maximum(emitting, resting) + following[:, 0]).argmax())
    is_on, path = emitting[unit] > resting[unit], []
    for was_emitting, before, stays in reversed(trail):
        path.append(unit if is_on else 0)
        if not is_on:
            is_on = was_emitting[unit]
        elif not stays[unit]:
            unit, is_on = before[unit], before[unit] != unit and was_emitting[before[unit]]
    return np.array(path[::-1])


def following_scores(language: dict[str, Any] | None, n_units: int) -> np.ndarray | None:
    """From a run's "bigrams", their "weight" and the "bonus" for each unit, if it has them."""
    if language is None:
        return None
    return language["weight"] * log_chances(language["bigrams"], n_units) + language["bonus"]
