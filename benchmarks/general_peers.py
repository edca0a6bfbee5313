"""The two peers that can run any circuit, each as a function from (inputs, weights) to outputs."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import numpy as np
import pennylane as qp
import tensorcircuit as tc
import torch
from torch import Tensor

from qspeech_core import (
    Amplitudes,
    Channel,
    Expression,
    Input,
    Parameter,
    PlainCircuit,
    Program,
    pauli_matrix,
)

from .torch_peers import Function, signs

_PENNYLANE = {
    **{name: getattr(qp, name.upper()) for name in ("rx", "ry", "rz", "crx", "cry", "crz")},
    **{f"r{axes.lower()}": getattr(qp, f"Ising{axes}") for axes in ("XX", "YY", "ZZ")},
    **{"p": qp.PhaseShift, "cp": qp.ControlledPhaseShift},
    **{"single_excitation": qp.SingleExcitation, "double_excitation": qp.DoubleExcitation},
    **{"cx": qp.CNOT, "cz": qp.CZ, "swap": qp.SWAP, "h": qp.H, "ccx": qp.Toffoli},
}


def _value(angle: Any, x: Any, w: Any) -> Any:
    if not isinstance(angle, Parameter):
        return angle
    bare = x[..., angle.index] if isinstance(angle, Input) else w[angle.index]
    return bare if (angle.scale, angle.offset) == (1, 0) else angle.scale * bare + angle.offset


def pennylane(program: Program) -> Function:
    """Broadcast over the rows, and backpropagated. It measures Z on each qubit."""
    wires = range(program.n_qubits)
    device = qp.device("default.mixed" if program.has_channels else "default.qubit", wires=wires)

    @qp.qnode(device, interface="torch", diff_method="backprop")
    def node(x: Tensor, w: Tensor) -> list[Any]:
        if program.loaded:
            qp.StatePrep(x[:, : program.n_amplitudes], program.loaded, validate_norm=False)
        for each in program.operations:
            if isinstance(each, Channel):
                qp.QubitChannel(list(each.kraus), each.qubits)
            elif each.name in _PENNYLANE:
                _PENNYLANE[each.name](*(_value(a, x, w) for a in each.angles), wires=each.qubits)
            elif each.symbols:
                # IsingXY fails on a batch of torch angles.
                for word, scale in each.spec.rotations:
                    qp.PauliRot(scale * _value(each.angle, x, w), word, each.qubits)
            else:
                qp.QubitUnitary(each.matrix, each.qubits)
        return [qp.expval(qp.Z(wire)) for wire in wires]

    return lambda x, w: torch.stack(node(x, w), -1).float().reshape(len(x), -1)


def _rotation(gate: Any, angle: Any) -> Any:
    identity, jnp = np.eye(2 ** len(gate.qubits)), jax.numpy
    turns = (
        jnp.cos(scale * angle / 2) * identity - 1j * jnp.sin(scale * angle / 2) * pauli_matrix(word)
        for word, scale in gate.spec.rotations
    )
    return reduce(jnp.matmul, turns)


def _evaluated(angle: Any, x: Any) -> Any:
    if not isinstance(angle, Expression):
        return _value(angle, x, None)
    operands = (_evaluated(operand, x) for operand in angle.operands)
    return angle.scale * getattr(jax.numpy, angle.function)(*operands) + angle.offset


def first_stage(plain: PlainCircuit) -> Callable[[Any], Any]:
    """One row's plain inputs in JAX: unit amplitudes, or products of inputs."""
    if plain.circuit is plain.source:
        return lambda x: x
    if isinstance(plain.circuit.gates[0], Amplitudes):
        return lambda x: x / jax.numpy.linalg.norm(x)
    pairs = zip(
        *([a for g in c.gates for a in g.symbols] for c in (plain.circuit, plain.source)),
        strict=True,
    )
    sources = {own.index: source.rescaled(1, 0) for own, source in pairs if own.n_inputs}
    return lambda x: jax.numpy.stack([_evaluated(sources[index], x) for index in sorted(sources)])


def tensorcircuit(program: Program, stage: Callable[[Any], Any] = lambda x: x) -> Function:
    """Vectorised and compiled by JAX, behind its torch interface. It measures Z on each qubit."""
    tc.set_backend("jax")
    kind, each_z = tc.DMCircuit if program.has_channels else tc.Circuit, signs(program.n_qubits)

    def row(x: Any, w: Any) -> Any:
        x = stage(x)
        start = {"inputs": x[: program.n_amplitudes].astype("complex64")} if program.loaded else {}
        circuit = kind(program.n_qubits, **start)
        for each in program.operations:
            if isinstance(each, Channel):
                kraus = [tc.gates.Gate(np.complex64(operator)) for operator in each.kraus]
                circuit.general_kraus(kraus, *each.qubits)
            else:
                matrix = _rotation(each, _value(each.angle, x, w)) if each.symbols else each.matrix
                circuit.any(*each.qubits, unitary=jax.numpy.asarray(matrix, "complex64"))
        state = circuit.state()
        return (state.diagonal() if program.has_channels else state * state.conj()).real @ each_z

    return tc.interfaces.torch_interface(jax.vmap(row, (0, None)), jit=True)
