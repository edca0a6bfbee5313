"""Each peer's best way to run a case, as a function from (inputs, weights) to outputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import pennylane as qp
import tensorcircuit as tc
import torch
from fastqml import gate_fusion as fusion
from fastqml import torch_sim_real as simple
from torch import Tensor
from torq.simple import Circuit as TorqCircuit
from torq.simple import CircuitConfig

from qspeech_core import Gate, Input

from .cases import DEPOLARIZING, Case

Function = Callable[[Tensor, Tensor], Tensor]
_PENNYLANE = {"ry": qp.RY, "rz": qp.RZ, "cx": qp.CNOT, "cz": qp.CZ, "rzz": qp.IsingZZ}


def _angle(gate: Gate, x: Any, w: Any) -> list[Any]:
    if gate.angle is None:
        return []
    return [x[..., gate.angle.index] if isinstance(gate.angle, Input) else w[gate.angle.index]]


def signs(n_qubits: int) -> np.ndarray:
    """Probabilities times this are each qubit's ⟨Z⟩."""
    return np.float32(1 - 2 * (np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits)[::-1] & 1))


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


def fastqml(case: Case, fused: bool) -> Function:
    """With `fused`, each layer's rotations are one matrix; otherwise they go qubit by qubit."""
    n, each_z = case.n_qubits, torch.from_numpy(signs(case.n_qubits))
    entangle = {"cx": simple.apply_cnot, "cz": simple.apply_cz, "rzz": simple.apply_izz}[
        case.entangler
    ]
    to_z = {
        "X": fusion.build_ry_gates(torch.full([n], -torch.pi / 2)),
        "Y": fusion.build_rx_gates(torch.full([n], torch.pi / 2)),
    }

    def function(x: Tensor, w: Tensor) -> Tensor:
        real = torch.zeros(len(x), 2**n)
        real[:, 0] = 1
        state = real.view(-1, *[2] * n), torch.zeros(len(x), *[2] * n)
        for layer, own in enumerate(w.view(case.depth, -1)):
            if case.reuploading or not layer:
                state = fusion.apply_per_batch_su2_chain(*state, *fusion.build_ry_per_batch(x))
            for place, pair in enumerate(case.ring):
                state = entangle(
                    *state, *([own[place]] if case.entangler == "rzz" else []), *pair, n
                )
            turns = fusion.build_rot_gates(*own[-3 * n :].view(n, 3).T)
            if fused:
                state = fusion.apply_su2_layer(*state, *turns)
            else:
                state = fusion.apply_per_batch_su2_chain(
                    *state, *(t.expand(len(x), -1, -1, -1) for t in turns)
                )
        read = (
            state if a == "Z" else fusion.apply_su2_layer(*state, *to_z[a])
            for a in case.observables
        )
        return torch.cat([(re**2 + im**2).reshape(len(x), -1) @ each_z for re, im in read], -1)

    return function


def torq(case: Case) -> Function:
    """TorQ runs only its own ansätze. This one has the gates of a cx case, in another order."""
    config = CircuitConfig(basis_angle_embedding="Y")
    module = TorqCircuit(case.n_qubits, case.depth, "basic_entangling", config)
    (name, parameter), *_ = module.named_parameters()
    return lambda x, w: torch.func.functional_call(
        module, {name: w[: parameter.numel()].view_as(parameter)}, x
    )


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
