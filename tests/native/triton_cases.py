"""The Triton kernels without a GPU. Each function runs in a process of its own, for its setting."""

import warnings
from pkgutil import resolve_name
from unittest.mock import patch

import pytest
import torch
from torch.testing import assert_close

from qspeech_core import Circuit, Gate, Input, Measurement, Noise, Weight, get_template, lower
from qspeech_native._cuda import forms
from qspeech_native._executable import ExactExecutable
from tests.circuits import NOISES, random_arguments, random_circuit, value_and_gradients

AMPLITUDES = get_template("amplitude", 3).circuit
ACROSS_WARPS = [Gate("rxx", [q, q + 1], Input(q % 2)) for q in range(5)]
ACROSS_WARPS += [Gate("ryy", [0, 5], Weight(0))]
PROGRAMS = [
    lower(random_circuit(0, product_encoding=True)),
    lower(random_circuit(2, product_encoding=True, n_gates=9), NOISES[5]),
    lower(random_circuit(1), NOISES[4]),
    lower(random_circuit(5).measuring(Measurement.probabilities([1]))),
    lower(AMPLITUDES.measuring(Measurement.state())),
    lower(get_template("transfer", 10).circuit.measuring(Measurement(["X9 Y0", "Z4"]))),
    lower(Circuit.from_gates(1, [Gate("h", [0])], Measurement(["X0"])), Noise()),
    lower(Circuit.from_gates(6, ACROSS_WARPS, Measurement.probabilities([0, 5]))),
]


def fused_ways():
    return [(program, *way) for program in PROGRAMS for way in ExactExecutable(program).fused]


def interpret():
    ways = fused_ways()
    assert {fused.form.module for *_, fused in ways} == {"heisenberg", "statevector"}
    for place, (program, method, fused) in enumerate(ways):
        rows = 70 if place < 2 else 2
        x, w = random_arguments(program.circuit, rows, groups=(2,))
        x.data[0, 0] = 0
        # Columns first, as the layers give them.
        x = x.detach().mT.contiguous().mT.requires_grad_()
        expected = value_and_gradients(method.kernel, x, w)
        assert_close(value_and_gradients(fused, x, w), expected)
        single = value_and_gradients(lambda x, w, f=fused: f(x.float(), w.float()).double(), x, w)
        assert_close(single, expected, atol=1e-4, rtol=0)
        if x.numel():
            x.data[1, 1, -1] = torch.nan
            assert fused(x, w).isnan().any(-1).nonzero().tolist() == [[1, 1]]
    _, method, fused = ways[0]
    x, w = random_arguments(PROGRAMS[0].circuit)
    assert torch.autograd.gradgradcheck(fused, (x, w), fast_mode=True)
    assert fused(x[:0], w).shape == (0, 3)
    first_use(x, w)


def first_use(x, w):
    with warnings.catch_warnings(action="error"):
        assert ExactExecutable(PROGRAMS[0]).on_gpu(w.float())

    def wrong(kernel, grid, arguments, launch=forms.launch, **constants):
        if not (kernel.endswith("table") and constants["BACKWARD"]):
            launch(kernel, grid, arguments, **constants)

    for fault, cause in ((wrong, "not close"), (RuntimeError("no compiler"), "no compiler")):
        executable = ExactExecutable(PROGRAMS[0])
        with patch.object(forms, "launch", side_effect=fault), pytest.warns(match=cause):
            assert executable.on_gpu(w) is None


def build():
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import mangle_type

    built = []

    def compile_only(kernel, grid, arguments, **constants):
        function = resolve_name(f"{forms.__package__}.{kernel}")
        # As in a real launch, an argument that equals 1 becomes a constant.
        named = dict(zip(function.arg_names, arguments, strict=False))
        constants |= {name: 1 for name, value in named.items() if type(value) is int and value == 1}
        kinds = {
            n: "constexpr" if n in constants else mangle_type(named[n]) for n in function.arg_names
        }
        source = ASTSource(function, kinds, constants)
        for architecture in (80, 90):
            built.append(triton.compile(source, target=GPUTarget("cuda", architecture, 32)))

    # Both kernels and both precisions, and each kind of output of a state.
    chosen = [(1, "heisenberg", torch.float64), (3, "statevector", torch.float64)]
    chosen += [(4, "statevector", torch.float32), (5, "statevector", torch.float32)]
    with patch.object(forms, "launch", compile_only):
        for place, module, dtype in [*chosen, (5, "heisenberg", torch.float32)]:
            (fused,) = (
                f for _, f in ExactExecutable(PROGRAMS[place]).fused if f.form.module == module
            )
            x, w = random_arguments(PROGRAMS[place].circuit, rows=1)
            value_and_gradients(fused, x.to(dtype), w.to(dtype))
    assert len(built) == 40 and all(kernel.asm["cubin"] for kernel in built)
