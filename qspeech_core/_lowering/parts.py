"""A program as the parts that never meet, each of which can be simulated alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._ir.angles import Angle, Input, Parameter, Weight
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.measurement import Measurement, observable_name
from .._ir.operations import Operation
from .program import Program


@dataclass(frozen=True)
class Part:
    """A program, and which of the whole's inputs, weights and outputs are its own."""

    program: Program
    inputs: list[int]
    weights: list[int]
    outputs: list[int]


def parts_of(program: Program) -> Iterator[Part]:
    """The parts of a program that measures Pauli strings."""
    from scipy.cluster.hierarchy import DisjointSet

    strings, joined = program.strings or [], DisjointSet(range(program.n_qubits))
    acted_on = (operation.qubits for operation in program.operations)
    for first, *others in (*acted_on, *(dict(string) for string in strings)):
        for qubit in others:
            joined.merge(first, qubit)
    for qubits in sorted(map(sorted, joined.subsets())):
        if outputs := [place for place, string in enumerate(strings) if string[0][0] in qubits]:
            yield _part(program, qubits, outputs)


def _part(whole: Program, qubits: list[int], outputs: list[int]) -> Part:
    number = {qubit: place for place, qubit in enumerate(qubits)}
    taken: dict[type, dict[int, int]] = {Input: {}, Weight: {}}

    def own(angle: Angle) -> Angle:
        if not isinstance(angle, Parameter):
            return angle
        indices = taken[type(angle)]
        return type(angle)(indices.setdefault(angle.index, len(indices)), angle.scale, angle.offset)

    def renamed(operation: Operation, on: tuple[int, ...]) -> Operation:
        if isinstance(operation, Gate):
            return operation.on(on).with_angles(map(own, operation.angles))
        return replace(operation, qubits=on)

    operations = tuple(
        renamed(operation, tuple(number[qubit] for qubit in operation.qubits))
        for operation in whole.operations
        if operation.qubits[0] in number
    )
    physical = tuple(whole.physical[qubit] for qubit in qubits)
    routed = tuple(renamed(g, g.qubits) for g in whole.routed if g.qubits[0] in physical)
    every_string = whole.strings or []
    strings = [tuple((number[q], letter) for q, letter in every_string[o]) for o in outputs]
    inputs, weights = list(taken[Input]), list(taken[Weight])
    measurement = Measurement(map(observable_name, strings))
    circuit = Circuit(len(qubits), [], measurement, n_inputs=len(inputs), n_weights=len(weights))
    measured = {qubit: qubit for qubit in measurement.read_qubits(len(qubits))}
    readout = tuple(whole.readout[qubit] for qubit in qubits)
    program = Program(circuit, operations, physical, measured, readout, (), routed)  # type: ignore[arg-type]
    return Part(program, inputs, weights, outputs)
