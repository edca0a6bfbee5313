"""Finding how many frames each symbol of a transcript lasts, with no labels and no network.

A sound has two states, for its first half and its second. A state's mean cepstrum is a sum of
effects: those of its symbol, of the symbols before and after it, and of its marks of stress or
length. All states share one covariance. Starting from an even spread, the effects are fitted by
least squares, in turn with the likeliest monotonic alignment under them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse
from scipy.fft import dct
from scipy.sparse.linalg import splu

from .text.alphabet import has_sound, is_mark

_CEPSTRA = 16
_ROUNDS, _ROUNDS_WITH_PRIOR = 16, 8
_PRIOR = 0.02
"""At first, the cost of a frame for each squared frame of distance from the diagonal."""
_ROUNDS_WITHOUT_HALVES, _ROUNDS_WITHOUT_NEIGHBOURS = 4, 10
"""Finer effects come later, since they would fit a wrong alignment as well as the right one."""
_SHRINKAGE = 10.0
"""How many frames' worth of evidence says that an effect is zero, in case its symbol is rare."""
_COST_OF_ONE_FRAME_SOUND, _COST_OF_PAUSE = 20.0, 15.0
"""In log likelihood. Without them, spaces take the closures of stops, and sounds shrink."""
_FIRST_HALF, _SECOND_HALF, _PAUSE = _PARTS = range(3)
_N_EFFECTS = 6


@njit(cache=True)
def monotonic_durations(scores: np.ndarray, skipping: np.ndarray) -> np.ndarray:
    """The frames for each state that maximise the sum of `scores` (states, frames), in order.

    A state that gets no frame adds its entry of `skipping` instead.
    """
    n_states, n_frames = scores.shape
    # best[t] is the score of giving the first t frames to the states so far.
    best = np.full(n_frames + 1, -np.inf)
    best[0] = 0.0
    starts = np.zeros((n_states, n_frames + 1), np.int32)
    for state in range(n_states):
        within, start = -np.inf, 0
        for frame in range(n_frames + 1):
            before = best[frame]
            is_skipped = before + skipping[state] > within
            best[frame] = before + skipping[state] if is_skipped else within
            starts[state, frame] = frame if is_skipped else start
            if before > within:
                within, start = before, frame
            if frame < n_frames:
                within += scores[state, frame]
    durations, end = np.zeros(n_states, np.int64), n_frames
    for state in range(n_states - 1, -1, -1):
        durations[state] = end - starts[state, end]
        end = starts[state, end]
    return durations


def _features(frames: np.ndarray) -> np.ndarray:
    """Each frame's cepstra and their slopes."""
    cepstra = dct(frames.astype(np.float32), norm="ortho")[:, :_CEPSTRA]
    edged = np.pad(cepstra, ((1, 1), (0, 0)), "edge")
    return np.hstack([cepstra, edged[2:] - edged[:-2]])


class _States(NamedTuple):
    """A text's states.

    Attributes:
        owners: The place in the text of each one's symbol.
        parts: Which half of a sound it is, or that it is a pause.
        effects: The numbers of the effects that make its mean, from the coarsest on.
    """

    owners: np.ndarray
    parts: np.ndarray
    effects: np.ndarray


class Aligner:
    """Args:
    texts: Each clip's symbols, as their places in `symbols`.
    frames: Its mel frames, at least one for each symbol that has a sound.
    symbols: The alphabet.
    """

    def __init__(
        self, texts: Sequence[np.ndarray], frames: Sequence[np.ndarray], symbols: str
    ) -> None:
        self._has_sound = np.array(list(map(has_sound, symbols)))
        self._is_mark = np.array(list(map(is_mark, symbols)))
        self._space = symbols.find(" ")
        clips = list(zip(map(self._states, texts), map(_features, frames), strict=True))
        effects = np.vstack([states.effects for states, _ in clips])
        every_frame = np.vstack([features for _, features in clips]).astype(np.float64)
        self._centre = every_frame.mean(0)
        every_frame -= self._centre
        self._effects = np.zeros((_N_EFFECTS * len(_PARTS) * len(symbols), len(self._centre)))
        self._precision = np.eye(len(self._centre))
        for done in range(_ROUNDS):
            prior = _PRIOR * 0.5**done if done < _ROUNDS_WITH_PRIOR else 0.0
            has_halves = done >= _ROUNDS_WITHOUT_HALVES
            used = _N_EFFECTS if done >= _ROUNDS_WITHOUT_NEIGHBOURS else 2 if has_halves else 1
            durations = [self._durations(*clip, prior, has_halves) for clip in clips]
            self._fit(effects[:, :used], np.concatenate(durations), every_frame)

    def _states(self, text: np.ndarray) -> _States:
        places = np.flatnonzero(~self._is_mark[text])
        owners = places.repeat(1 + self._has_sound[text[places]])
        own, is_repeat = text[owners], np.diff(owners, prepend=-1) == 0
        parts = np.where(is_repeat, _SECOND_HALF, _FIRST_HALF)
        parts[~self._has_sound[own]] = _PAUSE
        # Words run together, so a neighbour may lie beyond a space.
        beside = places[text[places] != self._space]
        before = text[beside.take(beside.searchsorted(owners) - 1, mode="clip")]
        after = text[beside.take(beside.searchsorted(owners, "right"), mode="clip")]
        marks = text * self._is_mark[text]
        marked = (marks.take(owners + step, mode="clip") for step in (-1, 1))
        context = np.stack([before, after, *marked], 1) * (parts != _PAUSE)[:, None]
        by_part = np.column_stack([own, context]) * len(_PARTS) + parts[:, None]
        effects = np.column_stack([own, by_part]) * _N_EFFECTS + np.arange(_N_EFFECTS)
        return _States(owners, parts, effects)

    def _fit(self, effects: np.ndarray, durations: np.ndarray, frames: np.ndarray) -> None:
        """Ridge regression of the frames on the effects of their states."""
        of_frames, size = effects.repeat(durations, 0), len(self._effects)
        starts = np.arange(0, of_frames.size + 1, effects.shape[1])
        design = sparse.csr_array(
            (np.ones(of_frames.size), of_frames.ravel(), starts), (len(frames), size)
        )
        gram = design.T @ design + _SHRINKAGE * sparse.eye_array(size)
        self._effects = splu(gram.tocsc(), "MMD_AT_PLUS_A").solve(design.T @ frames)
        errors = frames - design @ self._effects
        floor = 1e-4 * np.eye(len(self._centre))
        self._precision = np.linalg.inv(errors.T @ errors / len(errors) + floor)

    def _durations(
        self, states: _States, features: np.ndarray, prior: float = 0.0, has_costs: bool = True
    ) -> np.ndarray:
        means = self._effects[states.effects].sum(1)
        weights = means @ self._precision
        scores = weights @ (features - self._centre).T - (weights * means).sum(1)[:, None] / 2
        if prior:
            # A pause is expected to be brief.
            widths = np.where(states.parts == _PAUSE, 0.3, 1.0)
            middles = (widths.cumsum() - widths / 2) / widths.sum() * len(features)
            scores -= prior * (middles[:, None] - np.arange(len(features)) - 0.5) ** 2
        by_part = [-np.inf, -_COST_OF_ONE_FRAME_SOUND * has_costs, _COST_OF_PAUSE * has_costs]
        return monotonic_durations(scores, np.array(by_part)[states.parts])

    def durations(self, text: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The frames of each symbol. Marks get none."""
        states = self._states(text)
        owners = states.owners.repeat(self._durations(states, _features(frames)))
        return np.bincount(owners, minlength=len(text))
