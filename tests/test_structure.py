"""What holds for the code as a whole."""

import ast
import importlib
import inspect
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import qspeech
import qspeech_core
import qspeech_layers
import qspeech_native
from qspeech.task.hooks import TASKS


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import qspeech.cli as c; c._app(c.offered_tasks(['train']))", "torch numpy"),
        ("import qspeech.spoof.scoring", "torch av"),
        ("import qspeech_layers", "numba torch._dynamo qiskit pennylane cirq lightning"),
        ("import qspeech_layers as q; q.QConv1d(2, 2, 3, projection='interpolate')", "sympy"),
    ],
)
def test_imports_stay_light(code, absent):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True, env=os.environ
    )
    assert not set(loaded.stdout.split()) & set(absent.split())


def test_shared_code_holds_no_tasks_name():
    tasks = set(TASKS.names())
    for package in ("task", "training", "analysis", "storage", "terminal"):
        for file in (Path(__file__).parents[1] / "qspeech" / package).rglob("*.py"):
            nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
            assert not tasks & {n.value for n in nodes if isinstance(n, ast.Constant)}, file


def test_every_error_of_ours_is_a_qspeech_error():
    for package in (qspeech, qspeech_core, qspeech_layers, qspeech_native):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            module = None if "__main__" in found.name else importlib.import_module(found.name)
            for _, kind in inspect.getmembers(module, inspect.isclass):
                is_our_error = issubclass(kind, Exception) and kind.__module__ == found.name
                assert not is_our_error or issubclass(kind, qspeech_core.QSpeechError | Warning)
