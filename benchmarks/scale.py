"""Time and peak memory of commands on large inputs, which are made by repeating small ones.

python -m benchmarks.scale --words SPEECH_COMMANDS --detector SPOOF_RUN --speech CLIP
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np

from qspeech.classify.recipe import ClassifyRecipe
from qspeech.commands.run import CommandsRun
from qspeech.data.audio import read_audio, write_wav
from qspeech.data.files import audio_files
from qspeech.storage.folder import RunFolder
from qspeech.training import corpus
from qspeech.training.settings import settings

from .timing import print_table


def command(name: str, *arguments: object) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "qspeech", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    return [name, f"{time.perf_counter() - start:.1f} s", f"{usage.ru_maxrss / 2**20:.2f} GB"]


def scoring(folder: Path) -> Iterator[list[str]]:
    for count in (60_000, 600_000):
        rng, keys, scores = np.random.default_rng(0), folder / "keys", folder / "scores"
        with keys.open("w") as key_file, scores.open("w") as score_file:
            for trial, value in enumerate(rng.normal(size=count).tolist()):
                label = "- bonafide" if trial % 29 == 0 else f"A{trial % 100} spoof"
                print(
                    f"S DF_E_{trial} codec{trial % 9} vcc{trial % 3} {label} notrim eval v - - - -",
                    file=key_file,
                )
                print(f"DF_E_{trial} {value + 3 * (trial % 29 == 0)}", file=score_file)
        yield command(
            f"`score`, {count:,} trials, no bootstrap",
            "score",
            scores,
            "--keys",
            keys,
            "--bootstrap",
            0,
        )


def loading_seconds(data: Path) -> float:
    """The time to read one epoch's batches from the cache, before augmentation."""
    config, source = settings("commands", data, None, {})
    splits = corpus.training_splits(CommandsRun, config, corpus.read(CommandsRun, config, data))
    recipe = ClassifyRecipe(config, splits, source, None)
    clips, start = recipe.splits["train"], time.perf_counter()
    for batch in recipe.batches("train", np.random.default_rng(0)):
        recipe.load([clips[place] for place in batch], None)
    return time.perf_counter() - start


def training(folder: Path, words: Path) -> Iterator[list[str]]:
    clips = [path for path in audio_files(words) if not path.parent.name.startswith("_")]
    for count in (10_500, 105_000):
        data, run = folder / f"words-{count}", folder / f"run-{count}"
        for number, clip in zip(range(count), cycle(clips)):
            copy = data / clip.parent.name / f"s{number // 40}_nohash_{number}{clip.suffix}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A change in the file's metadata or padding keeps a copy from counting as a duplicate.
            content = clip.read_bytes()
            copy.write_bytes(
                content[:26] + number.to_bytes(16) + content[42:]
                if clip.suffix == ".flac"
                else content + number.to_bytes(4)
            )
        train = "train", "commands", "--data", data, "--out", run, "--epochs", 1, "--overwrite"
        yield command(f"`train commands`, {count:,} clips, one epoch and the test", *train)
        yield command("The same, once cached", *train)
        epoch = RunFolder(run).history()[0]["seconds"]
        loading = loading_seconds(data)
        yield ["The epoch itself", f"{epoch:.1f} s, {loading / epoch:.0%} of it loading", ""]


def segments(folder: Path, speech: Path, count: int) -> Path:
    """A manifest of spans of 0.5 to 2.5 s, with 200 in each speaker's recording."""
    rng, rows = np.random.default_rng(count), ["path,label,speaker,start,end"]
    for speaker in range(count // 200):
        ends, name = rng.uniform(0.5, 2.5, 200).cumsum().round(2), f"{count}-{speaker}.wav"
        samples = np.resize(read_audio(speech, 16000), round(16000 * ends[-1]))
        write_wav(folder / name, samples, 16000)
        spans = pairwise([0, *ends])
        rows += [f"{name},{rng.integers(4)},{speaker},{start},{end}" for start, end in spans]
    (manifest := folder / f"{count}.csv").write_text("\n".join(rows))
    return manifest


def classifying(folder: Path, speech: Path) -> Iterator[list[str]]:
    manifests = {count: segments(folder, speech, count) for count in (2000, 20_000)}
    for count, manifest in manifests.items():
        train = "train", "classify", "--data", manifest, "--out", folder / f"spans-{count}"
        name = f"`train classify`, {count:,} spans, one epoch and the test"
        yield command(name, *train, "--model", "qm5", "--epochs", 1)
    compare = "compare", "classify", "--data", manifests[2000], "--folds", 5, "--seeds", 2
    for jobs in (1, 2):
        name = f"`compare --folds 5 --jobs {jobs}`, 20 runs of five epochs on 2,000 spans"
        own = "--model", "qm5", "--out", folder / f"jobs-{jobs}", "--jobs", jobs
        yield command(name, *compare, *own, "--controls", "classical", "--epochs", 5)


def predicting(folder: Path, detector: Path, speech: Path) -> Iterator[list[str]]:
    for minutes in (1, 60):
        write_wav(
            folder / "long.wav", np.resize(read_audio(speech, 16000), minutes * 60 * 16000), 16000
        )
        yield command(
            f"`predict`, {minutes} min of speech", "predict", detector, folder / "long.wav"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("words", "detector", "speech"):
        parser.add_argument(f"--{name}", type=Path)
    arguments = parser.parse_args()

    def rows(folder: Path) -> Iterator[list[str]]:
        yield from scoring(folder)
        if arguments.words:
            yield from training(folder, arguments.words)
        if arguments.speech:
            yield from classifying(folder, arguments.speech)
        if arguments.detector:
            yield from predicting(folder, arguments.detector, arguments.speech)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["QSPEECH_CACHE"] = str(Path(folder, "cache"))
        print_table(("Command", "Time", "Peak memory"), rows(Path(folder)))


if __name__ == "__main__":
    main()
