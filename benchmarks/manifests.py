"""Time and memory to read, check and split a manifest, as training does before it decodes."""

import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from qspeech.classify.run import ClassifyRun
from qspeech.training import corpus
from qspeech.training.settings import settings

from .timing import once, print_table

SPANS_IN_A_FILE, FILES_OF_A_SPEAKER, CLASSES = 20, 10, 50


def write_manifest(folder: Path, count: int) -> Path:
    """Its recordings are stand-ins, since none is decoded."""
    labels = np.random.default_rng(0).integers(CLASSES, size=count)
    with (manifest := folder / "clips.csv").open("w") as file:
        print("path,label,speaker,start,end", file=file)
        for row, label in enumerate(labels):
            number, start = divmod(row, SPANS_IN_A_FILE)
            if not start:
                (folder / f"{number}.wav").write_text(str(number))
            speaker = number // FILES_OF_A_SPEAKER
            print(f"{number}.wav,class {label},s{speaker},{start},{start + 1}", file=file)
    return manifest


def measure(count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        manifest = write_manifest(Path(folder), count)
        config = settings("classify", manifest, None, {}).config
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        seconds = once(
            lambda: corpus.training_splits(
                ClassifyRun, config, corpus.read(ClassifyRun, config, manifest)
            )
        )
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return [f"{count:,}", f"{seconds:.1f} s", f"{kilobytes / 1024:,.0f} MB"]


if __name__ == "__main__":
    # A process for each size, since a peak of memory never falls.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = pool.map(measure, (10_000, 100_000, 1_000_000))
        print_table(("Rows", "Time", "Extra peak memory"), rows)
