"""Each task's own part of a run's report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.audio import encode_audio, read_audio
from ...data.clips import Clip
from ...spoof.corpus import is_bona_fide
from ..metrics.detection import Curve
from . import plots
from .page import Picture, Section
from .tables import Table, result_tables

if TYPE_CHECKING:
    from ...commands.run import CommandsRun
    from ...spoof.run import SpoofRun
    from ...tts.run import TtsRun


@dataclass
class Study:
    """Sections, and a way to take one figure again on whichever backend the run then has."""

    sections: list[Section]
    quantity: str
    again: Callable[[], float]


def _tables(run: Any, clips: list[Clip], outputs: list[Any]) -> tuple[dict[str, Any], list[Table]]:
    result = {"clips": len(clips), **run.measure(clips, outputs, None), **run.provenance()}
    return result, result_tables(result)


def commands(run: "CommandsRun", clips: list[Clip]) -> Study:
    batches = list(run.waveforms([clip.path for clip in clips]))

    def outputs() -> list[np.ndarray]:
        return [row for batch in batches for row in run.model(batch).numpy(force=True)]

    result, tables = _tables(run, clips, outputs())
    rows = [
        [label, *map(str, row)] for label, row in zip(run.labels, result["confusion"], strict=True)
    ]
    matrix = Table("Confusion: rows are spoken, columns are predicted", ["", *run.labels], rows)
    return Study(
        [Section("Result", tables, matrix=matrix)],
        "Accuracy (%)",
        lambda: 100 * run.measure(clips, outputs(), None)["accuracy"],
    )


def spoof(run: "SpoofRun", clips: list[Clip]) -> Study:
    cache = run.small_cache(clips)
    heard = [run.hear(clip, cache) for clip in clips]
    bona_fide = is_bona_fide(clips)

    def curve() -> Curve:
        scores = np.array(run.results(heard))[:, 0]
        return Curve(scores[bona_fide], scores[~bona_fide])

    _, tables = _tables(run, clips, run.results(heard))
    groups = [
        c.label if real else c.tags.get("attack", c.label)
        for c, real in zip(clips, bona_fide, strict=True)
    ]
    embeddings = np.stack([clip.embeddings.mean(0).numpy(force=True) for clip in heard])
    pictures = [
        Picture("Detection error trade-off", plots.det_curve(curve())),
        Picture(
            "t-SNE of the embeddings that enter the head", plots.embedding_map(embeddings, groups)
        ),
    ]
    return Study(
        [Section("Result", tables), Section("Scores and embeddings", pictures=pictures)],
        "EER (%)",
        lambda: 100 * curve().eer,
    )


def tts(run: "TtsRun", clips: list[Clip]) -> Study:
    from ...tts.evaluation import mean_distortion

    utterances, rate = run.infer(clips), run.codec.rate
    references = [run.codec.encode(read_audio(clip.path, rate)) for clip in clips]
    result, tables = _tables(run, clips, utterances)
    pictures = [
        Picture(
            f"Generated speech for {said['clip']}: “{said['text']}”. "
            f"The recogniser heard “{said['heard']}”.",
            plots.speech_figure(reference, utterance.frames, utterance.alignment),
            encode_audio(utterance.samples, rate, "wav"),
        )
        for said, reference, utterance in zip(
            result["transcripts"][:8], references, utterances, strict=False
        )
    ]

    def distortion() -> float:
        return mean_distortion(
            references, (made[0] for made in run.generate([clip.label for clip in clips]))
        )

    return Study(
        [Section("Result", tables), Section("Samples", pictures=pictures)],
        "Mel-cepstral distortion (dB)",
        distortion,
    )


STUDIES: dict[str, tuple[Callable[[Any, list[Clip]], Study], int]] = {
    "commands": (commands, 1000),
    "spoof": (spoof, 1000),
    "tts": (tts, 8),
}
"""For each task, its study and how many clips that takes by default."""
