"""Each peer's best way to run a case, as a function from (inputs, weights) to outputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import pennylane as qp
import tensorcircuit as tc
import torch
from torch import Tensor

from qspeech_core import Gate, Input

from .cases import DEPOLARIZING, Case
from .torch_peers import Function, fastqml, signs, torq

_PENNYLANE = {"ry": qp.RY, "rz": qp.RZ, "cx": qp.CNOT, "cz": qp.CZ, "rzz": qp.IsingZZ}


def _angle(gate: Gate, x: Any, w: Any) -> list[Any]:
    if gate.angle is None:
        return []
    return [x[..., gate.angle.index] if isinstance(gate.angle, Input) else w[gate.angle.index]]


def pennylane(device: str, case: Case) -> Function:
    gates = case.circuit.gates
    method = "adjoint" if device.startswith("lightning") else "backprop"
    pair_noise = [np.asarray(operator) for operator in case.noise.kraus(2)] if case.noisy else []

    @qp.qnode(qp.device(device, wires=case.n_qubits), interface="torch", diff_method=method)
    def node(x: Tensor, w: Tensor) -> list[Any]:
        for gate in gates:
            _PENNYLANE[gate.name](*_angle(gate, x, w), wires=gate.qubits)
            if case.noisy and len(gate.qubits) == 1:
                qp.DepolarizingChannel(3 * DEPOLARIZING / 4, gate.qubits)
            elif case.noisy:
                qp.QubitChannel(pair_noise, gate.qubits)
        return [
            qp.expval(getattr(qp, a)(q)) for a in case.observables for q in range(case.n_qubits)
        ]

    return lambda x, w: torch.stack(node(x, w), -1).float().reshape(len(x), -1)


def tensorcircuit_jax(case: Case) -> Callable[[Any, Any], Any]:
    tc.set_backend("jax")
    gates, each_z, qubits = case.circuit.gates, signs(case.n_qubits), range(case.n_qubits)

    def row(x: Any, w: Any) -> Any:
        circuit = (tc.DMCircuit if case.noisy else tc.Circuit)(case.n_qubits)
        for gate in gates:
            angle = dict(zip(["theta"], _angle(gate, x, w), strict=False))
            getattr(circuit, gate.name)(*gate.qubits, **angle)
            if case.noisy:
                size = len(gate.qubits)
                circuit.generaldepolarizing(*gate.qubits, p=DEPOLARIZING / 4**size, num_qubits=size)
        if case.observables != "Z":
            values = [
                circuit.expectation_ps(**{a.lower(): [q]}) for a in case.observables for q in qubits
            ]
            return jax.numpy.stack(values).real
        state = circuit.state()
        return (state.diagonal().real if case.noisy else (state * state.conj()).real) @ each_z

    return jax.vmap(row, (0, None))


def tensorcircuit(case: Case) -> Function:
    return tc.interfaces.torch_interface(tensorcircuit_jax(case), jit=True)


def contenders(case: Case) -> dict[str, list[Callable[[], Function]]]:
    """For each peer that is usable from PyTorch, its ways of running the case."""
    found = {"TensorCircuit-NG, torch": [partial(tensorcircuit, case)]}
    if case.noisy:
        return found | {"PennyLane": [partial(pennylane, "default.mixed", case)]}
    found["PennyLane"] = [partial(pennylane, "default.qubit", case)]
    # It runs one tape for each row, so larger cases take minutes and cannot be the fastest.
    if case.rows <= 128:
        found["lightning.qubit"] = [partial(pennylane, "lightning.qubit", case)]
    found["fastQML"] = [partial(fastqml, case, fused) for fused in (True, False)]
    return found | {"TorQ": [partial(torq, case)]}
