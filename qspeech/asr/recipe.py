"""Training a recogniser."""

from collections.abc import Sequence
from itertools import pairwise, product
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qspeech_models import padded

from ..analysis.metrics.transcripts import word_errors
from ..data.clips import Clip
from ..data.sampling import stratified
from ..errors import InputError, some
from ..task.run import Run
from ..task.waveforms.batching import SHORTEST
from ..task.waveforms.recipe import WaveformRecipe
from ..terminal.progress import note
from .language import MAX_UNITS, count_bigrams, following_scores
from .run import AsrRun
from .units import BLANK, STEPS_A_SECOND, as_text, decode, split, suitable_units

_TUNING_CLIPS = 300
_WEIGHTS, _BONUS_RATIOS = (0.1, 0.3, 0.5, 0.8), (2.0, 3.0, 4.0)
"""The bonus for each unit makes up for what the language model charges, in proportion."""


class AsrRecipe(WaveformRecipe):
    def prepare(self) -> dict[str, Any]:
        texts = [clip.label for clip in self.splits["train"]]
        inherited = self.earlier and self.earlier.facts.get("units")
        self.units = self.config.units or inherited or suitable_units(texts)
        self.labels = [BLANK, *sorted({unit for text in texts for unit in split(text, self.units)})]
        note(f"the model learns {len(self.labels) - 1:,} {self.units}")
        # Validation may hold units that training has not. They count as errors, and have no loss.
        every = {
            unit for clip in self.splits["validation"] for unit in split(clip.label, self.units)
        }
        self.spellings = [*self.labels, *sorted(every - set(self.labels))]
        self.numbers = {unit: number for number, unit in enumerate(self.spellings)}
        self.mean_units = fmean(len(split(text, self.units)) for text in texts)
        self.mean_words = fmean(len(clip.label.split()) for clip in self.splits["validation"])
        facts = super().prepare()
        self._check_lengths()
        return {"labels": self.labels, "units": self.units} | facts

    def _check_lengths(self) -> None:
        def is_too_fast(clip: Clip, samples: int) -> bool:
            units = split(clip.label, self.units)
            steps = max(samples, SHORTEST) / self.config.rate * STEPS_A_SECOND[self.units]
            return len(units) + sum(a == b for a, b in pairwise(units)) > steps + 1

        clips = zip(self.splits["train"], self.lengths["train"].tolist(), strict=True)
        if names := [clip.name for clip, samples in clips if is_too_fast(clip, samples)]:
            raise InputError(f"these clips are too short to hold their transcripts: {some(names)}")

    def start(self, run: Run) -> None:
        cast(AsrRun, run).check_model()

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        return self.by_length(self.lengths[split], rng)

    def targets(self, clips: Sequence[Clip]) -> Tensor:
        numbered = ([self.numbers[u] for u in split(clip.label, self.units)] for clip in clips)
        return padded(list(map(torch.tensor, numbered)))[0]

    def compare(self, outputs: Any, targets: Tensor) -> dict[str, Tensor]:
        (logits, steps), known = outputs, (targets > 0) & (targets < len(self.labels))
        by_step = logits.float().log_softmax(-1).transpose(0, 1)
        # A clip that a warp has made too short teaches nothing this time.
        loss = functional.ctc_loss(
            by_step, targets[known], steps, known.sum(1), reduction="none", zero_infinity=True
        )
        figures = {"loss": loss / self.mean_units}
        if not torch.is_grad_enabled():
            figures["wer"] = self._errors(logits, steps, targets).to(loss) / self.mean_words
        return figures

    def _errors(self, logits: Tensor, steps: Tensor, targets: Tensor) -> Tensor:
        errors, gap = [], " " if self.units == "words" else ""
        rows = zip(logits.float().numpy(force=True), steps.tolist(), targets.tolist(), strict=True)
        for own, length, numbers in rows:
            said = gap.join(self.spellings[number] for number in numbers if number)
            errors.append(
                word_errors(said, as_text(decode(own[:length], self.labels, self.units)))[0]
            )
        return torch.tensor(errors)

    def _tuning_clips(self) -> list[Clip]:
        is_used = self.config.language_model and len(self.labels) <= MAX_UNITS
        clips = stratified(self.splits["validation"], _TUNING_CLIPS)
        return clips if is_used else []

    @torch.no_grad()
    def final_outputs(self, run: Run) -> list[np.ndarray]:
        run = cast(AsrRun, run)
        return run.outputs(run.batches(self.samples(self._tuning_clips(), None)))

    def finish(self, run: Run) -> None:
        """Choose the language model's weight on validation clips. It is used only if it helps."""
        if not (clips := self._tuning_clips()):
            return
        pairs = list(zip(clips, self.final_outputs(run), strict=True))
        texts = (split(clip.label, self.units) for clip in self.splits["train"])
        bigrams = count_bigrams([self.numbers[unit] for unit in text] for text in texts)

        def errors(language: dict[str, Any] | None) -> int:
            following = following_scores(language, len(self.labels))
            heard = ((c, decode(logits, self.labels, self.units, following)) for c, logits in pairs)
            return sum(word_errors(clip.label, as_text(words))[0] for clip, words in heard)

        choices = [
            {"weight": weight, "bonus": weight * ratio, "bigrams": bigrams}
            for weight, ratio in product(_WEIGHTS, _BONUS_RATIOS)
        ]
        run.facts["language"] = min([None, *choices], key=errors)
