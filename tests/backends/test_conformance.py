"""Every built-in passes the kit, and the kit catches backends that are wrong on purpose."""

import re
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import torch

from qspeech_core import (
    Backend,
    BudgetError,
    Capabilities,
    Channel,
    Device,
    Executable,
    Gate,
    Noise,
    RemoteExecutable,
    Unitary,
    conformance,
    get_backend,
    lower,
    register_backend,
    run,
)
from qspeech_core.conformance import BackendTests, check_backend
from qspeech_native import NativeBackend
from tests.backends.test_vendors import generic


class TestNative(BackendTests):
    backend = "native"


class TestPennyLane(BackendTests):
    backend = "pennylane"


class TestAer(BackendTests):
    backend = "aer"


class TestCirq(BackendTests):
    backend = "cirq"


class TestIbm(BackendTests):
    backend, options = "ibm", {"qpu": "fake_manila"}


class TestQiskit(BackendTests):
    backend, options = "qiskit", {"qpu": generic()}


class TestTwin(BackendTests):
    backend, options = "native", {"qpu": "fake_manila"}


class ReversedQubits(NativeBackend):
    def compile(self, circuit):
        last = circuit.n_qubits - 1
        return super().compile(
            circuit.map_gates(lambda g: [Gate(g.name, [last - q for q in g.qubits], g.angle)])
        )


class IgnoredNoise(NativeBackend):
    def compile(self, circuit):
        return self.load(lower(circuit))


class SymmetricReadout(NativeBackend):
    def compile(self, circuit):
        return self.load(lower(circuit, replace(self.noise, readout=np.mean(self.noise.readout))))


class OneStreamForAllRows(NativeBackend):
    def compile(self, circuit):
        inner, rng = super().compile(circuit), self.rng

        class RowByRow(Executable):
            def forward(self, inputs, weights):
                state, rows = rng.bit_generator.state, []
                for row in inputs.split(1, 1):
                    rng.bit_generator.state = state
                    rows.append(inner.forward(row, weights))
                return torch.cat(rows, 1)

        return RowByRow() if self.shots else inner


class Forwarding(Executable):
    def __init__(self, function):
        self.function = function

    def forward(self, inputs, weights):
        return self.function(inputs, weights)


class ReorderedLastChunk(NativeBackend):
    def compile(self, circuit):
        inner = super().compile(circuit)

        def in_chunks(inputs, weights):
            *full, last = (inner.forward(rows, weights) for rows in inputs.split(128, 1))
            return torch.cat([*full, last.flip(1) if full else last], 1)

        return Forwarding(in_chunks)


def changing(change):
    """A backend that runs `change(program)` in place of each program."""

    class Changing(NativeBackend):
        def load(self, program):
            return super().load(replace(program, **change(program)))

    return Changing


def wrong_above_four_qubits(program):
    return {"operations": tuple(op for op in program.operations if max(op.qubits) < 4)}


def sorted_measured_qubits(program):
    return {"measured": dict(zip(program.measured, sorted(program.measured.values()), strict=True))}


def dropped_unitaries(program):
    return {"operations": tuple(op for op in program.operations if not isinstance(op, Unitary))}


def one_readout_for_all(program):
    return {"readout": program.readout[:1] * program.n_qubits}


def reversed_kraus_order(program):
    return {
        "operations": tuple(
            replace(op, qubits=op.qubits[::-1]) if isinstance(op, Channel) else op
            for op in program.operations
        )
    }


class CorrectsWithOneReadout(NativeBackend):
    def readout_errors(self, circuit):
        errors = super().readout_errors(circuit)
        return dict.fromkeys(errors, errors[0])


class LostFolds(NativeBackend):
    def compile_folded(self, circuit, noise_scale):
        return super().compile_folded(circuit, 1)


class Line(Device):
    """Routes by swapping a gate's first qubit along a line."""

    def route(self, circuit):
        at, gates = list(range(circuit.n_qubits)), []
        for gate in circuit.gates:
            while abs((here := at[gate.qubits[0]]) - (there := at[gate.qubits[-1]])) > 1:
                step = here + (1 if there > here else -1)
                gates.append(Gate("swap", [here, step]))
                at[at.index(step)], at[gate.qubits[0]] = here, step
            gates += self.translated(gate.on(at[qubit] for qubit in gate.qubits))
        return gates, self.ends(at)

    def translated(self, gate):
        return [gate]

    def ends(self, at):
        return at

    def channels(self, gate):
        return []

    def readout(self, qubit):
        return 0.0, 0.0


class ForgetsItsSwaps(Line):
    def ends(self, at):
        return sorted(at)


class WrongSign(Line):
    def translated(self, gate):
        return [Gate("rz", gate.qubits, np.pi / 4)] if gate.name == "tdg" else [gate]


class Cloud(Backend):
    capabilities, remote = Capabilities(exact=False, shots=True, seeds=False), True
    jobs: ClassVar = {}

    def listed(self, tag):
        return [job_id for job_id, (own, _) in self.jobs.items() if own == tag]

    def compile(self, circuit):
        cloud, machine = self, get_backend(shots=self.shots, noise=Noise(readout=0.02))

        class Job(RemoteExecutable):
            def submit(self, inputs, weights, tag):
                with machine.experiment() as job:
                    outputs = run(circuit, inputs, weights, machine).flatten(0, 1)
                cloud.jobs[job_id := f"job-{len(cloud.jobs)}"] = tag, (outputs, job.usage.shots)
                return job_id

            def find(self, tag):
                return cloud.listed(tag)

            def collect(self, job_id):
                return cloud.jobs[job_id][1][0]

        return Job()


class FindsNothing(Cloud):
    def listed(self, tag):
        return []


def outcome(check, **options):
    results = check_backend("wrong", **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conformance, "CHECKS", [c for c in conformance.CHECKS if c.__name__ == check])
        return next(results)


@pytest.mark.usefixtures("service", "clean_registry")
@pytest.mark.parametrize(
    ("wrong", "options", "caught_by"),
    [
        (ReversedQubits, {}, "qubit_order"),
        (IgnoredNoise, {}, "noise"),
        (SymmetricReadout, {}, "readout"),
        (OneStreamForAllRows, {}, "shot_statistics"),
        (ReorderedLastChunk, {}, "many_rows"),
        (changing(wrong_above_four_qubits), {"noise": Noise(readout=1e-9)}, "many_qubits"),
        (NativeBackend, {"qpu": ForgetsItsSwaps()}, "routing"),
        (NativeBackend, {"qpu": WrongSign()}, "routing"),
        (changing(sorted_measured_qubits), {}, "other_devices"),
        (changing(sorted_measured_qubits), {"qpu": "fake_manila"}, "routed_circuits"),
        (changing(dropped_unitaries), {}, "other_devices"),
        (changing(one_readout_for_all), {}, "other_devices"),
        (changing(one_readout_for_all), {"qpu": "fake_manila"}, "routed_circuits"),
        (CorrectsWithOneReadout, {}, "readout_mitigation"),
        (LostFolds, {}, "folding"),
        (LostFolds, {"qpu": "fake_manila", "shots": 8192}, "folding"),
        (changing(reversed_kraus_order), {}, "other_devices"),
        (FindsNothing, {"budget": 2000}, "jobs"),
    ],
)
def test_the_kit_catches(wrong, options, caught_by):
    register_backend("wrong", wrong)
    result = outcome(caught_by, **options)
    assert result.outcome == "failed"
    assert result.reason.startswith("AssertionError"), result.reason


def test_a_right_router_passes(clean_registry):
    register_backend("wrong", NativeBackend)
    assert outcome("routing", qpu=Line()).outcome == "passed"


@pytest.mark.usefixtures("service", "clean_registry")
def test_a_remote_backend_is_checked_within_one_budget():
    def spent():
        return sum(shots for _, (_, shots) in Cloud.jobs.values())

    Cloud.jobs.clear()
    register_backend("cloud", Cloud)
    with pytest.raises(BudgetError, match=r"budget=\d+") as caught:
        list(check_backend("cloud"))
    assert not spent()
    some = {result.name: result for result in check_backend("cloud", budget=50_000)}
    assert 25_000 < spent() <= 50_000 and "of the budget's 50,000" in some["gates"].reason
    whole, before = int(re.search(r"budget=(\d+)", str(caught.value))[1]), spent()
    results = list(check_backend("cloud", budget=whole))
    assert not [r for r in results if r.outcome == "failed" or "budget" in r.reason]
    assert spent() - before == whole
