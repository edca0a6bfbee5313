"""The path that a real device takes: IBM's Runtime SDK, over a service that fails on demand."""

import pickle
import traceback

import cirq
import pennylane as qp
import pytest
import torch
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    BudgetError,
    JobError,
    Measurement,
    get_backend,
    get_template,
    run,
)
from qspeech_layers import VQC
from tests.backends.fake_ibm import CRN, TOKEN, disconnect, refuse

CIRCUIT = get_template("low_qubit").circuit
X, W = torch.linspace(-1, 1, 24).view(6, 4), torch.linspace(0, 3, 12)
pytestmark = pytest.mark.usefixtures("service")


def device(**options):
    return get_backend("ibm", **{"qpu": "ibm_somewhere", "shots": 1000, "budget": 10**5} | options)


def refused(message, backend):
    with pytest.raises(JobError, match=message) as caught:
        run(CIRCUIT, X, W, backend)
    shown = "".join(traceback.format_exception(caught.value))
    assert TOKEN not in shown and CRN not in shown
    return str(caught.value)


def assert_right(found):
    assert_close(found, run(CIRCUIT, X, W), atol=5 / 1000**0.5, rtol=0)


@pytest.mark.parametrize("mode", ["job", "batch"])
def test_jobs_stay_within_the_limit_and_each_call_samples_afresh(service, mode):
    backend = device(mode=mode)
    first, second = run(CIRCUIT, X, W, backend), run(CIRCUIT, X, W, backend)
    assert_right(first)
    assert not torch.equal(first, second)
    assert backend.usage.jobs == len(service.jobs()) == 6


@pytest.mark.parametrize("budget", [None, 5999])
def test_nothing_is_sent_without_enough_budget(service, budget):
    with pytest.raises(BudgetError, match="6 circuits, 6,000 shots, 3 jobs"):
        run(CIRCUIT, X, W, device(budget=budget))
    assert not service.jobs()


def test_transient_errors_are_retried_and_a_lost_reply_costs_nothing(service):
    service.troubles |= {
        "submit": [disconnect, refuse(500)],
        "submitted": [None, disconnect],
        "poll": [disconnect, refuse(503)],
    }
    assert_right(run(CIRCUIT, X, W, device()))
    assert len(service.jobs()) == 3


@pytest.mark.parametrize("same_backend", [True, False])
@pytest.mark.parametrize(
    ("troubles", "message"),
    [
        ([disconnect] * 5, r"job job-\S+ failed 5 times with ConnectionError"),
        ([refuse(401, "token expired")], r"status 401.*token expired.*saved account"),
    ],
)
def test_a_job_that_cannot_be_reached_is_collected_later(service, troubles, message, same_backend):
    backend = device(budget=6000)
    service.troubles["poll"] = [None, *troubles]
    refused(message, backend)
    assert_right(run(CIRCUIT, X, W, backend if same_backend else device(budget=6000)))
    assert len(service.jobs()) == 3


@pytest.mark.parametrize("state", ["Cancelled", "Failed"])
def test_one_rerun_replaces_every_job_that_failed_and_no_other(service, state):
    backend = device(shots=2000, budget=12_000, timeout=0)
    service.hold()
    refused(r"job job-\S+ has not finished", backend)
    service.hold(False)
    service.set_jobs(slice(1, None), state={"status": state, "reason": "the device went down"})
    message = refused("on ibm_somewhere failed or was cancelled", backend)
    assert [job["id"] in message for job in service.jobs()] == [False] + [True] * 5
    assert_right(run(CIRCUIT, X, W, backend))
    assert len(service.jobs()) == 6 + 5


@pytest.mark.parametrize(
    ("status", "reason"), [(409, "usage limit reached"), (403, "not allowed"), (400, "bad circuit")]
)
def test_a_refusal_is_not_retried_keeps_its_reason_and_costs_nothing(service, status, reason):
    backend = device(budget=6000)
    service.troubles["submit"] = [refuse(status, reason)]
    refused(f"status {status}.*{reason}", backend)
    assert service.attempts == 1 and backend.usage.jobs == 0
    run(CIRCUIT, X + 1, W, backend)


def test_the_rate_limit_is_waited_out(service, waits, monkeypatch):
    submit, sent = service.program_run, []

    def five_a_minute(**request):
        if sum(time > sum(waits) - 60 for time in sent) >= 5:
            refuse(429)()
        sent.append(sum(waits))
        return submit(**request)

    monkeypatch.setattr(service, "program_run", five_a_minute)
    run(CIRCUIT, X.repeat(2, 1), W, device(shots=2000))
    assert len(service.jobs()) == 12 and 120 <= sum(waits) < 180


def test_a_batch_that_fails_to_close_loses_nothing(service):
    service.troubles["close"] = [refuse(500)]
    assert_right(run(CIRCUIT, X, W, device(mode="batch")))


@pytest.mark.parametrize("stays_empty", [False, True])
def test_an_empty_result_is_asked_for_again_before_it_is_paid_for_again(service, stays_empty):
    service.troubles["poll"] = [lambda: service.set_jobs(empty=True)]
    refused("empty result", device())
    if stays_empty:
        refused("still has no result", device())
    else:
        service.set_jobs(empty=False)
    assert_right(run(CIRCUIT, X, W, device()))
    assert len(service.jobs()) == (6 if stays_empty else 3)


def test_credentials_stay_out_of_pickles_reprs_and_the_journal(tmp_path):
    layer = VQC(CIRCUIT, backend=device(journal=tmp_path / "journal"))
    with torch.no_grad():
        layer(X)
    for kept in (pickle.dumps(layer), repr(layer).encode(), (tmp_path / "journal").read_bytes()):
        assert TOKEN.encode() not in kept


def test_folding_scales_the_submitted_two_qubit_gates(service):
    run(CIRCUIT, X[:1], W, device(mitigate="zne"))
    counts = [circuit.count_ops()["cx"] for circuit in service.circuits()]
    assert counts[0] > 4
    assert counts == [counts[0] * scale for scale in (1, 3, 5)]


def test_a_circuit_that_does_not_fit_is_refused(service):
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


def test_sweeps_stay_within_googles_limit():
    sizes = []

    class Engine(cirq.Sampler):
        def run_sweep(self, program, params, repetitions=1):
            sizes.append(len(params) * repetitions)
            return cirq.Simulator().run_sweep(program, params, 1)

    options = {"qpu": "willow_pink", "shots": 2_000_000, "budget": 10**8}
    run(CIRCUIT, X, W, get_backend("cirq", sampler=Engine(), **options))
    assert sizes == [4_000_000] * 3


class OneTaskARow(qp.devices.Device):
    """As vendors' plugins do, it splits a batch, and is paid for each task."""

    def __init__(self, fails_at):
        super().__init__()
        self.tasks, self.fails_at = 0, fails_at

    def execute(self, circuits, execution_config=None):
        return tuple(map(self.task_by_task, circuits))

    def task_by_task(self, tape):
        rows, join = qp.transforms.broadcast_expand(tape)
        for _ in rows:
            if self.tasks == self.fails_at:
                self.fails_at = None
                raise ConnectionError
            self.tasks += 1
        return join(qp.execute(rows, qp.device("default.qubit")))


@pytest.mark.parametrize("observables", [["Z0"], ["X1", "Z1", "X0 X1"]])
def test_a_failure_at_one_task_repeats_no_other(observables):
    circuit, tasks = CIRCUIT.measuring(Measurement(observables)), 6 * min(2, len(observables))
    plugin = OneTaskARow(fails_at=tasks - 2)
    backend = get_backend("pennylane", device=plugin, shots=1000, budget=1000 * tasks)
    with pytest.raises(ConnectionError):
        run(circuit, X, W, backend)
    assert_close(run(circuit, X, W, backend), run(circuit, X, W), atol=5 / 1000**0.5, rtol=0)
    assert plugin.tasks == backend.usage.jobs == tasks


def test_the_rows_in_a_job_can_be_chosen():
    options = {"device": OneTaskARow(None), "shots": 10, "budget": 60, "job_rows": 3}
    run(CIRCUIT, X, W, backend := get_backend("pennylane", **options))
    assert backend.usage.jobs == 2
