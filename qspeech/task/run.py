"""A trained model with its settings, as `qspeech.load` gives it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import Estimate, Usage, whole_number

from ..data.clips import SPLITS, Clip, speakers_of
from ..data.columns import pairs_as_text
from ..data.corpora.reading import read_corpus
from ..data.corpora.request import Corpus, Request, Target
from ..data.files import expand_paths
from ..data.splits import Splitter
from ..errors import InputError
from ..storage.atomic import adding_to, write_json
from ..storage.digests import digest
from ..storage.folder import Description, RunFolder
from ..storage.onnx import Exportable
from ..terminal.table import Table
from .config import Config
from .execution import Execution, earlier_dates
from .held_out import held_out
from .metrics import Metric, result_table
from .models import Model
from .processes import place, shared_out
from .repeats import MAX_REPEATS, pooled
from .study import Picture, Section, Study

Corpora = str | Path | Sequence[str | Path] | None
_SURVEYED_CLIPS, _LARGEST_BATCH = 1000, 128


def _several(data: Corpora) -> Sequence[str | Path | None]:
    if data is None or isinstance(data, str | PathLike):
        return [data]
    if not data or len(set(map(str, data))) < len(data):
        raise InputError(f"give each corpus once, got {list(map(str, data))}")
    return data


def _surveyed(clips: list[Clip]) -> list[Clip]:
    """Enough of the clips to show which angles the circuits meet."""
    # The first batch stays whole, since a journal of format 1 knows its jobs by it.
    first, others = clips[:_LARGEST_BATCH], clips[_LARGEST_BATCH:]
    return first + others[:: 1 + len(others) // _SURVEYED_CLIPS]


class Run(Execution, ABC):
    """A run folder, opened. A task's subclass says how its model is run, measured and shown.

    Attributes:
        model: The torch module, in eval mode.
        config: The settings it was trained with.
        facts: What the corpus and training decided: labels, preprocessing, calibration.
    """

    config_type: ClassVar[type[Config]]
    target: ClassVar[Target] = Target()
    metrics: ClassVar[dict[str, Metric]]
    """How each figure of a result, or of an epoch, is shown."""
    metric: ClassVar[str]
    """The key of the headline figure in what `evaluate` returns."""
    unit: ClassVar[str] = "clip"
    needed_facts: ClassVar[tuple[str, ...]] = ()
    writes_files: ClassVar[bool] = False
    """Whether `measure` has files of its own. If not, `out` gets the result as JSON."""
    is_quick_to_evaluate: ClassVar[bool] = False
    """Whether the `train` command ends with a test."""
    report_clips: ClassVar[int] = 1000
    subset: str | None = None

    def __init__(self, folder: RunFolder, description: Description, source: Model) -> None:
        self.folder, self.description, self.facts = folder, description, description.facts
        self.task, self.source = description.task, source
        self.config: Any = self.config_type.checked(description.config)
        self.model: Any = self.build().eval()

    # What a task writes.

    @abstractmethod
    def build(self) -> nn.Module:
        """The untrained model."""

    @abstractmethod
    def example(self) -> tuple[Tensor, ...]:
        """The model's arguments for one `unit` of audio."""

    @abstractmethod
    def infer(self, clips: Sequence[Clip]) -> list[Any]:
        """The model's output for each clip."""

    @abstractmethod
    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        """The metrics of these outputs. Files that go with them are written in `out`.

        Under "outcomes" is an array with a row for each clip, for `summarise`.
        """

    @classmethod
    @abstractmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        """The figures that rank models, from any of the rows of the outcomes.

        Comparisons pool folds with this, and leave clips out to find the sampling error.
        """

    # What a task may write.

    @classmethod
    def read(cls, data: Path, request: Request) -> Corpus:
        """A corpus, with its labels as the task uses them."""
        return read_corpus(data, request)

    def inherited(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The weights of the run that `init` names, as this model should take them."""
        return weights

    def check_clips(self, clips: list[Clip]) -> None:
        """Refuse clips on which the model cannot be measured."""
        return

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        """What `predict` gives for these files."""
        raise InputError(f"a {self.task} run does not predict from audio files")

    @classmethod
    def result_tables(cls, result: dict[str, Any]) -> list[Table]:
        return [result_table(result, cls.metrics)]

    def prediction_table(self, found: list[dict[str, Any]]) -> Table:
        def cell(value: Any) -> str:
            if isinstance(value, list):
                return " to ".join(map(cell, value))
            return (
                "–" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
            )

        every = dict.fromkeys(key for each in found for key in each)
        keys = [key for key in every if key not in ("replayed", "resumed")]
        rows = [[cell(each.get(key)) for key in keys] for each in found]
        return Table("Predictions", [key.title() for key in keys], rows)

    def study(self, clips: list[Clip]) -> Study:
        """The task's own part of a report."""
        tables = self.result_tables(self.result(clips, self.infer(clips)))
        return Study(
            [Section("Result", tables)],
            self.metrics[self.metric],
            lambda: self.measure(clips, self.infer(clips), None)[self.metric],
        )

    def exhibit(self, clips: list[Clip]) -> Picture | None:
        """A picture of what the model makes of these clips. Comparisons set them side by side."""
        return None

    @classmethod
    def breakdown(cls, result: dict[str, Any]) -> dict[str, tuple[float, int]]:
        """Further rates for a comparison, by their headings, each as a count and its total."""
        return {}

    def exportable(self) -> Exportable:
        """The model as ONNX gets it."""
        raise InputError(f"a {self.task} model has no ONNX form; its circuits export as qasm")

    # What every task gets.

    def example_output(self) -> Any:
        return self.model(*(part.to(self.device) for part in self.example()))

    def check_finite(self, values: Any) -> None:
        if not np.isfinite(values).all():
            raise InputError(f"the model in {self.folder.path} gave values that are not finite")

    @property
    def exported_facts(self) -> dict[str, Any]:
        """An exported model holds its encoder, so the facts that rebuild one are left out."""
        return {name: value for name, value in self.facts.items() if "encoder" not in name}

    def example_cost(self) -> Usage:
        """What one `unit` of audio would use. It also shows whether the circuits can run at all."""
        return self.cost(self.example_output)

    def corpus(
        self, data: Path, split: str, columns: Any = None, pattern: str | None = None
    ) -> Corpus:
        """A corpus, read as the run's own was wherever that fits."""
        config = self.config
        wanted = SPLITS if config.fold else (split,)
        given = Request(self.target, pairs_as_text(columns), pattern, wanted, self.subset, config)
        as_trained = replace(
            given, columns=given.columns or config.columns, pattern=pattern or config.pattern
        )
        try:
            return self.read(data, as_trained)
        except InputError:
            # Another corpus need not be laid out as the run's own was.
            if as_trained == given or str(data.resolve()) == self.description.corpus:
                raise
            return self.read(data, given)

    def clips(self, corpus: Corpus, split: str, limit: int | None) -> list[Clip]:
        """The clips of a corpus to evaluate on."""
        splitter = Splitter(self.target, self.config.speakers_apart)
        self.check_clips(clips := held_out(corpus, splitter, self.folder, split, limit))
        return clips

    def evaluation_clips(
        self,
        data: str | Path | None = None,
        split: str = "test",
        limit: int | None = None,
        **reading: Any,
    ) -> list[Clip]:
        """The clips that `evaluate` uses for these arguments."""
        if split not in SPLITS:
            raise InputError(f"split must be test, validation or train, got {split!r}")
        corpus = data or self.description.corpus
        if corpus is None or not Path(corpus).exists():
            which = f"{data} does not exist" if data else "this run's corpus is not where it was"
            raise InputError(f"{which}; give the corpus with --data")
        return self.clips(self.corpus(Path(corpus), split, **reading), split, limit)

    def evaluation_estimate(
        self,
        data: Corpora = None,
        *,
        split: str = "test",
        limit: int | None = None,
        repeats: int = 1,
        **reading: Any,
    ) -> Estimate:
        """What `evaluate` would use, with this backend's options and with cheaper ones."""
        self._check_repeats(repeats)
        tests = [self.evaluation_clips(each, split, limit, **reading) for each in _several(data)]
        with self.experiment():
            return self.estimate(*self._as_one_work(tests, repeats))

    def _as_one_work(
        self, tests: list[list[Clip]], repeats: int
    ) -> tuple[Callable[[], object], int]:
        """Some work, and how often to count it. With a surrogate, each corpus takes its own fit."""
        fits = len(tests) if self.backend and self.backend.surrogate else 1
        return lambda: list(map(self.infer, tests)), repeats * fits

    def dry_run(self, data: Corpora = None, **which: Any) -> Usage:
        """The circuits, shots, jobs and QPU time that `evaluate` would use for these arguments."""
        return self.evaluation_estimate(data, **which).usage

    def evaluate(
        self,
        data: Corpora = None,
        *,
        split: str = "test",
        limit: int | None = None,
        out: str | Path | None = None,
        repeats: int = 1,
        columns: Any = None,
        pattern: str | None = None,
    ) -> dict[str, Any]:
        """Measure the model on held-out clips, as one experiment. Rates are fractions.

        Args:
            data: A corpus. By default, the one it was trained on. With a list of several, the
                result has each one's under "corpora", and their files go in numbered folders.
            split: "test", "validation" or "train".
            limit: The size of a class-stratified sample, the same on every backend.
            out: A folder for the result's files, such as scores or samples of speech. A file that
                is in their way is kept under another name.
            repeats: With shots, how often to evaluate. The figures are then means, and "repeats"
                has their values and standard deviations.
            columns: As for `train`. By default, the run's own where they fit the corpus.
            pattern: The same.
        """
        corpora, reading = _several(data), {"columns": columns, "pattern": pattern}
        tests = [self.evaluation_clips(each, split, limit, **reading) for each in corpora]
        if len(tests) == 1:
            return self.evaluated(tests[0], split, out, repeats)[0]
        self._check_repeats(repeats)
        found = {}
        with self.experiment():
            self.check_budget(*self._as_one_work(tests, repeats))
            for number, (corpus, clips) in enumerate(zip(corpora, tests, strict=True), 1):
                folder = None if out is None else Path(out, str(number))
                found[str(corpus)] = self.evaluated(clips, split, folder, repeats)[0]
        return {"task": self.task, "split": split, "corpora": found} | self.provenance()

    def evaluated(
        self, clips: list[Clip], split: str, out: str | Path | None = None, repeats: int = 1
    ) -> tuple[dict[str, Any], np.ndarray]:
        """What `evaluate` gives for these clips, and the first repeat's outcomes."""
        self._check_repeats(repeats)
        # The folder comes first: one that cannot be written must not cost hours of work.
        with nullcontext() if out is None else adding_to(Path(out)) as folder:
            found, outcomes = self._repeated(clips, split, folder, repeats)
            if folder is not None and not self.writes_files and place()[0] == 0:
                write_json(folder / "result.json", found)
        return found, outcomes

    def _repeated(
        self, clips: list[Clip], split: str, folder: Path | None, repeats: int
    ) -> tuple[dict[str, Any], np.ndarray]:
        head = {
            "task": self.task,
            "split": split,
            "split_by": self.split_basis(clips, split),
            "clips": len(clips),
        }
        infer, results = partial(shared_out, clips, self.infer), []
        with self.experiment():
            self.check_budget(infer, repeats)
            for number in range(1, repeats + 1):
                with self.experiment(), torch.no_grad():
                    self.fit_circuits(partial(self.infer, _surveyed(clips)))
                    outputs = infer()
                own = folder / f"repeat-{number}" if folder and repeats > 1 else folder
                # Mixed precision is for the model, and not for what judges it.
                with torch.autocast(self.device.type, enabled=False):
                    results.append(self.measure(clips, outputs, own))
        outcomes = [result.pop("outcomes") for result in results]
        return head | pooled(results, self.metrics) | self.provenance(), outcomes[0]

    def result(self, clips: list[Clip], outputs: list[Any]) -> dict[str, Any]:
        """The figures of outputs that are already there, for a report."""
        return {"clips": len(clips), **self.measure(clips, outputs, None), **self.provenance()}

    def _check_repeats(self, repeats: int) -> None:
        is_sampled = self.backend is not None and self.backend.shots is not None
        if whole_number("repeats", repeats, 1, MAX_REPEATS) > 1 and not is_sampled:
            raise InputError("repeats need shots: without them, every repeat is the same")

    def split_basis(self, clips: list[Clip], split: str) -> str:
        """What keeps these clips from the training ones: "speaker", "text" or only the "clip"."""
        stored = self.description.split_by
        basis = stored.get(split) or next(iter(stored.values()), "unknown")
        if split != "test" or basis in ("unknown", "text"):
            return basis
        ours, learned = speakers_of(clips), self.folder.seen_speakers()
        return "speaker" if ours and learned and learned.isdisjoint(map(digest, ours)) else "clip"

    def predict(self, files: Any) -> list[dict[str, Any]]:
        """A "file", "label" and "score" for a file, a folder's files, or a list of either."""
        paths = expand_paths(files)
        with self.experiment() as experiment:
            found = self.within_budget(partial(self.predictions, paths))
        return [each | earlier_dates(experiment) for each in found]
