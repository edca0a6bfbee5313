"""IBM's real Runtime SDK, over an API client that keeps its jobs in a folder.

The service, backend, sampler, batch and job objects are the SDK's own. Only HTTP is replaced.
"""

import hashlib
import json
import uuid
from collections import defaultdict
from importlib.resources import files

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import QuantumProgramResultModel
from qiskit.quantum_info import Statevector
from qiskit_ibm_runtime import qiskit_runtime_service
from qiskit_ibm_runtime.accounts import Account
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.exceptions import IBMNotAuthorizedError
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

TOKEN = "secret-token-123"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/secret-account:instance::"
MACHINES = ("ibm_somewhere", "ibm_elsewhere", "ibm_fez")


def _manila(kind):
    home = files("qiskit_ibm_runtime.fake_provider") / "backends" / "manila"
    return json.loads((home / f"{kind}_manila.json").read_text())


def decoded(params):
    converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[params["schema_version"]]
    return converter.decoder(converter.model.model_validate(params))[0]


class FakeService:
    """Five noiseless qubits with Manila's calibration. Jobs outlive the process that sent them.

    Args:
        repeatable: Give equal jobs equal samples, so that two evaluations can be compared exactly.

    Attributes:
        troubles: For "submit", "submitted", "poll" and "close", what each coming call does first:
            None, or a function that raises.
    """

    _instance = CRN

    def __init__(self, folder, repeatable=False):
        self.folder, self.repeatable = folder, repeatable
        self.troubles, self.attempts = defaultdict(list), 0
        folder.mkdir(parents=True, exist_ok=True)

    def install(self, set_attribute):
        account = Account.create_account("ibm_quantum_platform", token=TOKEN, instance=CRN)
        known = {"crn": CRN, "name": "mine", "plan": "open", "tags": [], "pricing_type": "free"}
        account.list_instances = lambda: [known]
        set_attribute(qiskit_runtime_service.AccountManager, "get", lambda **_: account)
        set_attribute(qiskit_runtime_service, "RuntimeClient", lambda parameters: self)
        return self

    # What tests do and look at.

    def jobs(self):
        found = (json.loads(file.read_text()) for file in self.folder.glob("*.job"))
        return sorted(found, key=lambda job: job["number"])

    def circuits(self):
        return [item.circuit for job in self.jobs() for item in decoded(job["params"]).items]

    def set_jobs(self, places=slice(None), **fields):
        for job in self.jobs()[places]:
            self._save(job | fields)

    def hold(self, held=True):
        """Keep every job in the queue, or let them all run."""
        flag = self.folder / "held"
        flag.touch() if held else flag.unlink(missing_ok=True)

    def recalibrate(self):
        """Make the qubits at the other end of the line the good ones."""
        count = len(list(self.folder.glob("*.calibration")))
        (self.folder / f"{count}.calibration").touch()

    def _trouble(self, moment):
        if self.troubles[moment] and (trouble := self.troubles[moment].pop(0)):
            trouble()

    def _save(self, job):
        partial = self.folder / f"{job['id']}.partial"
        partial.write_text(json.dumps(job))
        partial.replace(partial.with_suffix(".job"))

    def _load(self, job_id):
        if not (file := self.folder / f"{job_id}.job").exists():
            raise RequestsApiError("no such job", 404)
        return json.loads(file.read_text())

    # The API client.

    def list_backends(self, include_mocks=False):
        return [{"name": name} for name in MACHINES]

    def backend_configuration(self, backend_name, **_):
        return _manila("conf") | {"backend_name": backend_name}

    def backend_properties(self, backend_name, **_):
        properties, count = _manila("props"), len(list(self.folder.glob("*.calibration")))
        for value in properties["qubits"][4 if count % 2 == 0 else 0] if count else ():
            if value["name"] in ("readout_error", "prob_meas0_prep1", "prob_meas1_prep0"):
                value["value"] = 0.3 + 0.01 * count
        for value in properties["qubits"][2]:
            if value["name"] == "prob_meas0_prep1":
                value["value"] += 0.01 * count
        return properties

    def backend_status(self, backend_name):
        status = {"operational": True, "pending_jobs": 0, "status_msg": "active"}
        return status | {"backend_name": backend_name, "backend_version": "1.0.0"}

    def cloud_usage(self):
        return {}

    def create_session(self, *arguments, **keywords):
        return {"id": "a-batch"}

    def close_session(self, session_id):
        self._trouble("close")

    def program_run(self, program_id, backend_name, params, job_tags=None, **_):
        self.attempts += 1
        self._trouble("submit")
        job = {"id": f"job-{uuid.uuid4().hex}", "number": len(list(self.folder.glob("*.job")))}
        job |= {"backend": backend_name, "tags": job_tags, "program": {"id": program_id}}
        self._save(job | {"params": params, "state": {"status": "Completed"}, "empty": False})
        self._trouble("submitted")
        return job

    def job_get(self, job_id, exclude_params=True):
        self._trouble("poll")
        job = self._load(job_id)
        queued = (self.folder / "held").exists() and job["state"]["status"] == "Completed"
        return job | {"state": {"status": "Queued"}} if queued else job

    def jobs_get(self, job_tags=None, **_):
        found = [job for job in self.jobs() if set(job_tags) <= set(job["tags"])]
        return {"jobs": found, "count": len(found)}

    def job_results(self, job_id):
        job = self._load(job_id)
        if job["empty"] or job["state"]["status"] != "Completed":
            return ""
        program = decoded(job["params"])
        data = [
            {"results": {"outcome": self._sample(job_id, item, program.shots)}, "metadata": {}}
            for item in program.items
        ]
        return QuantumProgramResultModel(
            data=data,
            metadata={"chunk_timing": []},
            passthrough_data=job["params"]["quantum_program"]["passthrough_data"],
            semantic_role=job["params"]["quantum_program"]["semantic_role"],
        ).model_dump_json()

    def coin_flips(self, job_id, item, shots):
        """For `_sample`, where only the cost of many rows matters."""
        shape = *item.circuit_arguments.shape[:-1], shots, item.circuit.num_clbits
        return CompressedTensorModel.from_numpy(np.random.default_rng(0).random(shape) < 0.5)

    def _sample(self, job_id, item, shots):
        circuit, rows = item.circuit, item.circuit_arguments
        measures = [step for step in circuit.data if step.name == "measure"]
        read = [circuit.find_bit(step.qubits[0]).index for step in measures]
        bare = circuit.remove_final_measurements(inplace=False)
        seed = repr((bare.count_ops(), read)) if self.repeatable else job_id
        rng = np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))
        outcomes = []
        for row in rows.reshape(int(np.prod(rows.shape[:-1])), rows.shape[-1]):
            cumulative = Statevector(bare.assign_parameters(row)).probabilities(read).cumsum()
            outcomes.append(np.searchsorted(cumulative[:-1], rng.random(shots)))
        bits = np.array(outcomes)[..., None] >> np.arange(len(read)) & 1
        return CompressedTensorModel.from_numpy(bits.reshape(*rows.shape[:-1], shots, -1) > 0)


def disconnect():
    raise ConnectionError(f"lost a request with {TOKEN}")


def refuse(status, reason="refused"):
    """What the SDK's HTTP session raises for this status."""

    def trouble():
        message = f"{status} Client Error for {CRN} with {TOKEN}. {reason}"
        raise IBMNotAuthorizedError(message) if status == 401 else RequestsApiError(message, status)

    return trouble
