"""Every method, on both executors, against Qiskit."""

from functools import cache, partial

import pytest
import torch

from qspeech_core import lower
from qspeech_native._executable import Method
from qspeech_native._plans.dense import DenseHeisenberg
from qspeech_native._plans.density import DensityMatrix
from qspeech_native._plans.encoding import Encoded
from qspeech_native._plans.heisenberg import Heisenberg
from qspeech_native._plans.statevector import StateVector
from qspeech_native._plans.sweep import Sweep
from tests.circuits import (
    NOISES,
    qiskit_truth,
    random_arguments,
    random_circuit,
    value_and_gradients,
)

KERNELS = [Heisenberg, Sweep, StateVector, DensityMatrix]
CASES = [
    (method, seed, noise)
    for seed in range(18)
    for noise in [NOISES[seed // 3 % len(NOISES)], NOISES[0]][: 1 + (seed >= 3)]
    for method in (*KERNELS, DenseHeisenberg)
    if not (method is Heisenberg and seed % 2)
    and not (method is StateVector and noise.kraus(1) is not None)
]


@cache
def case(seed, noise):
    circuit = random_circuit(seed, product_encoding=seed % 2 == 0)
    x, w = random_arguments(circuit, seed=seed)
    return lower(circuit, noise), x, w, qiskit_truth(circuit, noise, x, w)


def planned(method, program):
    return Method(method(program if method is StateVector else Encoded.of(program)))


def executors(route):
    if isinstance(route.plan, DenseHeisenberg):
        return {"portable": route.portable}
    return {
        "kernel": route.kernel,
        "prepared": lambda x, w: route.kernel.prepare(w[None])(x[None])[0],
        "portable": route.portable,
    }


@pytest.mark.parametrize(("method", "seed", "noise"), CASES)
def test_values_and_gradients_match_qiskit(method, seed, noise):
    program, x, w, truth = case(seed, noise)
    route = planned(method, program)

    def outputs(executor, dtype, x, w):
        return route.finish(executor(x.to(dtype), w.to(dtype))).double()

    for name, executor in executors(route).items():
        for dtype, tolerance in ((torch.float64, 1e-8), (torch.float32, 1e-5)):
            found = value_and_gradients(partial(outputs, executor, dtype), x, w)
            torch.testing.assert_close(found, truth, atol=tolerance, rtol=0, msg=f"{name} {dtype}")


@pytest.mark.parametrize("method", KERNELS)
@pytest.mark.parametrize("rows", [1, 16, 37, 5000])
def test_groups_blocks_and_threads_agree_with_portable(method, rows):
    circuit = random_circuit(4, product_encoding=True, n_gates=8)
    x, w = random_arguments(circuit, rows=rows, groups=(3,))
    route = planned(method, lower(circuit))
    expected = value_and_gradients(route.portable, x, w)
    torch.testing.assert_close(value_and_gradients(route.kernel, x, w), expected)


@pytest.mark.parametrize("method", [*KERNELS, DenseHeisenberg])
def test_nan_spoils_its_own_row_and_no_other(method):
    circuit = random_circuit(4, product_encoding=True, n_gates=8)
    x, w = (t.detach() for t in random_arguments(circuit, rows=20))
    x[3, 0] = torch.nan
    for executor in executors(planned(method, lower(circuit))).values():
        y = executor(x, w)
        assert y[3].isnan().all()
        assert y.isnan().any(-1).sum() == 1
        assert executor(x, torch.cat([w[:-1], w[-1:] * torch.nan])).isnan().all()
