"""One classical stage before a circuit and one after, so that backends need only plain circuits."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .._constants import Constant
from .._ir.angles import Angle, Expression, Input, Parameter, Symbolic, Weight
from .._ir.circuit import Circuit
from .._ir.gates import Amplitudes, Gate
from .._ir.measurement import Measurement, observable_name, sum_matrix
from .._ir.stages import Encoding
from .amplitudes import amplitude_angles, amplitude_gates, normalised
from .formulas import Formulas, bare

Block = tuple[Formulas, Callable[[Tensor], Tensor]]
"""Some of a plain circuit's inputs: formulas, and a function of their values."""


class PlainCircuit:
    """A circuit with affine angles and bare observables, and the maps to and from it.

    An expression becomes an input or a weight of its own, `Amplitudes` become rotations, and a
    weighted sum becomes a matrix on the outputs.

    >>> from qspeech_core import run
    >>> gate = Gate("ry", [0], Input(0) * Input(1))
    >>> plain = PlainCircuit(Circuit(1, [Encoding([gate])], Measurement([{"Z0": 2, "I": 1}])))
    >>> print(plain.circuit)
    q0: ─RY(x0)─┤ Z
    >>> x, w = torch.zeros(1, 2), torch.empty(0)
    >>> plain.outputs(run(plain.circuit, plain.inputs(x, w), plain.weights(w)))
    tensor([[3.]])

    Args:
        circuit: Any circuit.
        load: `Amplitudes` of the circuit to keep. They come first, and take the first inputs as a
            unit vector.
        marginals: Whether the probabilities of some qubits may be measured as they are.
    """

    def __init__(
        self, circuit: Circuit, load: Amplitudes | None = None, marginals: bool = True
    ) -> None:
        self.source, self._blocks, self._width = circuit, list[Block](), 0
        self._weights: Formulas | None = None
        self._sums: Constant | None = None
        self._marginal = None if marginals else circuit.measurement.qubits
        self.circuit = circuit
        if not is_plain(circuit) or circuit.stated_sizes or self._marginal or _amplitudes(circuit):
            self.circuit = self._with_plain_angles(load).measuring(self._measurement())

    def _add_block(self, angles: Sequence[Angle], function: Callable, width: int) -> list[Input]:
        self._blocks.append((Formulas(angles, self.source.n_inputs), function))
        self._width += width
        return list(map(Input, range(self._width - width, self._width)))

    def _prepared(self, gate: Gate) -> list[Gate]:
        if not gate.symbols:
            fixed = amplitude_angles(torch.tensor(gate.angles, dtype=torch.float64))
            return amplitude_gates(gate.qubits, fixed.tolist())
        angles = self._add_block(gate.angles, amplitude_angles, len(gate.angles) - 1)
        return amplitude_gates(gate.qubits, angles)

    def _with_plain_angles(self, load: Amplitudes | None) -> Circuit:
        source, first = self.source, []
        if load is not None:
            unit = self._add_block(load.angles, normalised, len(load.angles))
            first = [Encoding([load.with_angles(unit)])]
        prepared = {g: [] if g == load else self._prepared(g) for g in _amplitudes(source)}
        symbols = [bare(s) for g in source.gates if g not in prepared for s in g.symbols]
        of_rows, shared = (
            list(dict.fromkeys(s for s in symbols if bool(s.n_inputs) == wanted))
            for wanted in (True, False)
        )
        renamed: dict[Symbolic, Parameter] = {}
        if of_rows and (prepared or _has_expression(of_rows)):
            columns = self._add_block(of_rows, lambda values: values, len(of_rows))
            renamed |= zip(of_rows, columns, strict=True)
        if _has_expression(shared):
            self._weights = Formulas(shared, 0)
            renamed |= {symbol: Weight(index) for index, symbol in enumerate(shared)}

        def plain(angle: Angle) -> Angle:
            if isinstance(angle, Symbolic) and bare(angle) in renamed:
                return renamed[bare(angle)].rescaled(angle.scale, angle.offset)
            return angle

        rest = source.map_gates(
            lambda g: prepared[g] if g in prepared else [g.with_angles(map(plain, g.angles))]
        )
        return Circuit(source.n_qubits, [*first, *rest.stages], source.measurement)

    def _measurement(self) -> Measurement:
        measurement = self.source.measurement
        if measurement.sums is None or measurement.strings is None:
            return Measurement.probabilities() if self._marginal else measurement
        matrix = sum_matrix(measurement.strings, measurement.sums)
        self._sums, self._constants = Constant(matrix[:-1]), Constant(matrix[-1])
        return Measurement(map(observable_name, measurement.strings))

    def inputs(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """The plain circuit's inputs, from the source's (..., R, n_inputs) and (..., n_weights)."""
        if not self._blocks:
            return _first(inputs, self.circuit.n_inputs)
        blocks = [function(formulas(inputs, weights)) for formulas, function in self._blocks]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks, -1)

    def weights(self, weights: Tensor) -> Tensor:
        """The plain circuit's weights, from the source's."""
        if self._weights is None:
            return _first(weights, self.circuit.n_weights)
        one_row = weights.new_empty(*weights.shape[:-1], 1, 0)
        return self._weights(one_row, weights).squeeze(-2)

    def outputs(self, values: Tensor) -> Tensor:
        """The source's outputs, from the plain circuit's."""
        if self._sums is not None:
            return values @ self._sums.like(values) + self._constants.like(values)
        if not self._marginal:
            return values
        n_qubits, rows = self.source.n_qubits, values.shape[:-1]
        by_qubit = values.reshape(math.prod(rows), *[2] * n_qubits)
        front = range(1, 1 + len(self._marginal))
        moved = by_qubit.movedim([1 + qubit for qubit in self._marginal], list(front))
        return moved.reshape(*rows, 2 ** len(front), 2 ** (n_qubits - len(front))).sum(-1)


def _first(values: Tensor, count: int) -> Tensor:
    return values if values.shape[-1] == count else values[..., :count]


def _has_expression(symbols: Sequence[Symbolic]) -> bool:
    return any(isinstance(symbol, Expression) for symbol in symbols)


def _amplitudes(circuit: Circuit) -> list[Gate]:
    return [gate for gate in circuit.gates if isinstance(gate, Amplitudes)]


def is_plain(circuit: Circuit) -> bool:
    """Whether every angle is affine, and every observable is one bare Pauli string."""
    has_expression = any(_has_expression(gate.symbols) for gate in circuit.gates)
    return not has_expression and circuit.measurement.sums is None
