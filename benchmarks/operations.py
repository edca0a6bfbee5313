"""How many operations a forward and backward pass launches, which is most of its time on a GPU."""

from dataclasses import replace

from qspeech_core import lower

from .cases import GROUPS, Case
from .counting import in_torch, operations, with_triton
from .timing import print_table
from .torch_peers import fastqml


def row(case: Case) -> list[object]:
    program = lower(case.circuit, case.noise, any_gate=True)
    ours, clean = in_torch(program), replace(case, noisy=False)
    theirs = min(operations(fastqml(clean, fused), program, "cpu") for fused in (True, False))
    name = str(case).replace(f", {case.rows}", "", 1) + ", noisy" * case.noisy
    return [name, ours, f"{theirs:,}", f"{ours / theirs:.2f}", with_triton(program) or "–"]


if __name__ == "__main__":
    cases = dict.fromkeys(replace(case, rows=32) for group in GROUPS.values() for case in group)
    print_table(
        ("Qubits, depth", "Plain torch", "fastQML", "Ratio", "With Triton"), map(row, cases)
    )
