"""Pulling a program's observables back to its start, one qubit at a time."""

import numpy as np

from qspeech_core import Parameter

from .encoding import Encoded
from .plan import UnsuitableError, refuse_states
from .propagation import Propagation
from .steps import Rotation, Step, transfer
from .targets import observable_terms

_MAX_OUTCOME_QUBITS = 10


def _stages(encoded: Encoded) -> list[tuple[int, list[Step]]]:
    """Each qubit, with the steps that must still be undone before it is back at its start.

    A step waits until some qubit needs it, and a finished qubit's terms merge at once. So the
    terms of a shallow circuit stay few, however wide it is.
    """
    first_link: dict[int, int] = {}
    for place, step in enumerate(encoded.rest):
        if len(step.qubits) > 1:
            for qubit in step.qubits:
                first_link.setdefault(qubit, place)
    qubits = range(encoded.program.n_qubits)
    order = sorted(qubits, key=lambda qubit: -first_link.get(qubit, len(encoded.rest)))
    stage = {qubit: rank for rank, qubit in enumerate(order)}
    steps: list[list[Step]] = [[] for _ in order]
    for step in encoded.rest:
        earliest = min(stage[qubit] for qubit in step.qubits)
        stage |= dict.fromkeys(step.qubits, earliest)
        steps[earliest].append(step)
    return [(qubit, own[::-1]) for qubit, own in zip(order, steps, strict=True)]


def pull_back(
    encoded: Encoded, cap: float, inputs_on_tape: bool
) -> tuple[Propagation, list[Parameter]]:
    """The terms at the start, and the angles of the tape's factors.

    Args:
        encoded: The program.
        cap: The most work to spend.
        inputs_on_tape: Whether a qubit's start becomes factors on the tape. Otherwise its code
            becomes 0, 1 or 2, for a product with 1, cos θ or sin θ.
    """
    program = encoded.program
    refuse_states(program)
    if program.strings is None and len(program.measured) > _MAX_OUTCOME_QUBITS:
        raise UnsuitableError(f"{2 ** len(program.measured):,} probabilities are too many outputs")
    terms, angles = Propagation(program.n_qubits, observable_terms(program)), list[Parameter]()
    remaining = len(encoded.rest)
    for qubit, steps in _stages(encoded):
        for step in steps:
            before, remaining = terms.work, remaining - 1
            terms.pull_back(step.qubits, transfer(step), cosine=1 + 2 * len(angles))
            if isinstance(step, Rotation):
                angles.append(step.angle)
            # Few steps to come will be much cheaper than this one, so there is no need to try them.
            if terms.work + (terms.work - before) * remaining / 4 > cap:
                raise UnsuitableError(
                    f"its terms keep multiplying ({len(terms):,} when planning stopped)"
                )
        parts = encoded.states[qubit][None]
        if inputs_on_tape:
            parts = np.zeros((3, 4, 4))
            parts[:, :, 0] = encoded.states[qubit, :, :3].T
        terms.pull_back([qubit], parts, cosine=1 + 2 * len(angles))
        if inputs_on_tape and qubit in encoded.angles:
            angles.append(encoded.angles[qubit])
    return terms, angles
