"""Runs of gates that encode inputs, and runs that do not."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._errors import CircuitError
from .gates import Gate


@dataclass(frozen=True, init=False, repr=False)
class Stage:
    """A run of gates. Use `Encoding` or `Variational`."""

    gates: tuple[Gate, ...]

    def __init__(self, gates: Iterable[Gate]) -> None:
        object.__setattr__(self, "gates", tuple(gates))
        for gate in self.gates:
            if not isinstance(self, _home(gate) or Stage):
                raise CircuitError(
                    f"{gate!r} cannot stand in {type(self).__name__}: "
                    "inputs belong in Encoding and weights in Variational"
                )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.gates)})"


class Encoding(Stage):
    """Gates that are fixed, or that depend on inputs, with or without weights."""


class Variational(Stage):
    """Gates that are fixed, or that depend on weights alone."""


def _home(gate: Gate) -> type[Stage] | None:
    """The kind of stage that a gate needs. A fixed one may stand in either."""
    if not isinstance(gate, Gate):
        raise CircuitError(f"a stage holds Gates, got {type(gate).__name__} {gate!r}")
    if not (symbols := gate.symbols):
        return None
    return Encoding if any(angle.n_inputs for angle in symbols) else Variational


def staged(gates: Iterable[Gate]) -> list[Stage]:
    """Gates as stages. A fixed one encodes if an input comes next, and no weight came last."""
    runs: list[tuple[type[Stage], list[Gate]]] = []
    fixed: list[Gate] = []

    def extend(kind: type[Stage], more: list[Gate]) -> None:
        if runs and runs[-1][0] is kind:
            runs[-1][1].extend(more)
        elif more:
            runs.append((kind, more))

    for gate in gates:
        if (kind := _home(gate)) is None:
            fixed.append(gate)
            continue
        follows_weights = bool(runs) and runs[-1][0] is Variational
        extend(Variational if follows_weights else kind, fixed)
        extend(kind, [gate])
        fixed = []
    extend(Variational, fixed)
    return [kind(run) for kind, run in runs]


def restaged(kind: type[Stage], gates: list[Gate]) -> list[Stage]:
    """One stage of this kind, or several if some of the gates cannot stand in it."""
    return [kind(gates)] if all(_home(gate) in (kind, None) for gate in gates) else staged(gates)
