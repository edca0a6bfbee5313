"""The native backend's choices, limits, threads and processes."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close
from torch.utils.data import DataLoader

from qspeech_core import (
    BackendError,
    Circuit,
    Gate,
    Measurement,
    Noise,
    Variational,
    explain,
    get_backend,
    get_template,
    run,
)
from tests.circuits import random_arguments, value_and_gradients

DEEP = get_template("low_qubit", 8, 4).circuit


def deep(x, w):
    return run(DEEP, x, w)


def test_the_cost_model_says_what_it_chose():
    noisy = get_backend(noise=Noise(depolarizing_2q=0.1))
    assert explain(get_template("low_qubit").circuit, noisy).startswith("Heisenberg")
    assert explain(DEEP).startswith("state vector")
    reuploading = explain(get_template("reuploading", 3, 8).circuit, noisy)
    assert reuploading.startswith("density matrix")
    assert "Not Heisenberg picture: the encoding" in reuploading


def test_64_qubits_match_the_analytic_value():
    circuit = get_template("low_qubit", 64).circuit
    x = (0.2 * torch.randn(5, 64, dtype=torch.float64)).requires_grad_()
    # At zero weights, the ring makes Z on qubit q the parity of qubits 0 to q, and Z₀ of the rest.
    expected = torch.cat([x[:, 1:].cos().prod(1, keepdim=True), x.cos().cumprod(1)[:, 1:]], 1)
    found = run(circuit, x, torch.zeros(192, dtype=torch.float64))
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y.sum(), x) for y in (found, expected)))


def test_a_circuit_too_large_is_refused_with_its_memory():
    circuit = get_template("reuploading", 40, 4).circuit
    with pytest.raises(BackendError, match=r"no method.*needs [\d,.]+ GiB"):
        run(circuit, *random_arguments(circuit))


def test_shots_follow_the_joint_distribution_with_the_exact_gradient():
    bell = Circuit(
        2, [Variational([Gate("h", [0]), Gate("cx", [0, 1])])], Measurement(["Z0", "Z1"])
    )
    outcomes = run(bell, torch.zeros(200, 0), torch.zeros(0), get_backend(shots=1, seed=0))
    assert torch.equal(*outcomes.T) and set(outcomes.flatten().tolist()) == {-1, 1}
    x, w = random_arguments(DEEP)
    sampled = value_and_gradients(lambda x, w: run(DEEP, x, w, get_backend(shots=8)), x, w)
    assert_close(sampled[1:], value_and_gradients(deep, x, w)[1:])


def test_results_repeat_bit_for_bit_from_several_threads():
    x, w = random_arguments(DEEP, 600)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        expected = value_and_gradients(deep, x, w)
        with ThreadPoolExecutor(4, initializer=torch.set_num_threads, initargs=[2]) as pool:
            for found in pool.map(lambda _: value_and_gradients(deep, x, w), range(8)):
                assert_close(found, expected, atol=0, rtol=0)
    finally:
        torch.set_num_threads(before)


def in_worker(x):
    return deep(x, torch.ones(DEEP.n_weights))


def test_it_runs_inside_dataloader_workers():
    batches = list(torch.randn(3, 600, 8))
    expected = list(map(in_worker, batches))
    assert_close(
        list(DataLoader(batches, None, num_workers=2, collate_fn=in_worker, timeout=120)), expected
    )


def test_it_runs_where_no_cache_can_be_written_and_imports_no_sdk():
    code = """
import sys, torch, numba.core.caching as caching, qspeech_layers
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
assert qspeech_layers.LowQubitVQC(2, 2)(torch.ones(99, 2)).isfinite().all()
print([name for name in ("qiskit", "pennylane", "cirq", "lightning", "av") if name in sys.modules])
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ
    )
    assert done.stdout.strip() == "[]", done.stderr


def test_1024_qubits_plan_and_match_the_analytic_value():
    circuit = get_template("low_qubit", 1024).circuit
    x = 0.02 * torch.randn(2, 1024, dtype=torch.float64)
    found = run(circuit, x, torch.zeros(3072, dtype=torch.float64))
    assert_close(found[:, 1:], x.cos().cumprod(1)[:, 1:])


def test_noise_on_a_deep_circuit_is_pulled_back_once():
    noisy = get_backend(noise=Noise(depolarizing_2q=0.02, amplitude_damping=0.01))
    assert explain(get_template("low_qubit", 7, 5).circuit, noisy).startswith("dense Heisenberg")
    assert explain(get_template("low_qubit", 40, 2).circuit).startswith("Heisenberg sweep")
