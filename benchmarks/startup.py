"""What is paid once: imports, compiling the kernels and planning; and a wide circuit's memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch

from qspeech.data.audio import write_wav
from qspeech_core import Noise, get_backend, get_template, run

from .timing import medians, once, print_table

STORED_RUN = Path(__file__).parents[1] / "tests/stored/format-2/mel"
IMPORT = """
import time, torch
start = time.perf_counter()
import qspeech_layers
print(time.perf_counter() - start)
"""
COMPILE = """
import time, torch
from qspeech_core import Noise, get_backend, get_template, run
start = time.perf_counter()
for name, noise in (("low_qubit", 0), ("reuploading", 0), ("reuploading", 0.1)):
    circuit = get_template(name, 3, 2).circuit
    for dtype in (torch.float32, torch.float64):
        x, w = torch.ones(999, 3, dtype=dtype), torch.ones(18, dtype=dtype, requires_grad=True)
        run(circuit, x, w, get_backend(noise=Noise(depolarizing_2q=noise))).sum().backward()
print(time.perf_counter() - start)
"""
WIDE = """
import resource, torch
from qspeech_layers import VQC
from qspeech_core import get_template
for n_qubits in (4, 64):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    layer = VQC(get_template("low_qubit", n_qubits).circuit)
    layer(torch.randn(4096, n_qubits, requires_grad=True)).sum().backward()
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)
"""


def printed(code: str, **environment: str) -> float:
    return float(
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    )


def planning() -> Iterator[tuple[float, str]]:
    names = "low_qubit", "strongly_entangling", "reuploading", "transfer"
    for name, n_qubits, depth, noise in product(names, (3, 5, 6, 8, 10), (1, 2, 4, 8), (0, 0.01)):
        circuit, backend = (
            get_template(name, n_qubits, depth).circuit,
            get_backend(noise=Noise(depolarizing_2q=noise)),
        )
        no_rows = torch.zeros(0, n_qubits), torch.zeros(circuit.n_weights)
        with backend.dry_run():
            yield (
                once(partial(run, circuit, *no_rows, backend)),
                f"{name}, {n_qubits} qubits, depth {depth}, noise {noise}",
            )


def rows() -> Iterator[tuple[str, str]]:
    show_help = partial(subprocess.check_output, [sys.executable, "-m", "qspeech", "--help"])
    yield "`qspeech --help`", f"{medians(show_help)[0]:.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        write_wav(clip := Path(folder, "clip.wav"), np.sin(np.arange(16000.0)) / 2, 16000)
        commands = ["-c", "import torch"], ["-m", "qspeech", "predict", STORED_RUN, clip]
        calls = (partial(subprocess.check_output, [sys.executable, *words]) for words in commands)
        importing, predicting = medians(*calls, seconds=10)
    yield "Starting Python and importing torch", f"{importing:.2f} s"
    yield "`qspeech predict` on one clip, all of it", f"{predicting:.2f} s"
    yield "Importing `qspeech_layers` after torch", f"{printed(IMPORT):.2f} s"
    with tempfile.TemporaryDirectory() as empty:
        yield (
            "Compiling three circuits' kernels, in both precisions",
            f"{printed(COMPILE, NUMBA_CACHE_DIR=empty):.1f} s",
        )
        yield "Loading them in a later process", f"{printed(COMPILE, NUMBA_CACHE_DIR=empty):.1f} s"
    times = sorted(planning())
    yield f"Planning a circuit, median of {len(times)} shapes", f"{times[len(times) // 2][0]:.3f} s"
    yield f"The slowest of them: {times[-1][1]}", f"{times[-1][0]:.2f} s"
    yield "Extra peak memory to train 64 qubits on 4,096 rows", f"{printed(WIDE):.0f} MB"


if __name__ == "__main__":
    print_table(("Paid once", "Cost"), rows())
