"""Dividing a corpus, so that speakers stay apart and every class is in every split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError, some
from ..terminal.progress import note
from .clips import SPLITS, Clip, Splits, speakers_of
from .corpora.request import Corpus, Target
from .sampling import assign_splits, grouped, stable_fraction

_SHARES = {"test": 0.1, "validation": 0.1}
_FEWEST_SPEAKERS = len(SPLITS)
# LJSpeech's custom: 500 of its 13,100 clips are held out.
_MOST_TEXTS, _TEXT_SHARE = 500, 500 / 13100
_ONE_SPEAKER = "speaker "


@dataclass(frozen=True)
class Splitter:
    """Splits by hash, so that a split is the same everywhere and stays as a corpus grows."""

    target: Target
    speakers_apart: bool = True

    def splits(self, corpus: Corpus, fold: str | None = None) -> Splits:
        """The splits that the corpus declares, with any others taken from its training clips."""
        if fold is not None:
            declared = self._fold(corpus.clips, fold)
        else:
            declared = dict(grouped(corpus.clips, lambda clip: clip.tags.get("split", "train")))
            if corpus.is_complete:
                return declared
        missing = [split for split in _SHARES if split not in declared]
        if not missing or "train" not in declared:
            return declared
        made = self._divide(declared["train"], missing)
        if len(missing) == len(_SHARES):
            return made
        held = {id(clip) for split in missing for clip in made[split]}
        train = [clip for clip in declared["train"] if id(clip) not in held]
        return declared | {split: made[split] for split in missing} | {"train": train}

    def _speakers(self, clips: Sequence[Clip]) -> set[str] | None:
        return speakers_of(clips) if self.speakers_apart and not self.target.new_texts else None

    def _divide(self, clips: list[Clip], wanted: list[str]) -> Splits:
        if self.target.new_texts:
            return _by_text(clips)
        speakers = self._speakers(clips) or ()
        if _FEWEST_SPEAKERS <= len(speakers) < len(clips):
            of_speaker = assign_splits(speakers, _SHARES)
            if self.target.has_classes:
                of_speaker = {who: s if s in wanted else "train" for who, s in of_speaker.items()}
                _fill_in_classes(clips, of_speaker, wanted)
            chosen = {clip.name: of_speaker[str(clip.speaker)] for clip in clips}
        else:
            chosen = {}
            for members in grouped(clips, self.target.stratum).values():
                names = [clip.name for clip in members]
                own = assign_splits(names, _SHARES)
                if not set(wanted) <= set(own.values()):
                    # A small class cannot spare a clip for a split that is not wanted.
                    own = assign_splits(names, {split: _SHARES[split] for split in wanted})
                chosen |= own
        return {split: [clip for clip in clips if chosen[clip.name] == split] for split in SPLITS}

    def folds(self, clips: Sequence[Clip], folds: int | str) -> list[str]:
        """The name of each fold, for a number of them or for "speaker"."""
        if str(folds).lower() == "speaker":
            speakers = speakers_of(clips)
            if speakers is None or len(speakers) < 2:
                raise InputError(
                    "a fold for each speaker needs two speakers or more, and every clip's speaker: "
                    "give a speaker column, or --pattern"
                )
            return [_ONE_SPEAKER + speaker for speaker in sorted(speakers)]
        if not (str(folds).isdigit() and int(folds) >= 2):
            raise InputError(f'folds must be "speaker" or a number from 2, got {folds!r}')
        self._units(clips, int(folds))
        return [f"{number}/{folds}" for number in range(1, int(folds) + 1)]

    def _units(self, clips: Sequence[Clip], n_folds: int) -> list[str]:
        """For each clip, what it must not be parted from."""
        if self.target.new_texts:
            kind, units = "texts", [clip.label for clip in clips]
        elif len(self._speakers(clips) or ()) > 1:
            kind, units = "speakers", [str(clip.speaker) for clip in clips]
        else:
            kind, units = "clips", [clip.name for clip in clips]
        if len(set(units)) < n_folds:
            raise InputError(f"{n_folds} folds need as many {kind}; there are {len(set(units))}")
        return units

    def _fold(self, clips: list[Clip], fold: str) -> Splits:
        if fold.startswith(_ONE_SPEAKER):
            held = {p for p, clip in enumerate(clips) if _ONE_SPEAKER + str(clip.speaker) == fold}
        else:
            held = self._numbered_fold(clips, fold)
        return {
            "test": [clip for place, clip in enumerate(clips) if place in held],
            "train": [clip for place, clip in enumerate(clips) if place not in held],
        }

    def _numbered_fold(self, clips: list[Clip], fold: str) -> set[int]:
        from sklearn.model_selection import StratifiedGroupKFold

        number, _, count = fold.partition("/")
        are_numbers = number.isdigit() and count.isdigit()
        if not (are_numbers and int(count) >= 2 and 1 <= int(number) <= int(count)):
            raise InputError(f'fold must be like "2/5" or "speaker ann", got {fold!r}')
        groups = list(map(stable_fraction, self._units(clips, int(count))))
        strata = list(map(self.target.stratum, clips))
        try:
            parts = list(StratifiedGroupKFold(int(count)).split(strata, strata, groups))
        except ValueError as error:
            raise InputError(f"cannot make {count} folds: {error}") from None
        return set(parts[int(number) - 1][1].tolist())


def _by_text(clips: list[Clip]) -> Splits:
    """A fifth of the held-out clips are for validation, and none has a text that training has."""
    if len(clips) < len(SPLITS):
        raise InputError(f"a corpus needs 3 clips or more, to hold two out; this has {len(clips)}")
    texts = grouped(clips, lambda clip: clip.label)
    ranked = iter(sorted(texts, key=lambda text: (len(texts[text]) > 1, stable_fraction(text))))
    held = max(2, min(_MOST_TEXTS, round(len(clips) * _TEXT_SHARE)))
    sizes = {"validation": max(1, held // 5), "test": held - max(1, held // 5), "train": len(clips)}
    parts: Splits = {split: [] for split in sizes}
    for split, part in parts.items():
        while len(part) < sizes[split] and (text := next(ranked, None)) is not None:
            part += texts[text]
    return {split: sorted(part, key=lambda clip: clip.name) for split, part in parts.items()}


def _fill_in_classes(clips: list[Clip], of_speaker: dict[str, str], held: list[str]) -> None:
    """Move speakers until each split has each class, or no move helps. Training comes first."""
    says = {who: {c.label for c in own} for who, own in grouped(clips, lambda c: c.speaker).items()}
    order = ["train", *held]
    voices = Counter((of_speaker[str(who)], label) for who in says for label in says[who])
    by_label = grouped(
        ((label, str(who)) for who in says for label in says[who]), lambda pair: pair[0]
    )

    def is_spare(who: str) -> bool:
        return all(voices[of_speaker[who], label] > 1 for label in says[who])

    for rank, split in enumerate(order):
        for label in sorted(by_label):
            if voices[split, label]:
                continue
            later = order[rank + 1 :]
            free = [who for _, who in by_label[label] if is_spare(who) or of_speaker[who] in later]
            if free:
                who = min(free, key=lambda who: (not is_spare(who), stable_fraction(who)))
                voices.subtract((of_speaker[who], each) for each in says[who])
                voices.update((split, each) for each in says[who])
                of_speaker[who] = split
    for split in held:
        lacking = [label for label in sorted(by_label) if not voices[split, label]]
        problem = (
            f"with speakers kept apart, the {split} split has no clip of {some(lacking)}, which "
            "too few speakers say. To split by clip instead, give --set speakers_apart=false"
        )
        if len(lacking) == len(by_label):
            raise InputError(problem)
        if lacking:
            note(problem)


def split_basis(held: Sequence[Clip], learned: Sequence[Clip], target: Target) -> str:
    """What keeps held-out clips from the others: "speaker", "text", or nothing but the "clip"."""
    if target.new_texts and {c.label for c in held}.isdisjoint(c.label for c in learned):
        return "text"
    ours, theirs = speakers_of(held), speakers_of(learned)
    return "speaker" if ours and theirs and ours.isdisjoint(theirs) else "clip"


def describe_splits(splits: Splits, bases: dict[str, str]) -> str:
    def size(split: str) -> str:
        count = len(speakers_of(splits[split]) or ())
        speakers = {0: "", 1: " (1 speaker)"}.get(count, f" ({count:,} speakers)")
        return f"{len(splits[split]):,} {split} clips{speakers}"

    basis, *others = dict.fromkeys(bases.values())
    exception = f"; validation by {others[0]}" if others else ""
    return f"{', '.join(map(size, splits))}; split by {BASES[basis]}{exception}"


BASES = {
    "speaker": "speaker",
    "text": "text",
    "clip": "clip, not by speaker: training may have heard the same voices",
    "unknown": "a rule that the run did not record",
}
