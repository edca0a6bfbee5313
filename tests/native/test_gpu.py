"""What can be known of the GPU's path without one. `make gpu` checks the rest."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.cases import Case
from benchmarks.counting import in_torch, with_triton
from qspeech_core import get_template, lower

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is for Linux")


def python(code, **environment):
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=root,
        env=os.environ | environment,
    )
    assert not done.returncode, done.stderr[-3000:]


@needs_triton
def test_the_kernels_match_the_cpus_in_tritons_interpreter():
    python("from tests.native.triton_cases import *; interpret()", TRITON_INTERPRET="1")


@needs_triton
def test_the_kernels_build_for_ampere_and_hopper(tmp_path):
    python("from tests.native.triton_cases import *; build()", TRITON_CACHE_DIR=str(tmp_path))


def test_operations_follow_the_depth_and_not_the_gates():
    def count(n_qubits, depth):
        return in_torch(lower(get_template("reuploading", n_qubits, depth).circuit))

    assert count(10, 8) - count(10, 4) < 4 * 60
    assert count(12, 4) < 1.6 * count(6, 4)


@pytest.mark.parametrize(
    "case", [Case(4, 4, 1, noisy=True), Case(10, 4, 1), Case(64, 1, 1)], ids=str
)
def test_a_triton_call_takes_few_launches(case):
    assert with_triton(lower(case.circuit, case.noise)) <= 12


def test_the_gpu_script_needs_only_the_engines_libraries():
    python(
        """
import sys
for name in "lazy_loader filelock platformdirs tenacity pydantic rich safetensors sklearn".split():
    sys.modules[name] = None
import qspeech_core._plugins.registry as plugins
plugins.entry_points = lambda **_: []
from benchmarks import gpu
gpu.check_shots("cpu")
gpu.check_executors(gpu.Case(12, 2, 3), "cpu")
assert len(list(gpu.circuit_rows([gpu.Case(3, 1, 5, noisy=True)], "cpu"))) == 1
assert next(gpu.layer_rows("cpu"))
"""
    )
