"""An option is honoured or refused, and no two users of a backend disturb each other."""

import gc
import os
import pickle

import cirq
import pennylane as qp
import pytest
import torch
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    Noise,
    get_backend,
    get_template,
    register_backend,
    run,
)
from qspeech_layers import QGRU, VQC, LowQubitVQC, QAttention, convert, set_backend
from qspeech_models import QM5, QTacotron, QTransformerTTS

CIRCUIT = get_template("low_qubit", 2).circuit
X, W = torch.linspace(-1, 1, 8).view(4, 2), torch.linspace(0, 3, 6)
SAMPLERS = ["native", "aer", "pennylane", "cirq"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cirq", {"sampler": cirq.Simulator(), "mitigate": "readout"}, "needs calibration"),
        ("pennylane", {"device": qp.device("default.mixed"), "mitigate": "readout"}, "calibration"),
        ("native", {"journal": "journal"}, "cannot honour journal="),
        ("native", {"job_rows": 2}, "cannot honour job_rows="),
        ("aer", {"machine": "mine"}, "has none"),
        ("aer", {"noise": False}, "noise must be a Noise"),
        ("ibm", {"qpu": "fake_manila", "timeout": 1}, "cannot honour timeout="),
        ("cirq", {"remote": True, "shots": 10}, "without a budget"),
        ("pennylane", {"remote": True, "shots": 10}, "without a budget"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(name, options, message):
    with pytest.raises(BackendError, match=message):
        run(CIRCUIT, X, W, get_backend(name, **options))


def test_a_backend_that_is_registered_again_is_the_one_that_runs(clean_registry):
    for flips, sign in ((0, 1), (1, -1)):
        register_backend("mine", lambda flips=flips: get_backend(noise=Noise(readout=flips)))
        layer = VQC(CIRCUIT, backend="mine")
        assert_close(run(CIRCUIT, X, W, "mine"), sign * run(CIRCUIT, X, W))
        assert_close(layer(X), sign * run(CIRCUIT, X, layer.weight))


@pytest.mark.parametrize("name", ["native", "aer"])
@pytest.mark.parametrize("switched", [False, True])
def test_a_dry_run_of_one_model_leaves_another_alone(name, switched):
    ours, theirs = (LowQubitVQC(2, 2, backend=name) for _ in range(2))
    if switched:
        for model in (ours, theirs):
            set_backend(model, name)
    expected = theirs(X)
    with ours.bank.vqc.backend.dry_run() as usage:
        ours(X)
        assert_close(theirs(X), expected)
    assert usage.evaluations == len(X)


@pytest.mark.parametrize(
    "build",
    [
        QM5,
        lambda: QTacotron(9, 6, 8, 2, 4),
        lambda: QTransformerTTS(9, 6, 8, 2, heads=2, head_blocks=True),
        lambda: QGRU(2, 2, 2),
        lambda: QAttention(4, 2, head_blocks=True),
        lambda: convert(torch.nn.Sequential(torch.nn.Conv1d(1, 1, 1), torch.nn.GRU(1, 1))),
    ],
)
def test_the_circuits_of_one_model_share_a_backend(build):
    assert len({module.backend for module in build().modules() if isinstance(module, VQC)}) == 1


def in_a_child(work):
    read, write = os.pipe()
    if not (child := os.fork()):
        try:
            torch.set_num_threads(1)
            os.write(write, pickle.dumps(work()))
        finally:
            os._exit(0)
    os.close(write)
    os.waitpid(child, 0)
    with os.fdopen(read, "rb") as pipe:
        return pickle.load(pipe)


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("seed", [None, 0])
def test_forked_and_unpickled_copies_draw_their_own_shots(name, seed):
    def draws():
        backend = get_backend(name, shots=1000, seed=seed)

        def draw(backend=backend):
            return tuple(run(CIRCUIT, X, W, backend).flatten().tolist())

        draw()
        copies = [draw(pickle.loads(pickle.dumps(backend))) for _ in range(2)]
        return [in_a_child(draw), in_a_child(draw), *copies, draw()]

    first, second = draws(), draws()
    assert len(set(first)) == 5
    assert (first == second) == (seed is not None)


@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
@pytest.mark.parametrize("options", [{}, {"backend": "aer"}, {"surrogate": True}], ids=str)
def test_a_compiled_step_uses_the_shots_and_gives_the_gradient_of_a_plain_one(options, compiler):
    def step(wrap):
        torch.manual_seed(0)
        layer = VQC(CIRCUIT, backend=get_backend(shots=10, seed=0, **options))
        module = wrap(layer)
        (module(X) * module(-X)).sum().backward()
        return layer.backend.usage, layer.weight.grad

    torch.compiler.reset()
    usage, gradient = step(lambda layer: torch.compile(layer, fullgraph=True, backend=compiler))
    expected = step(lambda layer: layer)
    assert usage == expected[0]
    assert_close(gradient, expected[1])


def test_a_compiled_pass_keeps_no_graph_once_its_outputs_are_gone():
    from qspeech_core._runtime.compiled import _graphs

    layer = torch.compile(VQC(CIRCUIT, backend=get_backend(shots=10)), backend="aot_eager")
    outputs = layer(X)
    assert _graphs
    del outputs
    gc.collect()
    assert not _graphs
