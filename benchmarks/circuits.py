"""Forward plus backward, to inputs and weights, through `VQC` and through each peer."""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import jax
import torch
from matplotlib.figure import Figure

from qspeech_core import get_backend
from qspeech_layers import VQC

from .cases import GROUPS, Case
from .peers import contenders, tensorcircuit_jax
from .timing import medians, milliseconds, once, print_table
from .torch_peers import Function

OURS, RAW_JAX = "QSpeech", "TensorCircuit-NG, raw JAX"
PEERS = ("PennyLane", "lightning.qubit", "TensorCircuit-NG, torch", "fastQML", "TorQ")
Timings = dict[str, tuple[float, float]]
"""Each contender's usual call and first call, in seconds."""


class Trial:
    """One case's tensors. Every call gets other weights, so no work on them can be kept."""

    def __init__(self, case: Case) -> None:
        self.case, circuit = case, case.circuit
        self.x = torch.randn(case.rows, case.n_qubits, requires_grad=True)
        self.weights = [torch.nn.Parameter(torch.randn(circuit.n_weights)) for _ in range(7)]
        self.layer = VQC(circuit, backend=get_backend(noise=case.noise))
        self.slope = torch.randn(case.rows, circuit.n_outputs)

    def ours(self, x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        self.layer._parameters["weight"] = w
        return self.layer(x)

    def step(self, function: Function, outputs: int | None = None) -> Callable[[], object]:
        weights, slope = cycle(self.weights), self.slope[:, :outputs]
        return lambda: torch.autograd.grad(function(self.x, w := next(weights)), (self.x, w), slope)

    def jax_step(self) -> Callable[[], object]:
        function = tensorcircuit_jax(self.case)
        x, slope, *weights = (
            jax.numpy.array(t.detach().numpy()) for t in (self.x, self.slope, *self.weights)
        )
        both = jax.jit(jax.value_and_grad(lambda x, w: (function(x, w) * slope).sum(), (0, 1)))
        turns = cycle(weights)
        return lambda: jax.block_until_ready(both(x, next(turns)))

    def check(self, function: Function) -> None:
        arguments = self.x, self.weights[0]
        values = [f(*arguments) for f in (self.ours, function)]
        slopes = [torch.autograd.grad(y, arguments, self.slope / len(y) ** 0.5) for y in values]
        torch.testing.assert_close(
            (values[0], slopes[0]), (values[1], slopes[1]), atol=2e-4, rtol=1e-3
        )


def measure(case: Case) -> Timings:
    def timed(step: Callable[[], object]) -> tuple[float, float]:
        first = once(step)
        return medians(step, seconds=0.4)[0], first

    trial = Trial(case)
    found = {OURS: timed(trial.step(trial.ours)), RAW_JAX: timed(trial.jax_step())}
    for name, ways in contenders(case).items():
        functions = [way() for way in ways]
        same = name != "TorQ"
        found[name] = min(timed(trial.step(f, None if same else case.n_qubits)) for f in functions)
        for function in functions * same:
            trial.check(function)
    return found


def lead(timings: Timings) -> float:
    return min(timings[peer][0] for peer in PEERS if peer in timings) / timings[OURS][0]


def plot(results: dict[Case, Timings], path: Path) -> None:
    axes = Figure((9, 4.6), layout="constrained").subplots()
    for name, marker in zip((OURS, *PEERS, RAW_JAX), "o^vsDPx", strict=True):
        points = [
            (place, t[name][0] * 1e3) for place, t in enumerate(results.values()) if name in t
        ]
        axes.plot(
            *zip(*points, strict=True), marker, label=name, markersize=9 if name == OURS else 5
        )
    labels = [str(case) + ", noisy" * case.noisy for case in results]
    axes.set_xticks(range(len(results)), labels, rotation=45, ha="right", fontsize="small")
    axes.set(yscale="log", ylabel="Forward plus backward (ms)", xlabel="Qubits, depth, rows")
    axes.grid(alpha=0.25)
    axes.figure.legend(loc="outside upper center", ncols=4, fontsize="small")
    axes.figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="*", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    names, results = (OURS, *PEERS, RAW_JAX), {}

    def row(case: Case) -> list[str]:
        timings = results[case] = measure(case)
        cells = [milliseconds(timings[name][0] if name in timings else None) for name in names]
        return [
            str(case),
            *cells,
            f"{lead(timings):.1f}x",
            f"{timings[RAW_JAX][0] / timings[OURS][0]:.1f}x",
        ]

    for group in arguments.groups:
        print_table((f"{group} (ms)", *names, "Lead", "Over raw JAX"), map(row, GROUPS[group]))
        mean = statistics.geometric_mean(lead(results[case]) for case in GROUPS[group])
        print(f"\nGeometric mean of the leads: {mean:.1f}x")
    firsts = {name: [t[name][1] for t in results.values() if name in t] for name in names}
    spreads = (
        [n, milliseconds(statistics.median(t)), milliseconds(max(t))]
        for n, t in firsts.items()
        if t
    )
    print_table(("First call (ms)", "Median", "Longest"), spreads)
    for depth in (1, 4):
        trials = [Trial(replace(Case(4, depth, 4096), noisy=noisy)) for noisy in (False, True)]
        clean, noisy = medians(*(trial.step(trial.ours) for trial in trials))
        print(f"\nNoise at {trials[0].case}: {noisy / clean:.2f}x a clean run")
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
