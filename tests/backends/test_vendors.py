"""Other vendors' devices, through their own plugins and on their offline simulators."""

import pickle

import cirq
import numpy as np
import pytest
import torch
from qiskit.providers import BackendV2, JobStatus, Options
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, pauli_error
from qiskit_braket_provider import BraketLocalBackend
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    BudgetError,
    Circuit,
    Gate,
    Input,
    JobError,
    Measurement,
    get_backend,
    get_template,
    run,
)
from tests.backends.fake_ibm import TOKEN
from tests.backends.test_devices import standard_errors
from tests.circuits import random_arguments

CIRCUIT = get_template("low_qubit").circuit
X, W = (t.detach() for t in random_arguments(CIRCUIT, 3))
SHOTS = 20_000


def own_noise():
    model = NoiseModel()
    one_sided = amplitude_damping_error(0.15).tensor(pauli_error([("I", 1)]))
    model.add_all_qubit_quantum_error(one_sided, ["cx"])
    model.add_quantum_error(pauli_error([("X", 0.1), ("I", 0.9)]), ["measure"], [2])
    model.add_readout_error(ReadoutError([[0.95, 0.05], [0.2, 0.8]]), [1])
    return AerSimulator(noise_model=model)


def generic():
    return GenericBackendV2(5, coupling_map=[[0, 1], [2, 1], [2, 3], [4, 3]], seed=1)


@pytest.mark.parametrize("make", [generic, own_noise, FakeManilaV2, BraketLocalBackend])
def test_a_backend_object_agrees_with_its_twin(make, caplog):
    sampled = run(CIRCUIT, X, W, get_backend("qiskit", qpu=make(), shots=SHOTS))
    assert standard_errors(sampled, run(CIRCUIT, X, W, get_backend(qpu=make())), SHOTS) < 5
    if make in (own_noise, FakeManilaV2):
        assert standard_errors(sampled, run(CIRCUIT, X, W), SHOTS) > 8
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_what_a_device_cannot_honour_is_refused():
    for options, message in (
        ({"seed": 0}, "seed= cannot reach"),
        ({"mitigate": "readout"}, "gives no readout errors"),
        ({"run_options": {"shots": 5}}, "give shots="),
    ):
        with pytest.raises(BackendError, match=message):
            run(CIRCUIT, X, W, get_backend("qiskit", qpu=BraketLocalBackend(), **options))
    with pytest.raises(BackendError, match='run on backend "qiskit"'):
        get_backend("ibm", qpu=generic())


class Cloud(BackendV2):
    """A vendor's machine behind an account, which sorts the measured bits by their qubits."""

    def __init__(self, jobs, n_qubits=5):
        super().__init__(name="cloud")
        line = [[q, q + 1] for q in range(n_qubits - 1)]
        described = GenericBackendV2(n_qubits, ["r", "cz"], coupling_map=line, noise_info=False)
        self._target, self.jobs, self.token, self.trouble = described.target, jobs, TOKEN, None

    target = property(lambda self: self._target)
    max_circuits = 2

    @classmethod
    def _default_options(cls):
        return Options(shots=1)

    def run(self, circuits, shots, **options):
        for circuit in circuits:
            read = [
                circuit.find_bit(s.qubits[0]).index for s in circuit.data if s.name == "measure"
            ]
            assert read == sorted(read) and len(circuits) <= 2
        job = AerSimulator(method="matrix_product_state").run(circuits, shots=shots)
        self.jobs[job.job_id()] = job, options
        return self.retrieve_job(job.job_id())

    def retrieve_job(self, job_id):
        cloud = self

        class Job:
            def job_id(self):
                return job_id

            def status(self):
                return cloud.trouble

            def result(self):
                if cloud.trouble:
                    raise RuntimeError(f"no answer for {TOKEN}")
                return cloud.jobs[job_id][0].result()

        return Job()


@pytest.mark.usefixtures("service")
@pytest.mark.parametrize(("trouble", "n_jobs"), [(JobStatus.RUNNING, 2), (JobStatus.ERROR, 4)])
def test_an_unknown_vendor_is_paid_and_its_jobs_are_collected_later(trouble, n_jobs):
    jobs = {}

    def backend(trouble=None, **more):
        (cloud := Cloud(jobs)).trouble = trouble
        options = {"shots": SHOTS, "machine": "lab", "run_options": {"verbatim": True}}
        return get_backend("qiskit", qpu=cloud, **options | more)

    with pytest.raises(BudgetError):
        run(CIRCUIT, X, W, backend())
    with pytest.raises(JobError, match="gave RuntimeError") as caught:
        run(CIRCUIT, X, W, backend(trouble, budget=3 * SHOTS))
    found = run(CIRCUIT, X, W, working := backend(budget=3 * SHOTS))
    assert standard_errors(found, run(CIRCUIT, X, W), SHOTS) < 5
    assert [options for _, options in jobs.values()] == [{"verbatim": True}] * n_jobs
    twin = get_backend(qpu=Cloud(jobs))
    for kept in (str(caught.value).encode(), pickle.dumps(working), pickle.dumps(twin)):
        assert TOKEN.encode() not in kept


@pytest.mark.usefixtures("service")
def test_a_packed_chip_is_one_circuit_and_needs_no_joint_distribution():
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 1, groups=(8,)))
    backend = get_backend("qiskit", qpu=Cloud(jobs := {}, 40), pack=True, shots=2000, budget=2000)
    assert standard_errors(run(CIRCUIT, x, w, backend), run(CIRCUIT, x, w), 2000) < 5
    ((job, _),) = jobs.values()
    assert [circuit.num_clbits for circuit in job.circuits()] == [32]


def test_a_sampler_gives_the_marginals_of_many_qubits():
    class Echo(cirq.Sampler):
        def run_sweep(self, program, params, repetitions=1):
            bits = np.tile(np.arange(40) % 2, (repetitions, 1))
            return [cirq.ResultDict(params=row, measurements={"outcome": bits}) for row in params]

    wide = Circuit.from_gates(40, [Gate("ry", [0], Input(0))])
    backend = get_backend("cirq", sampler=Echo(), remote=False, shots=10)
    assert run(wide, torch.zeros(1), torch.empty(0), backend).tolist() == [1, -1] * 20


def test_ibms_own_objects(service):
    real = QiskitRuntimeService().backend("ibm_somewhere")
    backend = get_backend("ibm", qpu=real, shots=500, budget="10s")
    assert standard_errors(run(CIRCUIT, X, W, backend), run(CIRCUIT, X, W), 500) < 5
    assert backend.remote and len(service.jobs()) == 1
    assert TOKEN.encode() not in pickle.dumps((backend, get_backend(qpu=real)))
    fake, by_name = (
        run(CIRCUIT, X, W, get_backend("ibm", qpu=qpu, shots=500, seed=0))
        for qpu in (FakeManilaV2(), "fake_manila")
    )
    assert torch.equal(fake, by_name)


def test_brakets_pennylane_plugin():
    backend = get_backend("pennylane", device="braket.local.qubit", shots=SHOTS)
    assert standard_errors(run(CIRCUIT, X, W, backend), run(CIRCUIT, X, W), SHOTS) < 5


@pytest.mark.parametrize(
    "measurement", [Measurement(["Z3", "X0 Y2", "Z0 Z1"]), Measurement.probabilities([3, 1])]
)
def test_tensor_networks(measurement):
    circuit, backend = (
        CIRCUIT.measuring(measurement),
        get_backend("pennylane", device="default.tensor"),
    )
    assert_close(run(circuit, X, W, backend), run(circuit, X, W))
    with pytest.raises(BackendError, match="cannot honour shots="):
        get_backend("pennylane", device="default.tensor", shots=10)
