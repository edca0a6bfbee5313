"""A whole study of trained QM5s on simulated `fake_fez`, within IBM's free plan.

python -m benchmarks.free_plan RUN [RUN ...]
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import qspeech

from .device import TUNING, accuracy
from .timing import print_table

CHIP = {"qpu": "fake_fez", "pack": True}


def on_the_chip(folder: Path, seed: int) -> dict:
    return qspeech.load(folder, "ibm", surrogate=True, budget="5min", seed=seed, **CHIP).evaluate()


def study(folder: Path, scratch: Path, seed: int) -> list[float]:
    run = shutil.copytree(folder, scratch / "run", ignore=shutil.ignore_patterns("fits"))
    first, corpus = on_the_chip(run, 2 * seed), qspeech.load(run).description.corpus
    qspeech.train("commands", corpus, scratch / "tuned", init=run, fit="latest", **TUNING)
    second = on_the_chip(scratch / "tuned", 2 * seed + 1)
    accuracies = accuracy(run), accuracy(run, **CHIP), first["accuracy"], second["accuracy"]
    seconds = first["usage"]["seconds"] + second["usage"]["seconds"]
    return [*accuracies, first["surrogate_standard_error"], seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    found = {}
    for seed, folder in enumerate(parser.parse_args().runs):
        with tempfile.TemporaryDirectory() as scratch:
            found[str(seed)] = study(folder, Path(scratch), seed)
    found["Mean"] = list(map(statistics.fmean, zip(*found.values(), strict=True)))
    print_table(
        ("Run", "Clean", "Twin", "First fit", "Tuned, second fit", "Standard error", "QPU time"),
        (
            [name, *(f"{each:.1%}" for each in accuracies), f"{error:.4f}", f"{seconds:.0f} s"]
            for name, (*accuracies, error, seconds) in found.items()
        ),
    )


if __name__ == "__main__":
    main()
