"""A trained recogniser."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..analysis.metrics.transcripts import character_errors, word_errors
from ..data.audio import stream_audio
from ..data.clips import Clip
from ..data.corpora.request import Corpus, Request, Target
from ..data.transcripts import plain
from ..errors import InputError, some
from ..storage.atomic import write_json
from ..storage.onnx import Exportable
from ..task.metrics import Metric
from ..task.study import Section, Study
from ..task.waveforms.batching import SHORTEST, Batch, decoded, is_silent, levelled, outputs_of
from ..task.waveforms.run import WaveformModelRun
from ..terminal.progress import tracked
from ..terminal.table import Table
from .config import AsrConfig
from .language import following_scores
from .timing import pieces, timed
from .units import Emitted, as_text, decode

_SHOWN_MISTAKES = 20


class AsrRun(WaveformModelRun):
    """`predict` gives each file's "text", and its "words" with their "start", "end" and "score"."""

    config_type = AsrConfig
    target = Target(column="text")
    metric = "wer"
    metrics: ClassVar = {
        "words": Metric("Words", ","),
        "wer": Metric("Word error rate", ".2%", higher_is_better=False, least=0),
        "cer": Metric("Character error rate", ".2%", higher_is_better=False, least=0),
    }
    needed_facts = ("labels", "units", "samples")

    @property
    def n_outputs(self) -> int:
        return len(self.facts["labels"])

    @classmethod
    def read(cls, data: Path, request: Request) -> Corpus:
        corpus = super().read(data, request)
        for clip in corpus.clips:
            clip.label = plain(clip.label)
        if empty := [clip.name for clip in corpus.clips if not clip.label]:
            raise InputError(f"these transcripts of {data} have no words: {some(empty)}")
        return corpus

    def check_model(self) -> None:
        with self.use("native"), torch.no_grad():
            found = self.example_output()
        is_pair = isinstance(found, tuple) and [isinstance(t, Tensor) for t in found] == [True] * 2
        if not (is_pair and found[0].ndim == 3 and found[0].shape[::2] == (1, self.n_outputs)):
            raise InputError(
                f"a recogniser must map waveforms and lengths to logits (batch, steps, "
                f"{self.n_outputs}) and each clip's number of steps"
            )

    def rows(self, batch: Batch) -> list[np.ndarray]:
        logits, steps = (part.float().numpy(force=True) for part in outputs_of(self.model, *batch))
        self.check_finite(logits)
        return [own[: int(length)] for own, length in zip(logits, steps, strict=True)]

    @cached_property
    def _following(self) -> np.ndarray | None:
        return following_scores(self.facts.get("language"), self.n_outputs)

    def _words(self, logits: np.ndarray) -> list[Emitted]:
        return decode(logits, self.facts["labels"], self.facts["units"], self._following)

    def _transcripts(self, batches: Any) -> list[str]:
        return [as_text(self._words(logits)) for batch in batches for logits in self.rows(batch)]

    def infer(self, clips: Sequence[Clip]) -> list[Any]:
        audio = tracked(decoded(clips, self.config), "running", len(clips))
        return self._transcripts(self.batches(audio))

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        pairs = list(zip(clips, outputs, strict=True))
        outcomes = np.array(
            [(*word_errors(c.label, t), *character_errors(c.label, t)) for c, t in pairs]
        )
        if out is not None:
            listed = [
                {"clip": clip.name, "text": clip.label, "heard": text} for clip, text in pairs
            ]
            write_json(out / "transcripts.json", listed)
        return self.summarise(outcomes) | {"words": int(outcomes[:, 1].sum()), "outcomes": outcomes}

    @classmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        word_edits, words, character_edits, characters = outcomes.sum(0).tolist()
        return {"wer": word_edits / words, "cer": character_edits / characters}

    def _transcribe(self, path: Path) -> dict[str, Any]:
        rate, words = self.config.rate, []
        for first, piece in pieces(stream_audio(path, rate), rate):
            if is_silent(piece, rate):
                continue
            # The model would centre a short piece in silence, and so move its words.
            samples = levelled(np.pad(piece, (0, max(0, SHORTEST - len(piece)))), self.config)
            (logits,) = self.outputs(self.batches([samples]))
            for word in timed(self._words(logits), len(logits), samples, rate):
                times = {
                    n: round(first / rate + min(word[n], len(piece) / rate), 2)
                    for n in ("start", "end")
                }
                words.append(word | times)
        return {"file": str(path), "text": " ".join(w["word"] for w in words), "words": words}

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        return list(map(self._transcribe, tracked(paths, "transcribing")))

    def prediction_table(self, found: list[dict[str, Any]]) -> Table:
        return Table("Transcripts", ("File", "Text"), [[f["file"], f["text"]] for f in found])

    def study(self, clips: list[Clip]) -> Study:
        batches = list(self.batches(decoded(clips, self.config)))
        heard = self._transcripts(batches)
        rows = [
            [c.name, c.label, text] for c, text in zip(clips, heard, strict=True) if c.label != text
        ]
        rows.sort(key=lambda row: -word_errors(*row[1:])[0])
        mistakes = Table("The worst transcripts", ("Clip", "Said", "Heard"), rows[:_SHOWN_MISTAKES])
        return Study(
            [
                Section(
                    "Result",
                    self.result_tables(self.result(clips, heard)) + [mistakes] * bool(rows),
                )
            ],
            self.metrics["wer"],
            lambda: self.measure(clips, self._transcripts(batches), None)["wer"],
        )

    def exportable(self) -> Exportable:
        return replace(super().exportable(), more_outputs=("steps",))
