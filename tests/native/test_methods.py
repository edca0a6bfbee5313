"""Every method, on both executors, against Qiskit."""

from functools import cache, partial

import pytest
import torch

from qspeech_core import Amplitudes, Circuit, Gate, Input, Measurement, get_template, lower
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
    found = {"portable": route.portable}
    if route.plan.block_kernel_cost:
        found["block kernel"] = route.with_block_kernel
    if not isinstance(route.plan, DenseHeisenberg):
        found["kernel"] = route.kernel
        found["prepared"] = lambda x, w: route.kernel.prepare(w[None])(x[None])[0]
    return found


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


@pytest.mark.parametrize("spread", range(5))
@pytest.mark.parametrize(
    "measurement",
    [Measurement(["Z4", "X0 Y3", "Y1 Z2"]), Measurement.probabilities([3, 0]), Measurement.state()],
    ids=str,
)
@pytest.mark.parametrize("loaded", [0, 2, 5])
def test_amplitudes_in_the_lanes_agree_with_portable(spread, measurement, loaded, monkeypatch):
    start = [Amplitudes(range(5)[::-1][:loaded], map(Input, range(2**loaded)))] if loaded else []
    gates = [
        *random_circuit(0).gates,
        *(g.on(4 - q for q in g.qubits) for g in random_circuit(1).gates),
    ]
    circuit = Circuit.from_gates(5, start + gates, measurement)
    route = planned(StateVector, lower(circuit))
    monkeypatch.setattr(route.plan, "layout", lambda rows: route.plan._layouts[spread])
    x, w = random_arguments(circuit, rows=19, groups=(2,))
    expected = value_and_gradients(route.portable, x, w)
    torch.testing.assert_close(value_and_gradients(route.kernel, x, w), expected)
    x.data[1, 4, 0] = torch.nan
    y, slopes, _ = value_and_gradients(route.kernel, x, w)
    assert y.isnan().any(-1).nonzero().tolist() == [[1, 4]]
    assert slopes.isnan().any(-1).nonzero().tolist() == [[1, 4]]


@pytest.mark.parametrize("method", [DensityMatrix, DenseHeisenberg])
@pytest.mark.parametrize("name", ["low_qubit", "reuploading"])
def test_the_block_kernel_agrees_over_groups_and_in_second_derivatives(method, name):
    circuit = get_template(name, 5, 2).circuit
    route = planned(method, lower(circuit, NOISES[5]))
    x, w = random_arguments(circuit, rows=9, groups=(3,))
    expected = value_and_gradients(route.portable, x, w)
    torch.testing.assert_close(value_and_gradients(route.with_block_kernel, x, w), expected)
    assert torch.autograd.gradgradcheck(route.with_block_kernel, (x, w), fast_mode=True)
    assert route.with_block_kernel(x[:, :0], w).shape == (3, 0, 5)


@pytest.mark.parametrize("noise", NOISES[:2])
def test_a_sweep_over_several_words_agrees_with_the_same_gates_alone(noise):
    small, places = get_template("reuploading", 4, 2).circuit, [70, 30, 31, 62]
    observables = Measurement(f"Z{qubit}" for qubit in places)
    idle = [Gate("h", [qubit]) for qubit in range(71) if qubit not in places]
    gates = [gate.on(places[qubit] for qubit in gate.qubits) for gate in small.gates]
    wide = planned(Sweep, lower(Circuit.from_gates(71, idle + gates, observables), noise))
    x, w = random_arguments(small)
    expected = qiskit_truth(small, noise, x, w)
    torch.testing.assert_close(value_and_gradients(wide.kernel, x, w), expected)
