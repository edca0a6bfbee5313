"""Finding the importer for a source."""

import inspect
from os import PathLike
from typing import Any

from .._errors import CircuitError
from .._ir.circuit import Circuit
from .._plugins.hooks import IMPORTERS
from .checking import check_against_source
from .imported import Imported


def importer_name(source: object) -> str | None:
    """The library whose importer takes this object, if a plugin offers one."""
    if isinstance(source, str | PathLike):
        return "openqasm"
    libraries = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    offered = IMPORTERS.names()
    return next((library for library in libraries if library in offered), None)


def import_source(source: object, check: bool = True, **options: Any) -> Imported:
    """`import_circuit`, with all that the importer found."""
    if (name := importer_name(source)) is None:
        raise CircuitError(
            f"no importer takes a {type(source).__name__}; there are importers for "
            f"{', '.join(IMPORTERS.names())}"
        )
    importer = IMPORTERS.lookup(name)
    known = list(inspect.signature(importer).parameters)[1:]
    if unknown := options.keys() - known:
        raise CircuitError(
            f"a source from {name} takes no option {min(unknown)}=; "
            f"its options are {', '.join([*known, 'check'])}"
        )
    imported: Imported = importer(source, **options)
    if check:
        check_against_source(imported)
    return imported


def import_circuit(source: object, *, check: bool = True, **options: Any) -> Circuit:
    """A PennyLane QNode, a Qiskit or Cirq circuit, or OpenQASM 2 or 3, as a `Circuit`.

    Anything that we cannot run is refused with its name.

    >>> print(import_circuit('OPENQASM 3; input float x; qubit q; U(sin(x), 0, 0) q;'))
    q0: ─U(sin(x0),0,0)─┤ Z

    Args:
        source: The circuit. OpenQASM is its text or its file's path.
        check: Whether to compare the result with the source at random points.
        **options: For a QNode, `n_inputs` and `weight_shapes`. For the others, `inputs` and
            `weights`, which list parameters or their names, and `observables`.
    """
    imported = import_source(source, check, **options)
    if imported.layer is not None and imported.layer.bins is not None:
        raise CircuitError(
            "this network adds up its outcomes afterwards; give its model to `adopt`"
        )
    return imported.circuit
