"""A corpus as the splits that one run trains on."""

from pathlib import Path

from ..data.clips import Splits, check_present
from ..data.corpora.request import Corpus, Request
from ..data.leaks import without_leaks
from ..data.splits import Splitter
from ..errors import InputError
from ..task.config import Config
from ..task.run import Run

_MAX_CHECKED_TEST_CLIPS = 20_000


def read(kind: type[Run], config: Config, data: Path) -> Corpus:
    return kind.read(data, Request(kind.target, config.columns, config.pattern, config=config))


def training_splits(kind: type[Run], config: Config, corpus: Corpus) -> Splits:
    splits = Splitter(kind.target, config.speakers_apart).splits(corpus, config.fold)
    for split in ("train", "validation"):
        if split not in splits:
            raise InputError(f"the corpus has no {split} split")
        check_present(splits[split])
    test = splits.pop("test", [])
    if corpus.is_complete and config.fold is None:
        # Its test set is published apart, and may not have been fetched. If it is huge, it need
        # not be read now either: evaluation leaves out whatever training has seen.
        is_small = len(test) <= _MAX_CHECKED_TEST_CLIPS
        test = [clip for clip in test if clip.path.is_file()] if is_small else []
        return without_leaks(splits | ({"test": test} if test else {}))
    check_present(test)
    return without_leaks(splits | {"test": test})
