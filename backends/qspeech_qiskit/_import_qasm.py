"""The importer of OpenQASM 2 and 3, which Qiskit parses."""

import math
import operator
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import openqasm3
from openqasm3 import ast
from qiskit import qasm2
from qiskit.circuit import Parameter
from qiskit.exceptions import QiskitError
from qiskit_qasm3_import import ConversionError, convert

from qspeech_core import CircuitError, Imported, assign_roles

from ._import_circuit import imported

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e}
_FUNCTIONS = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log")


def import_qasm(
    source: str | PathLike[str],
    inputs: Iterable[Any] | None = None,
    weights: Iterable[Any] | None = None,
    observables: Any = None,
) -> Imported:
    """OpenQASM's text, or a file of it. The options are those of a Qiskit circuit.

    Without `inputs` and `weights`, each declared `input` is an input, in the program's order.
    """
    is_text = isinstance(source, str) and (";" in source or "\n" in source)
    try:
        text = str(source) if is_text else Path(source).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise CircuitError(f"cannot read {source} as a file of OpenQASM: {error}") from None
    is_version_2 = re.search(r"^\s*OPENQASM\s+2", text, re.MULTILINE)
    try:
        circuit, names = (_version_2(text), []) if is_version_2 else _version_3(text)
    except (QiskitError, ConversionError, openqasm3.parser.QASM3ParsingError) as error:
        raise CircuitError(f"this OpenQASM cannot be imported: {_cause(error)}") from None
    if inputs is None and weights is None:
        inputs = names
    return imported(circuit, assign_roles(names, inputs, weights), observables)


def _cause(error: Exception) -> str:
    """The parser's own message is only "parse failed". Its cause holds the place."""
    for reason in getattr(error.__cause__, "args", ()):
        if token := getattr(reason, "offendingToken", None):
            return f"a syntax error in line {token.line}, at {token.text!r}"
    return str(error)


def _version_2(text: str) -> Any:
    # Qiskit's gates beyond the paper's qelib1.inc, unless the program defines its own.
    defined = re.findall(r"\b(?:gate|opaque)\s+(\w+)", text)
    extras = [each for each in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if each.name not in defined]
    return qasm2.loads(text, include_path=(), custom_instructions=extras)


def _version_3(text: str) -> tuple[Any, list[str]]:
    """Qiskit's reader takes no function in an angle, so each such angle is bound afterwards."""
    program = openqasm3.parse(text)
    declared = [s for s in program.statements if isinstance(s, ast.IODeclaration)]
    symbols = {
        s.identifier.name: Parameter(s.identifier.name)
        for s in declared
        if s.io_identifier is ast.IOKeyword.input
    }
    values: dict[str, Any] = dict(symbols)
    stand_ins = []
    for gate in (s for s in program.statements if isinstance(s, ast.QuantumGate)):
        for place, argument in enumerate(gate.arguments):
            if re.search(r"\w\(|\*\*", openqasm3.dumps(argument)):
                gate.arguments[place] = name = ast.Identifier(f"angle {len(values)}")
                values[name.name] = _value(argument, symbols)
                stand_ins.append(ast.IODeclaration(ast.IOKeyword.input, ast.FloatType(), name))
    program.statements[:0] = stand_ins
    circuit = convert(program)
    return circuit.assign_parameters({p: values[p.name] for p in circuit.parameters}), list(symbols)


def _value(node: Any, symbols: dict[str, Any]) -> Any:
    match node:
        case ast.IntegerLiteral(value=value) | ast.FloatLiteral(value=value):
            return float(value)
        case ast.Identifier(name=name) if name in symbols or name in _CONSTANTS:
            return (_CONSTANTS | symbols)[name]
        case ast.UnaryExpression(op=sign, expression=inner) if sign.name == "-":
            return -_value(inner, symbols)
        case ast.BinaryExpression(op=sign, lhs=left, rhs=right) if sign.name in (*_OPERATORS, "**"):
            function = _OPERATORS.get(sign.name, operator.pow)
            return function(_value(left, symbols), _value(right, symbols))
        case ast.FunctionCall(name=ast.Identifier(name="sqrt"), arguments=[inner]):
            return _value(inner, symbols) ** 0.5
        case ast.FunctionCall(name=ast.Identifier(name=name), arguments=[inner]) if (
            name in _FUNCTIONS
        ):
            # NumPy calls the method of that name on Qiskit's expressions.
            return getattr(np, name)(_value(inner, symbols))
    raise CircuitError(f"the angle {openqasm3.dumps(node)} cannot be imported")
