"""Hunting for cliffs: random cases, ranked by our lead over the fastest peer."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np
import torch
from torch import Tensor

from qspeech_core import Amplitudes, PlainCircuit, Program, get_backend, lower, run
from qspeech_native._executable import ExactExecutable

from . import general_peers
from .cases import Case
from .draws import Draw, draw
from .timing import medians, milliseconds, once, print_table
from .torch_peers import Function, fastqml

_SECONDS = 0.2


class Hunt:
    def __init__(self, case: Draw) -> None:
        self.case, circuit = case, case.circuit
        first = circuit.gates[0]
        self.plain = PlainCircuit(
            circuit, None if case.noise or not isinstance(first, Amplitudes) else first
        )
        self.program: Program = lower(self.plain.circuit, case.noise, any_gate=True)
        self.x = torch.randn(case.rows, circuit.n_inputs, requires_grad=True)
        self.w = torch.randn(circuit.n_weights, requires_grad=True)
        self.slope = torch.randn(case.rows, circuit.n_outputs)

    def step(self, function: Function) -> Callable[[], object]:
        leaves = self.x, self.w
        return lambda: torch.autograd.grad(function(*leaves), leaves, self.slope, allow_unused=True)

    def staged(self, function: Function) -> Function:
        """With our own torch code for products of inputs and for amplitudes."""
        return lambda x, w: function(self.plain.inputs(x, w), self.plain.weights(w))

    def ours(self) -> Function:
        backend = get_backend(noise=self.case.noise, shots=self.case.shots)
        return partial(run, self.case.circuit, backend=backend)

    def peers(self) -> Iterator[tuple[str, Function]]:
        case, n_qubits = self.case, self.program.n_qubits
        if case.noise and case.name == "amplitude":
            yield "TensorCircuit-NG", self.staged(general_peers.tensorcircuit(self.program))
        else:
            stage = general_peers.first_stage(self.plain)
            yield "TensorCircuit-NG", general_peers.tensorcircuit(self.program, stage)
        # With noise, PennyLane is 20 times slower than that, and takes minutes above 4 qubits.
        if not case.noise or n_qubits <= 4:
            yield "PennyLane", self.staged(general_peers.pennylane(self.program))
        if case.name in ("low_qubit", "reuploading") and n_qubits > 2 and not case.noise:
            same = Case(n_qubits, case.depth, case.rows, reuploading=case.name == "reuploading")
            yield from (("fastQML", fastqml(same, fused)) for fused in (True, False))

    def fastest_peer(self) -> tuple[float, str]:
        """With shots, a peer pays for NumPy's multinomial alone, and not for its probabilities."""
        case, times = self.case, []
        exact = run(case.circuit, self.x, self.w, get_backend(noise=case.noise))
        for name, function in self.peers():
            torch.testing.assert_close(function(self.x, self.w), exact, atol=1e-3, rtol=0)
            step = self.step(function)
            first, usual = once(step), once(step)
            times.append(
                (medians(step, seconds=_SECONDS)[0] if usual < 0.2 else min(first, usual), name)
            )
        jax.clear_caches()
        seconds, name = min(times)
        if case.shots:
            rng = np.random.default_rng(0)
            chances = rng.dirichlet(np.ones(2**self.program.n_qubits), case.rows)
            seconds += medians(partial(rng.multinomial, case.shots, chances), seconds=_SECONDS)[0]
        return seconds, name

    def regret(self) -> float:
        """The time of the way that the cost model picks, over that of the best way."""
        estimates = ExactExecutable(self.program).times(1, self.case.rows)
        ways = sorted(estimates, key=estimates.__getitem__)
        near = [way for way in ways if estimates[way] < 10 * estimates[ways[0]]]

        def outputs(way: tuple, x: Tensor, w: Tensor) -> Tensor:
            method, executor = way
            return method.finish(executor(x, w))

        steps = (self.step(self.staged(partial(outputs, way))) for way in near)
        times = medians(*steps, seconds=_SECONDS / 2)
        return times[0] / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=100)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    results = []

    def row(number: int) -> list[str]:
        hunt = Hunt(draw(arguments.seed, number))
        (ours,) = medians(hunt.step(hunt.ours()), seconds=_SECONDS)
        regret, (theirs, peer) = hunt.regret(), hunt.fastest_peer()
        cells = [str(hunt.case), *map(milliseconds, (ours, theirs)), peer, f"{theirs / ours:.1f}x"]
        results.append((theirs / ours, regret, [*cells, f"{regret:.2f}x"]))
        return results[-1][2]

    headings = (
        "Circuit, qubits, depth, rows",
        "ms",
        "Peer, ms",
        "Peer",
        "Lead",
        "Of the best method",
    )
    print_table(headings, map(row, range(arguments.cases)))
    print_table(headings, (cells for *_, cells in sorted(results)[:10]))
    leads, regrets, _ = zip(*results, strict=True)
    mean, below = statistics.geometric_mean(leads), sum(lead < 5 for lead in leads)
    print(f"\nLeads: least {min(leads):.1f}x, geometric mean {mean:.1f}x, {below} below 5x.")
    over = sum(regret > 1.5 for regret in regrets)
    print(f"The chosen method takes at most {max(regrets):.2f}x the best one's; {over} over 1.5x.")


if __name__ == "__main__":
    main()
