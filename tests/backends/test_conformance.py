"""Every built-in passes the kit, and the kit catches backends that are wrong on purpose."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from qspeech_core import Executable, Gate, lower, register_backend
from qspeech_core.conformance import BackendTests, check_backend
from qspeech_native import NativeBackend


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


@pytest.mark.parametrize(
    ("wrong", "caught_by"),
    [
        (ReversedQubits, "qubit_order"),
        (IgnoredNoise, "noise"),
        (SymmetricReadout, "readout"),
        (OneStreamForAllRows, "shot_statistics"),
    ],
)
def test_the_kit_catches(wrong, caught_by, clean_registry):
    register_backend("wrong", wrong)
    result = next(result for result in check_backend("wrong") if result.name == caught_by)
    assert result.outcome == "failed"
    assert result.reason.startswith("AssertionError")
