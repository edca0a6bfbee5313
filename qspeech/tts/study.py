"""A voice's part of a report: samples, with their spectrograms and alignments."""

from statistics import fmean
from typing import Any

from ..data.audio import encode_audio
from ..data.clips import Clip
from ..task.study import Picture, Section, Study
from .evaluation import SAVED_SAMPLES, distortions, reference_frames
from .plots import speech_figure
from .speech import GENERATED


def study(run: Any, clips: list[Clip]) -> Study:
    utterances, references = run.infer(clips), reference_frames(run.codec, clips)
    result = run.result(clips, utterances)
    samples = zip(result["transcripts"][:SAVED_SAMPLES], references, utterances, strict=False)
    pictures = [
        Picture(
            f"Generated speech for {said['clip']}: “{said['text']}”. "
            f"The recogniser heard “{said['heard']}”.",
            speech_figure(reference, utterance.frames, utterance.alignment),
            encode_audio(utterance.samples, run.codec.rate, "wav", comment=GENERATED),
        )
        for said, reference, utterance in samples
    ]

    def distortion() -> float:
        generated = run.generate([clip.label for clip in clips])
        return fmean(distortions(references, (frames for frames, _, _ in generated)))

    sections = [Section("Result", run.result_tables(result)), Section("Samples", pictures=pictures)]
    return Study(sections, run.metrics["mcd"], distortion)
