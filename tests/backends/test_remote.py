"""The path that a real device takes, against a fake service."""

import pickle
import subprocess
import sys
import traceback

import cirq
import pennylane as qp
import pytest
import torch
from torch.testing import assert_close

from qspeech_core import BackendError, BudgetError, JobError, get_backend, get_template, run
from qspeech_layers import VQC
from tests.backends import fake_ibm
from tests.backends.fake_ibm import TOKEN, FakeService

CIRCUIT = get_template("low_qubit").circuit
X, W = torch.linspace(-1, 1, 24).view(6, 4), torch.linspace(0, 3, 12)


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr("qspeech_core._remote.jobs.FIRST_WAIT_SECONDS", 0)
    monkeypatch.setattr("qspeech_qiskit._sampler.MAX_EXECUTIONS", 2000)
    return FakeService(tmp_path / "jobs").install(monkeypatch.setattr)


@pytest.fixture
def device(tmp_path, service):
    defaults = {
        "qpu": "ibm_somewhere",
        "shots": 1000,
        "budget": 10**5,
        "journal": tmp_path / "journal",
    }
    return lambda **options: get_backend("ibm", **defaults | options)


def assert_right(found):
    assert_close(found, run(CIRCUIT, X, W), atol=5 / 1000**0.5, rtol=0)


@pytest.mark.parametrize("mode", ["job", "batch"])
def test_jobs_stay_within_the_limit_and_each_call_samples_afresh(device, service, mode):
    backend = device(mode=mode)
    first, second = run(CIRCUIT, X, W, backend), run(CIRCUIT, X, W, backend)
    assert_right(first)
    assert not torch.equal(first, second)
    assert backend.usage.jobs == len(service.jobs()) == 6


@pytest.mark.parametrize("budget", [None, 5999])
def test_nothing_is_sent_without_enough_budget(device, service, budget):
    with pytest.raises(BudgetError, match="6 circuits, 6,000 shots, 3 jobs"):
        run(CIRCUIT, X, W, device(budget=budget))
    assert not service.jobs()


def test_transient_errors_are_retried_and_a_lost_reply_costs_nothing(device, service):
    service.submitting = [fake_ibm.disconnect]
    service.after_submitting = [None, fake_ibm.disconnect]
    service.collecting = [fake_ibm.disconnect] * 2
    assert_right(run(CIRCUIT, X, W, device()))
    assert len(service.jobs()) == 3


@pytest.mark.parametrize(
    ("troubles", "message", "jobs"),
    [
        ([fake_ibm.stall], r"job qspeech-\S+ has not finished", 3),
        ([fake_ibm.disconnect] * 5, r"job qspeech-\S+ failed 5 times", 3),
        ([fake_ibm.fail], r"job qspeech-\S+ on ibm_somewhere failed", 4),
        ([fake_ibm.cancel], "was cancelled", 4),
    ],
)
def test_a_rerun_resubmits_only_what_can_never_finish(device, service, troubles, message, jobs):
    service.collecting = [None, *troubles]
    with pytest.raises(JobError, match=message) as caught:
        run(CIRCUIT, X, W, device())
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    assert_right(run(CIRCUIT, X, W, device()))
    assert len(service.jobs()) == jobs


def test_a_killed_evaluation_submits_no_job_twice(tmp_path, commands_run):
    code = """
import os, pathlib, signal, sys
import qspeech_qiskit._sampler
from qspeech.cli import main
from tests.backends.fake_ibm import FakeService

qspeech_qiskit._sampler.MAX_EXECUTIONS = 2000
service = FakeService(pathlib.Path(sys.argv[1])).install(setattr)
if not service.jobs():
    service.after_submitting = [None, lambda: os.kill(os.getpid(), signal.SIGKILL)]
main(sys.argv[2:])
"""
    options = [
        "--backend",
        "ibm",
        "--qpu",
        "ibm_somewhere",
        "--shots",
        "100",
        "--limit",
        "2",
        "--budget",
        "99999",
    ]
    command = [
        sys.executable,
        "-c",
        code,
        tmp_path / "jobs",
        "evaluate",
        commands_run.folder.path,
        *options,
    ]
    command += ["--journal", tmp_path / "journal", "--json"]
    assert subprocess.run(command, capture_output=True).returncode == -9
    assert len(list((tmp_path / "jobs").iterdir())) == 2
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f'"jobs": {len(list((tmp_path / "jobs").iterdir()))}' in done.stdout


def test_credentials_stay_out_of_pickles_reprs_and_the_journal(device, tmp_path):
    layer = VQC(CIRCUIT, backend=device())
    with torch.no_grad():
        layer(X)
    for kept in (pickle.dumps(layer), repr(layer).encode(), (tmp_path / "journal").read_bytes()):
        assert TOKEN.encode() not in kept


def test_folding_scales_the_submitted_two_qubit_gates(device, service):
    run(CIRCUIT, X[:1], W, device(mitigate="zne"))
    counts = [circuit.count_ops()["cx"] for circuit in service.circuits]
    assert counts[0] > 4
    assert counts == [counts[0] * scale for scale in (1, 3, 5)]


def test_a_circuit_that_does_not_fit_is_refused(device, service):
    with pytest.raises(BackendError, match="needs 6 qubits; ibm_somewhere has 5"):
        run(get_template("low_qubit", 6).circuit, torch.zeros(6), torch.zeros(18), device())
    assert not service.jobs()


class Hardware(cirq.Sampler):
    def __init__(self):
        self.token = TOKEN

    def run_sweep(self, program, params, repetitions=1):
        return cirq.Simulator(seed=0).run_sweep(program, params, repetitions)


def test_any_cirq_sampler_is_remote(tmp_path):
    options = {"sampler": Hardware(), "shots": 1000, "journal": tmp_path / "journal"}
    with pytest.raises(BudgetError):
        run(CIRCUIT, X, W, get_backend("cirq", **options))
    backend = get_backend("cirq", budget=6000, **options)
    assert_right(run(CIRCUIT, X, W, backend))
    assert TOKEN.encode() not in pickle.dumps(backend)


def test_any_pennylane_device(tmp_path):
    labelled = qp.device("lightning.qubit", wires=list("abcde"))
    assert_close(run(CIRCUIT, X, W, get_backend("pennylane", device=labelled)), run(CIRCUIT, X, W))
    with pytest.raises(BudgetError):
        run(CIRCUIT, X, W, get_backend("pennylane", device=labelled, remote=True, shots=10))
