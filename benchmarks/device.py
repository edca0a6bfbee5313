"""What a simulated device costs trained QM5s, and what wins it back.

python -m benchmarks.device RUN [RUN ...]
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.optim.swa_utils import update_bn

import qspeech

from .timing import print_table

CONDITIONS = {
    "fake_manila": {"qpu": "fake_manila"},
    "heavy noise": {"noise": "depolarizing_2q=0.1,amplitude_damping=0.02,readout=0.02:0.05"},
}
TUNING = {"epochs": 5, "learning_rate": 1e-3}


def accuracy(folder: Path, **backend: Any) -> float:
    return qspeech.load(folder, **backend).evaluate()["accuracy"]


def recalibrated(folder: Path, **backend: Any) -> float:
    """Only batch norm's statistics are taken again, on the training clips under the noise."""
    run = qspeech.load(folder, **backend)
    clips = run.evaluation_clips(split="train")
    order = torch.randperm(len(clips), generator=torch.Generator().manual_seed(0))
    update_bn(run.waveforms([clips[place].path for place in order]), run.model)
    return run.evaluate()["accuracy"]


def remedies(folder: Path, scratch: Path) -> dict[str, list[float]]:
    corpus = qspeech.load(folder).description.corpus

    def tuned(name: str, **backend: Any) -> Path:
        return qspeech.train(
            "commands", corpus, scratch / name, init=folder, **TUNING, **backend
        ).folder.path

    longer, each = tuned("clean"), CONDITIONS.values()
    return {
        "Clean": [accuracy(folder)] * len(each),
        "Under the noise": [accuracy(folder, **noise) for noise in each],
        "Mitigated (readout, zne)": [
            accuracy(folder, **noise, mitigate="readout,zne") for noise in each
        ],
        "Fine-tuned clean": [accuracy(longer, **noise) for noise in each],
        "Batch norm recalibrated": [recalibrated(folder, **noise) for noise in each],
        "Fine-tuned under the noise": [
            accuracy(tuned(name, **noise), **noise) for name, noise in CONDITIONS.items()
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        found = [remedies(folder, Path(scratch, str(number))) for number, folder in enumerate(runs)]

    def cell(values: tuple[float, ...]) -> str:
        return f"{statistics.fmean(values):.1%} ({min(values):.1%} to {max(values):.1%})"

    rows = (
        [name, *map(cell, zip(*(own[name] for own in found), strict=True))] for name in found[0]
    )
    print_table(("Mean accuracy (range)", *CONDITIONS), rows)


if __name__ == "__main__":
    main()
