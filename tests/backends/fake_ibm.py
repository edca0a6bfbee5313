"""A stand-in for IBM's service, which runs jobs locally and fails, stalls or cancels on demand."""

import pickle
import uuid

import qiskit_ibm_runtime as runtime
from qiskit.primitives import StatevectorSampler
from qiskit_ibm_runtime import exceptions
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

TOKEN = "secret-token-123"


class FakeService:
    """Jobs are files in `folder`, so they outlive the process that submitted them.

    Attributes:
        submitting, collecting: For each coming call, None or a function that raises.
    """

    def __init__(self, folder):
        self.folder, self.token = folder, TOKEN
        self.submitting, self.after_submitting, self.collecting, self.circuits = [], [], [], []
        folder.mkdir(exist_ok=True)

    def install(self, set_attribute):
        service = self

        class Sampler(runtime.Sampler):
            def run(self, pubs, shots):
                return service.submit(pubs, shots, self.options.environment.job_tags)

        set_attribute(runtime, "QiskitRuntimeService", lambda: self)
        set_attribute(runtime, "Sampler", Sampler)
        return self

    def backend(self, name):
        backend = FakeManilaV2()
        backend.token = self.token
        return backend

    def submit(self, pubs, shots, tags):
        next_trouble(self.submitting)
        self.circuits += [circuit for circuit, _ in pubs]
        job = self.job(f"{tags[0]}.{uuid.uuid4().hex}")
        job.file.write_bytes(pickle.dumps(StatevectorSampler().run(pubs, shots=shots).result()))
        next_trouble(self.after_submitting)
        return job

    def job(self, job_id):
        return FakeJob(self, self.folder / job_id)

    def jobs(self, job_tags=("",)):
        return [
            self.job(file.name)
            for file in self.folder.iterdir()
            if file.name.startswith(job_tags[0])
        ]


class FakeJob:
    def __init__(self, service, file):
        self.service, self.file = service, file

    def job_id(self):
        return self.file.name

    def result(self, timeout):
        next_trouble(self.service.collecting)
        return pickle.loads(self.file.read_bytes())


def next_trouble(troubles):
    if troubles and (trouble := troubles.pop(0)):
        trouble()


def disconnect():
    raise ConnectionError(f"lost a request with {TOKEN}")


def stall():
    raise exceptions.RuntimeJobTimeoutError("still queued")


def fail():
    raise exceptions.RuntimeJobFailureError("the device went down")


def cancel():
    raise exceptions.RuntimeInvalidStateError("the job was cancelled")
