"""Which clips of a corpus a run is evaluated on."""

from collections.abc import Sequence

from ..data.clips import Clip, Splits, check_present
from ..data.corpora.request import Corpus
from ..data.leaks import fingerprint, unseen, without_leaks
from ..data.sampling import stratified
from ..data.splits import Splitter
from ..errors import InputError
from ..storage.folder import Description, RunFolder


def held_out(
    corpus: Corpus, splitter: Splitter, folder: RunFolder, split: str, limit: int | None
) -> list[Clip]:
    def sample(clips: Sequence[Clip]) -> list[Clip]:
        return stratified(clips, limit, splitter.target.stratum)

    description = folder.describe()
    fold = description.config.get("fold")
    if split == "test" and (fold or not corpus.declares_test):
        # Without a list, any clip that this run has not seen is a test clip.
        check_present(corpus.clips)
        seen = folder.seen_clips()
        _check_whole(folder, description, corpus, seen)
        return sample(unseen(corpus.clips, seen, expected=True))
    if split == "test" or (corpus.is_complete and not fold):
        clips = [clip for clip in corpus.clips if clip.tags["split"] == split]
    else:
        splits = splitter.splits(corpus, fold)
        clips = splits.get(split, [])
        if description.format == 1 and not corpus.declares_test:
            _check_split_as_then(folder, description, splits, split)
    if not clips:
        raise InputError(f"the corpus has no {split} split; choose another with --split")
    # Sampled first, so that a few clips do not cost a reading of them all.
    check_present(clips := sample(clips))
    return unseen(clips, folder.seen_clips(), expected=False) if split == "test" else clips


def _check_whole(folder: RunFolder, run: Description, corpus: Corpus, seen: set[str]) -> None:
    """Format 1 has no digest of its list, only a count, in which equal files count twice."""
    if run.seen is not None:
        return
    stated = sum(int(run.fingerprint[split].split()[0]) for split in ("train", "validation"))
    found = sum(clip.digest in seen for clip in corpus.clips)
    if found and max(found, len(seen)) < stated:
        raise InputError(
            f"{folder.seen} is damaged: it lists {len(seen):,} of the {stated:,} clips that "
            "training used, so the others would pass for test clips"
        )


def _check_split_as_then(folder: RunFolder, run: Description, splits: Splits, split: str) -> None:
    """Format 1 took speakers from parts of names, which only a pattern does now."""
    seen = folder.seen_clips()
    is_its_corpus = any(clip.digest in seen for clip in splits.get("train", []))
    if is_its_corpus and fingerprint(without_leaks(splits))[split] != run.fingerprint[split]:
        raise InputError(
            f"this corpus's {split} split is not the one that {folder.path} had. If its speakers "
            'are in the names, give them with --pattern, such as "{label}_{speaker}_{}"'
        )
