"""A trained spotter on one long recording of test keywords, other test speech and noise.

python -m benchmarks.stream RUN [RUN ...] [--speech FOLDER]
"""

import argparse
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import torch

import qspeech
from qspeech.data.audio import read_audio, read_clips, write_wav
from qspeech.data.files import expand_paths
from qspeech.keywords.negatives import noise_of
from qspeech.task.waveforms.background import Background

from .timing import print_table

LEVEL, NOISE_DECIBELS_BELOW, GAP_SECONDS = 0.05, 20, (0.5, 2.0)
Truth = list[tuple[str, float, float]]


def stream(run: Any, more_speech: list[Path], split: str) -> tuple[np.ndarray, Truth]:
    """The clips in random order and at one level, over the split's part of the noise."""
    rate, rng = run.config.rate, np.random.default_rng(0)
    clips = [clip for clip in run.evaluation_clips(split=split) if clip.label != "_silence_"]
    said = list(zip((clip.label for clip in clips), read_clips(clips, rate), strict=True))
    said += [("", read_audio(path, rate)) for path in more_speech]
    parts, truth, length = [], [], 0
    for place in rng.permutation(len(said)):
        (label, samples), gap = said[place], np.zeros(round(rng.uniform(*GAP_SECONDS) * rate))
        parts += [gap, LEVEL * samples / samples.std()]
        start, length = length + len(gap), length + len(gap) + len(samples)
        if label in run.keywords:
            truth.append((label, start / rate, length / rate))
    files = noise_of(run.config, run.corpus(Path(run.description.corpus), split).noise_files)
    noise = Background(files, rate, split).stretch(length, rng)
    mixed = np.concatenate(parts) + noise * LEVEL * 10 ** (-NOISE_DECIBELS_BELOW / 20)
    return mixed.clip(-1, 1).astype(np.float32), truth


def measure(run: Any, more_speech: list[Path], split: str, scratch: Path) -> list[float]:
    (samples, truth), rate = stream(run, more_speech, split), run.config.rate
    write_wav(whole := scratch / "whole.wav", samples, rate)
    write_wav(tenth := scratch / "tenth.wav", samples[: len(samples) // 10], rate)
    run.predict(tenth)
    start = time.perf_counter()
    events = run.predict(whole)[0]["events"]
    seconds, minutes, peaks = time.perf_counter() - start, len(samples) / rate / 60, []
    # An event finds a keyword if it has its label, and a time within its clip.
    found = sum(
        any(e["label"] == label and first <= e["time"] <= last for e in events)
        for label, first, last in truth
    )
    for file in (tenth, whole):
        tracemalloc.start()
        run.predict(file)
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    false_alarms = (len(events) - found) / minutes
    return [minutes, 100 * found / len(truth), false_alarms, 60 * minutes / seconds, *peaks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--speech", type=Path, help="Further speech that holds no keyword.")
    parser.add_argument("--split", default="test")
    given = parser.parse_args()
    torch.set_num_threads(1)
    more_speech = expand_paths(given.speech) if given.speech else []
    with tempfile.TemporaryDirectory() as scratch:
        found = {
            f.name: measure(qspeech.load(f), more_speech, given.split, Path(scratch))
            for f in given.runs
        }
    found["Mean"] = list(map(statistics.fmean, zip(*found.values(), strict=True)))
    headings = "Minutes", "Found, %", "False alarms a minute", "Times real time"
    print_table(
        ("Run", *headings, "MB for a tenth", "MB for all"),
        ([name, *(f"{value:.2f}" for value in values)] for name, values in found.items()),
    )


if __name__ == "__main__":
    main()
