"""Quantum kernels."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import (
    Circuit,
    CircuitError,
    Input,
    Measurement,
    PlainCircuit,
    Runner,
    Usage,
    Variational,
    inverse,
)

from ._bank import CircuitBank, LinearControl
from ._options import QuantumOptions, resolve
from ._vqc import VQC

_CHUNK_VALUES = 2**22


class QuantumKernel(nn.Module):
    """A Gram matrix: (N, features) and (M, features) → (N, M).

    The fidelity kernel is |⟨ψ(x)|ψ(y)⟩|². The projected kernel is exp(−γ Σ ‖ρ(x) − ρ(y)‖²), over
    each qubit's density matrix ρ. NumPy arrays give a NumPy array, so that this can be
    scikit-learn's `kernel=`.

    >>> QuantumKernel(n_qubits=3)(torch.randn(5, 3), torch.randn(2, 3)).shape
    torch.Size([5, 2])

    Args:
        n_qubits: The qubits, and with most templates the features.
        kind: "fidelity" or "projected".
        gamma: γ of the projected kernel, and of the Gaussian one that a control gives. Default 1.
        **options: The layers' keywords, apart from `projection`. The default template is
            "zz_feature_map". Its weights, if it has any, are trained. With `n_circuits`, the kernel
            is the product of those of each slice of the features.
    """

    def __init__(
        self,
        n_qubits: int | None = None,
        /,
        kind: Literal["fidelity", "projected"] = "fidelity",
        gamma: float | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        _check_options(kind, gamma, options)
        if n_qubits is not None and options.setdefault("n_qubits", n_qubits) != n_qubits:
            raise CircuitError("n_qubits is given twice")
        options.setdefault("template", "zz_feature_map")
        settings = resolve(options)
        circuit = settings.template.circuit
        if kind == "fidelity":
            circuit = _up_to_last_encoding(circuit)
        bloch = Measurement(f"{axis}{qubit}" for qubit in range(circuit.n_qubits) for axis in "XYZ")
        template = replace(settings.template, circuit=circuit.measuring(bloch))
        self.kind, self.gamma = kind, 1.0 if gamma is None else gamma
        self.bank = CircuitBank(
            settings.n_circuits, replace(settings, template=template), device=device, dtype=dtype
        )
        self.in_features = self.bank.in_features

    def forward(self, x: Any, y: Any = None) -> Any:
        if not isinstance(x, Tensor):
            return self._of_arrays(x, y)
        y = None if y is x else y
        for name, rows in {"x": x, "y": x if y is None else y}.items():
            if not isinstance(rows, Tensor) or rows.ndim != 2 or rows.shape[1] != self.in_features:
                raise CircuitError(
                    f"{name} must be a tensor of shape (rows, {self.in_features}), "
                    f"got {type(rows).__name__} {tuple(np.shape(rows))}"
                )
        rows = x if y is None else torch.cat([x, y])
        if self.kind == "projected" or not isinstance(self.bank.vqc, VQC):
            return self._gaussian(*_halves(self.bank(rows), len(x), y is None))
        vqc, bank = self.bank.vqc, self.bank
        inputs = bank.template(rows.unflatten(-1, (bank.count, -1)), bank.clip).unbind(1)
        gram = _from_states if vqc.backend.gives_states else _by_uncomputing
        first, *others = (
            gram(vqc, own, weights, len(x), y is None)
            for own, weights in zip(inputs, vqc.weight, strict=True)
        )
        for other in others:
            first = first * other
        return first

    def _gaussian(self, x: Tensor, y: Tensor) -> Tensor:
        squares = x.square().sum(-1, keepdim=True) + y.square().sum(-1)
        # ‖ρ − σ‖² is half of the squared distance between their Bloch vectors.
        return torch.addmm(squares, x, y.T, alpha=-2).clamp(min=0).mul(-self.gamma / 2).exp()

    def _of_arrays(self, x: Any, y: Any) -> Any:
        """scikit-learn's pairwise functions give one row at a time, and expect a number."""
        given = [x] if y is None or y is x else [x, y]
        like = next(self.parameters(), torch.empty(0))
        # Circuits follow their input's precision, and a linear layer cannot.
        dtype = like.dtype if isinstance(self.bank.vqc, LinearControl) else torch.float64
        rows = (like.new_tensor(np.array(each, float, ndmin=2), dtype=dtype) for each in given)
        with torch.no_grad():
            gram = self(*rows).numpy(force=True)
        return gram.item() if all(np.ndim(each) == 1 for each in given) else gram

    def extra_repr(self) -> str:
        return f"kind={self.kind!r}" + (f", gamma={self.gamma}" * (self.kind == "projected"))


def _check_options(kind: str, gamma: float | None, options: QuantumOptions) -> None:
    if kind not in ("fidelity", "projected"):
        raise CircuitError(f'kind must be "fidelity" or "projected", got {kind!r}')
    if options.get("projection", "linear") != "linear":
        raise CircuitError("a kernel has no projection; put a Linear before it")
    if gamma is None:
        return
    if kind == "fidelity" and options.get("control") not in ("identity", "linear"):
        raise CircuitError("the fidelity kernel has no gamma; scale its features instead")
    if not (isinstance(gamma, int | float) and 0 < gamma < np.inf):
        raise CircuitError(f"gamma must be a positive number, got {gamma!r}")


def _up_to_last_encoding(circuit: Circuit) -> Circuit:
    """What follows is the same for both states, and cancels in their overlap."""
    stages = list(circuit.stages)
    while stages and isinstance(stages[-1], Variational):
        stages.pop()
    return Circuit(circuit.n_qubits, stages, n_inputs=circuit.n_inputs)


def _halves(rows: Tensor, count: int, symmetric: bool) -> tuple[Tensor, Tensor]:
    return (rows, rows) if symmetric else (rows[:count], rows[count:])


@lru_cache(maxsize=64)
def _state_circuit(circuit: Circuit) -> Circuit:
    return circuit.measuring(Measurement.state())


def _from_states(vqc: VQC, inputs: Tensor, weights: Tensor, count: int, symmetric: bool) -> Tensor:
    states = Runner.of(_state_circuit(vqc.circuit), vqc.backend)(inputs, weights)
    left, right = _halves(states, count, symmetric)
    real, imaginary = right.unflatten(-1, (-1, 2)).unbind(-1)
    turned = torch.stack([imaginary, -real], -1).flatten(-2)
    return (left @ right.T).square() + (left @ turned.T).square()


@lru_cache(maxsize=64)
def _there_and_back(circuit: Circuit) -> tuple[PlainCircuit, Circuit]:
    """A plain circuit, and that circuit followed by its inverse on a second set of inputs."""
    plain = PlainCircuit(circuit)
    there = plain.circuit
    other = there.substitute(lambda p: Input(there.n_inputs + p.index) if p.n_inputs else p)
    gates = [*there.gates, *map(inverse, reversed(other.gates))]
    return plain, Circuit.from_gates(there.n_qubits, gates, Measurement.probabilities())


def _by_uncomputing(
    vqc: VQC, inputs: Tensor, weights: Tensor, count: int, symmetric: bool
) -> Tensor:
    """The probability that both circuits together lead back to |0…0⟩, for each pair."""
    plain, circuit = _there_and_back(vqc.circuit)
    left, right = _halves(plain.inputs(inputs, weights), count, symmetric)
    wanted = torch.ones(len(left), len(right), dtype=torch.bool, device=inputs.device)
    rows, columns = (wanted.triu() if symmetric else wanted).nonzero(as_tuple=True)
    runner, size = Runner.of(circuit, vqc.backend), max(1, _CHUNK_VALUES // circuit.n_outputs)
    chunks = list(zip(rows.split(size), columns.split(size), strict=True))
    costs = (runner.executable.usage(1, len(some)) for some, _ in chunks)
    vqc.backend.experiments.require(sum(costs, Usage()))
    shared = plain.weights(weights)
    found = torch.cat(
        [runner(torch.cat([left[i], right[j]], -1), shared)[:, 0].clone() for i, j in chunks]
    )
    gram = found.new_zeros(wanted.shape).index_put((rows, columns), found)
    return gram + gram.triu(1).T if symmetric else gram
