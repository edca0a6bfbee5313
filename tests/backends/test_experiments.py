"""What is shared, replayed and collected, and what never is."""

import json
import multiprocessing
import os
import pickle
import shutil
import sqlite3
import time
import warnings
from contextlib import nullcontext
from pathlib import Path

import cirq
import numpy as np
import pennylane as qp
import pytest
import torch
from torch.testing import assert_close

from qspeech_core import (
    Backend,
    BudgetError,
    Capabilities,
    Device,
    Executable,
    JobError,
    Noise,
    ProgramBackend,
    RemoteExecutable,
    fit_surrogate,
    get_backend,
    get_template,
    register_device,
    run,
)
from qspeech_layers import VQC
from tests.backends.fake_ibm import FakeService, decoded, disconnect

CIRCUIT, PAIR = (get_template("low_qubit", n).circuit for n in (4, 2))
X, W = torch.arange(8.0).double().view(2, 4) / 4 - 1, torch.arange(12.0).double() / 4
STORED = Path(__file__).parents[1] / "stored" / "journal-1"
pytestmark = pytest.mark.usefixtures("service")


def ibm(**options):
    defaults = {"qpu": "ibm_somewhere", "shots": 1000, "budget": 10**5, "timeout": 0}
    return get_backend("ibm", **defaults | options)


def two_layers(backend, x=X):
    return run(CIRCUIT, run(CIRCUIT, x, W, backend), W, backend)


def stall_at(service, job):
    service.troubles["submitted"] = [None] * job + [service.hold]


class Stuck(cirq.Sampler):
    """A machine whose qubits always read `bit`."""

    def __init__(self, bit):
        self.bit, self.calls = bit, 0

    def run_sweep(self, program, params, repetitions=1):
        self.calls += 1
        read = {"outcome": np.full((repetitions, 4), self.bit)}
        return [cirq.ResultDict(params=row, measurements=read) for row in params]


class StuckDevice(qp.devices.Device):
    def __init__(self, bit):
        super().__init__()
        self.bit = bit

    def execute(self, circuits, execution_config=None):
        return tuple(np.tile(np.eye(16)[-self.bit], (c.batch_size or 1, 1)) for c in circuits)


class StuckPlugin(Backend):
    capabilities, remote = Capabilities(exact=False, shots=True), True

    def __init__(self, bit, **options):
        self.bit = bit
        super().__init__(**options)

    def compile(self, circuit):
        value = 1 - 2.0 * self.bit

        class Constant(Executable):
            def forward(self, inputs, weights):
                return torch.full((*inputs.shape[:2], 4), value)

        return Constant()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "machine",
    [
        lambda bit, **options: get_backend("cirq", sampler=Stuck(bit), **options),
        lambda bit, **options: get_backend("pennylane", device=StuckDevice(bit), **options),
        StuckPlugin,
    ],
    ids=["cirq", "pennylane", "plugin"],
)
def test_two_machines_of_one_class_share_nothing(machine, named, tmp_path):
    options = {"shots": 10, "budget": 20} | ({"journal": tmp_path / "journal"} if named else {})
    assert [run(CIRCUIT, X, W, machine(bit, **options)).mean() for bit in (0, 1)] == [1, -1]


def test_a_machine_that_the_user_names_shares_with_itself_alone(tmp_path):
    def calls(name):
        options = {"shots": 10, "budget": 20, "journal": tmp_path / "journal", "machine": name}
        run(CIRCUIT, X, W, get_backend("cirq", sampler=(sampler := Stuck(0)), **options))
        return sampler.calls

    assert list(map(calls, "aba")) == [2, 2, 0]


def test_a_finished_call_takes_fresh_samples(service):
    with warnings.catch_warnings(action="error", category=UserWarning):
        found = {tuple(run(CIRCUIT, X, W, ibm()).flatten().tolist()) for _ in range(3)}
    assert len(found) == len(service.jobs()) == 3


def test_a_named_journal_replays_in_order_and_says_so(service, tmp_path):
    def twice(backend):
        return [run(CIRCUIT, X, W, backend) for _ in range(2)]

    first, again = twice(ibm(journal=tmp_path / "j")), ibm(journal=tmp_path / "j")
    today = time.strftime("%Y-%m-%d", time.gmtime())
    with pytest.warns(UserWarning, match=f"replayed 2 circuits.* from {today}") as said:
        assert_close(twice(again), first, atol=0, rtol=0)
    assert len(said) == len(service.jobs()) == 2 and again.usage.jobs == 0
    assert not torch.equal(*first)


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize("same_backend", [False, True])
def test_a_retry_pays_for_no_job_twice_within_an_exact_budget(service, marked, same_backend):
    def attempt(backend):
        with backend.experiment() if marked else nullcontext():
            return two_layers(backend)

    backend = ibm(budget=4000)
    stall_at(service, 1)
    with pytest.raises(JobError, match="has not finished"):
        attempt(backend)
    service.hold(False)
    backend = backend if same_backend else ibm(budget=4000)
    attempt(backend)
    assert len(service.jobs()) == backend.usage.jobs == 2
    attempt(ibm())
    assert len(service.jobs()) == 4
    with pytest.raises(BudgetError):
        attempt(backend)


def test_a_program_that_ran_out_of_budget_goes_on_with_a_larger_one(service):
    with pytest.raises(BudgetError):
        two_layers(ibm(budget=2000))
    with pytest.warns(UserWarning, match="collected the jobs of an experiment that began at"):
        two_layers(ibm(budget=4000))
    assert len(service.jobs()) == 2


def test_a_retry_of_one_repeat_does_not_get_another_repeats_samples(service):
    backend = ibm()
    stall_at(service, 3)
    first = two_layers(backend)
    with pytest.raises(JobError):
        two_layers(backend)
    service.hold(False)
    assert not torch.equal(two_layers(backend), first)
    assert len(service.jobs()) == 4


def test_an_interrupted_gradient_is_collected(service):
    def gradient():
        x, w = X[:1, :2].clone().requires_grad_(), W[:6].clone().requires_grad_()
        return torch.autograd.grad(run(PAIR, x, w, ibm(shots=100)).sum(), (x, w))

    stall_at(service, 2)
    with pytest.raises(JobError):
        gradient()
    service.hold(False)
    gradient()
    assert len(service.jobs()) == 3


@pytest.mark.parametrize(("change", "jobs"), [(3e-6, 1), (0.01, 2)])
def test_a_rerun_may_differ_in_its_last_bits_and_no_more(service, change, jobs):
    service.hold()
    with pytest.raises(JobError):
        run(CIRCUIT, X, W, ibm())
    service.hold(False)
    run(CIRCUIT, X + change, W, ibm())
    assert len(service.jobs()) == jobs


def test_other_work_in_between_leaves_a_paid_job_to_be_collected(service):
    service.troubles["poll"] = [disconnect] * 5
    with pytest.raises(JobError):
        run(CIRCUIT, X, W, ibm())
    run(CIRCUIT, -X, W, ibm())
    run(CIRCUIT, X, W, ibm(qpu="ibm_elsewhere"))
    run(CIRCUIT, X, W, ibm())
    assert len(service.jobs()) == 3


def measured_qubits(job):
    circuit = decoded(job["params"]).items[0].circuit
    return {circuit.find_bit(s.qubits[0]).index for s in circuit.data if s.name == "measure"}


def test_an_experiment_keeps_its_calibration_and_the_next_takes_the_new_one(service):
    def both(backend):
        with backend.experiment():
            run(PAIR, run(CIRCUIT, X, W, backend)[:, :2], W[:6], backend)

    both(ibm())
    stall_at(service, 0)
    with pytest.raises(JobError):
        both(ibm())
    service.hold(False)
    service.recalibrate()
    service.recalibrate()
    both(backend := ibm())
    both(backend)
    before, resumed, after = ([*map(measured_qubits, service.jobs()[n : n + 2])] for n in (0, 2, 4))
    assert resumed == before and 4 in before[1] and 4 not in after[1]


def test_a_plugins_device_keeps_its_route_and_readout_errors(clean_registry):
    today, seen = {"first": 0, "error": 0.1, "down": True}, []

    class Drifting(Device):
        def __init__(self, name):
            self.first, self.error = today["first"], today["error"]

        def route(self, circuit):
            ends = [self.first, self.first + 1]
            gates = [type(g)(g.name, [ends[q] for q in g.qubits], g.angle) for g in circuit.gates]
            return gates, ends

        def channels(self, gate):
            return []

        def readout(self, qubit):
            return self.error, self.error

    class Vendor(ProgramBackend):
        capabilities, remote = Capabilities(exact=False, shots=True, qpu=True), True

        def load(self, program):
            class Job(RemoteExecutable):
                def submit(self, inputs, weights, tag):
                    seen.append(program.physical)
                    return tag

                def find(self, tag):
                    return []

                def collect(self, job_id):
                    if today["down"]:
                        raise TimeoutError
                    return torch.full((1, 2), 0.4)

            return Job()

    def attempt():
        backend = Vendor(qpu="drifting", budget=10**5, mitigate="readout,zne")
        return run(PAIR, X[0, :2], W[:6], backend)

    register_device("drifting", Drifting)
    with pytest.raises(JobError):
        attempt()
    today.update(first=5, error=0.3, down=False)
    assert attempt().tolist() == pytest.approx([0.4 / (1 - 2 * 0.1)] * 2)
    assert seen == [(0, 1)] * 3


@pytest.mark.parametrize("named", [False, True])
def test_two_processes_on_one_journal_pay_once(service, tmp_path, named):
    options = {"timeout": None} | ({"journal": tmp_path / "journal"} if named else {})
    context = multiprocessing.get_context("fork")
    results, ready = context.SimpleQueue(), context.Barrier(3)

    def work():
        torch.set_num_threads(1)
        backend = ibm(**options)
        with backend.dry_run():
            two_layers(backend)
        ready.wait()
        results.put(two_layers(backend).tolist())

    service.hold()
    workers = [context.Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    ready.wait(60)
    time.sleep(2)
    service.hold(False)
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert len(service.jobs()) == 2 and results.get() == results.get()


@pytest.mark.parametrize(
    "make", [lambda **o: get_backend("aer", **o), ibm], ids=["local", "remote"]
)
def test_unpickled_copies_share_one_budget(make):
    saved, spent = pickle.dumps(layer := VQC(CIRCUIT, backend=make(shots=100, budget=600))), 0
    for copy in (layer, *(pickle.loads(saved) for _ in range(3))):
        with torch.no_grad(), pytest.raises(BudgetError):
            while True:
                copy(torch.randn(2, 4))
                spent += 200
    assert spent == 600


def test_other_processes_share_a_remote_budget(service):
    backend = ibm(shots=100, budget=600)
    for _ in range(4):
        if not (child := os.fork()):
            try:
                torch.set_num_threads(1)
                run(CIRCUIT, X, W, backend)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert len(service.jobs()) == 3


def test_each_experiment_fits_its_own_surrogate():
    backend, found = get_backend(shots=100, surrogate=True), []
    for _ in range(2):
        with backend.experiment() as experiment:
            found.append(run(CIRCUIT, X, W, backend))
            assert torch.equal(run(CIRCUIT, X, W, backend), found[-1])
        assert experiment.usage.evaluations == 3**4 + 2
    assert not torch.equal(*found)


def test_the_default_journal_forgets_only_what_finished_long_ago(service, tmp_path, monkeypatch):
    run(CIRCUIT, -X, W, ibm())
    service.hold()
    with pytest.raises(JobError):
        run(CIRCUIT, X, W, ibm())
    service.hold(False)
    monkeypatch.setattr("qspeech_core._remote.journal.KEPT_DAYS", -1)
    run(CIRCUIT, X, W, ibm())
    with sqlite3.connect(tmp_path / "state" / "qspeech" / "journal.sqlite") as database:
        assert database.execute("SELECT id FROM jobs_v2").fetchall() == [(service.jobs()[1]["id"],)]


@pytest.mark.parametrize("named", [False, True])
def test_a_journal_of_format_1_is_collected(named, tmp_path, monkeypatch):
    """It has the first layer's result and correction, and the id of the second layer's job."""
    home = shutil.copytree(STORED, tmp_path / "state" / "qspeech")
    service = FakeService(home / "jobs").install(monkeypatch.setattr)
    service.recalibrate()
    expected = json.loads((home / "expected.json").read_text())
    options = {"journal": home / "journal.sqlite"} if named else {}
    backend = ibm(mitigate="readout", **options)
    with pytest.warns(UserWarning, match="replayed"):
        first = run(CIRCUIT, X, W, backend)
    assert first.tolist() == expected["first"]
    run(CIRCUIT, first, W, backend)
    assert len(service.jobs()) == 2
    two_layers(ibm(mitigate="readout", **options))
    assert len(service.jobs()) == (2 if named else 4)


def test_a_simulators_journal_of_format_1_replays(tmp_path):
    home = shutil.copytree(STORED, tmp_path / "stored")
    backend = get_backend(
        "aer", noise=Noise(readout=0.02), shots=100, journal=home / "journal.sqlite"
    )
    expected = json.loads((home / "expected.json").read_text())["aer"]
    assert run(CIRCUIT, X, W, backend).tolist() == expected


def test_a_surrogate_of_format_1_replays_and_is_not_fitted_anew(tmp_path):
    home = shutil.copytree(STORED.with_name("journal-1-surrogate"), tmp_path / "stored")
    backend = get_backend("aer", shots=1000, surrogate=True, journal=home / "journal.sqlite")
    assert fit_surrogate(backend, lambda: run(CIRCUIT, X, W, backend)) is None
    expected = json.loads((home / "expected.json").read_text())
    assert_close(run(CIRCUIT, X, W, backend).tolist(), expected, atol=1e-12, rtol=0)
    assert fit_surrogate(backend, lambda: run(CIRCUIT, X, -W, backend))


def test_jobs_of_format_1_are_followed_on_the_qubits_that_they_used(tmp_path, monkeypatch):
    """It has the id of the first of three ZNE jobs, on qubits 0 and 1."""
    home = shutil.copytree(STORED / "zne", tmp_path / "state" / "qspeech")
    service = FakeService(home / "jobs").install(monkeypatch.setattr)
    for _ in range(2):
        run(PAIR, X[:, :2], W[:6], ibm(mitigate="readout,zne"))
    assert list(map(measured_qubits, service.jobs())) == [{0, 1}] * 3 + [{3, 4}] * 3
