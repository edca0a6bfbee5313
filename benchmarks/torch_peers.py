"""The peers that are plain torch, each as a function from (inputs, weights) to outputs."""

from collections.abc import Callable

import numpy as np
import torch
from fastqml import gate_fusion as fusion
from fastqml import torch_sim_real as simple
from torch import Tensor
from torq.simple import Circuit as TorqCircuit
from torq.simple import CircuitConfig

from .cases import Case

Function = Callable[[Tensor, Tensor], Tensor]


def signs(n_qubits: int) -> np.ndarray:
    """Probabilities times this are each qubit's ⟨Z⟩."""
    return np.float32(1 - 2 * (np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits)[::-1] & 1))


def fastqml(case: Case, fused: bool) -> Function:
    """With `fused`, each layer's rotations are one matrix; otherwise they go qubit by qubit."""
    n, each_z = case.n_qubits, torch.tensor(signs(case.n_qubits))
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
