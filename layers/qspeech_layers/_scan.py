"""A cell over a whole sequence: in torch, or on the CPU as one autograd node over arrays."""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import ArrayCircuit, differentiable_gradients, is_traced

from ._array_cells import PARAMETERS, ArrayBlocks, ArrayCell, ArrayGRU, ArrayLSTM, Arrays
from ._block import Blocks
from ._cells import Cell, QGRUCell, QLSTMCell, State
from ._projection import is_hooked, is_plain_linear
from ._vqc import RowsFirstVQC, set_backend

_ARRAY_CELLS: dict[type, type[ArrayCell]] = {QGRUCell: ArrayGRU, QLSTMCell: ArrayLSTM}
_MOST_STATE_VALUES = 2**15
"""For each thread. Above this, torch's overhead is small, and its threads are worth more."""


def scan(
    cell: Cell, data: Tensor, sizes: list[int] | None, initial: State, backwards: bool
) -> tuple[Tensor, State]:
    """Run a cell over (steps, batch, features), or over packed rows with `sizes` rows a step."""
    if (circuits := _array_circuits(cell, data, initial)) is None:
        return in_torch(cell, data, sizes, initial, backwards)
    rows = data.flatten(0, -2)
    plan = cell, circuits, sizes or [data.shape[1]] * len(data), backwards
    outputs, *state = _OnArrays.apply(plan, rows, *initial, *cell.parameters())
    return outputs.unflatten(0, data.shape[:-1]), tuple(state)


def in_torch(
    cell: Cell, data: Tensor, sizes: list[int] | None, initial: State, backwards: bool
) -> tuple[Tensor, State]:
    project, advance = cell.stepper()
    shares = (share.unbind() if sizes is None else share.split(sizes) for share in project(data))
    steps = list(zip(*shares, strict=True))
    state, outputs = initial, []
    for step in reversed(steps) if backwards else steps:
        if sizes is None or len(step[0]) == len(state[0]):
            output, state = advance(step, state)
        else:
            # Sequences that have ended, or not yet begun, keep their state.
            active = len(step[0])
            output, moved = advance(step, tuple(part[:active] for part in state))
            state = tuple(
                torch.cat([new, old[active:]]) for new, old in zip(moved, state, strict=True)
            )
        outputs.append(output)
    join = torch.stack if sizes is None else torch.cat
    return join(outputs[::-1] if backwards else outputs), state


def _is_plain(blocks: nn.Module) -> bool:
    """Whether reading its weights does all that calling it would."""
    return (
        isinstance(blocks, Blocks)
        and all(map(is_plain_linear, (blocks.down, blocks.up)))
        and type(blocks.bank.vqc) is RowsFirstVQC
        and not (is_hooked(blocks.bank) or is_hooked(blocks.bank.vqc))
        and blocks.bank.template.encode in (None, torch.atan)
    )


def _array_circuits(cell: Cell, data: Tensor, initial: State) -> dict[str, ArrayCircuit] | None:
    """The circuits of each of a cell's blocks, if this call can run on arrays."""
    if is_traced() or torch._C._is_any_autocast_enabled() or torch.jit.is_tracing():
        return None
    if type(cell) not in _ARRAY_CELLS or not all(map(_is_plain, cell.children())):
        return None
    tensors = [data, *initial, *cell.parameters()]
    is_in_reach = all(tensor.is_cpu and tensor.dtype == data.dtype for tensor in tensors)
    is_small = 0 < initial[0].numel() <= _MOST_STATE_VALUES * torch.get_num_threads()
    if not (is_in_reach and is_small and data.dtype in (torch.float32, torch.float64)):
        return None
    vqcs = {name: cast(Any, blocks).bank.vqc for name, blocks in cell.named_children()}
    own = [
        f"{name}.{key}" for name in vqcs for key in PARAMETERS if cell.has_bias or "bias" not in key
    ]
    has_tied_or_other_weights = own != [name for name, _ in cell.named_parameters()]
    if has_tied_or_other_weights or len({vqc.backend for vqc in vqcs.values()}) > 1:
        return None
    found = {name: vqc.runner.executable.on_arrays(vqc.weight) for name, vqc in vqcs.items()}
    return found if all(found.values()) else None


class _Rerun(nn.Module):
    def __init__(self, cell: Cell) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, *arguments: Any) -> tuple[Tensor, ...]:
        outputs, state = in_torch(self.cell, *arguments)
        return outputs, *state


def _with_first(state: Arrays, moved: Arrays) -> Arrays:
    """Sequences that have ended, or not yet begun, keep their state."""
    if len(moved[0]) == len(state[0]):
        return moved
    return tuple(
        np.concatenate([new, old[len(new) :]]) for new, old in zip(moved, state, strict=True)
    )


class _OnArrays(torch.autograd.Function):
    @staticmethod
    @np.errstate(all="ignore")
    def forward(ctx: Any, plan: Any, rows: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        cell, circuits, sizes, backwards = plan
        ctx.save_for_backward(rows, *tensors)
        rows = rows.detach()
        blocks = {
            name: ArrayBlocks(own, circuits[name], None if name == "outputs" else rows, len(rows))
            for name, own in cell.named_children()
        }
        arrays = _ARRAY_CELLS[type(cell)](blocks)
        spans = [slice(*ends) for ends in pairwise([0, *accumulate(sizes)])]
        state = tuple(part.numpy(force=True) for part in tensors[: len(cell.state_sizes)])
        outputs, steps = np.empty_like(state[0], shape=(len(rows), state[0].shape[1])), []
        for span in reversed(spans) if backwards else spans:
            active = tuple(part[: span.stop - span.start] for part in state)
            outputs[span], moved, kept = arrays.forward(span, active)
            state = _with_first(state, moved)
            if any(ctx.needs_input_grad):
                steps.append((span, kept))
        ctx.kept = plan, arrays, steps, cell.gates.bank.vqc.backend
        return torch.from_numpy(outputs), *map(torch.tensor, state)

    @staticmethod
    @np.errstate(all="ignore")
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (cell, *_), arrays, steps, _ = ctx.kept
        saved = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, *differentiable_gradients(partial(_rerun, ctx.kept), saved, grads)
        of_outputs, *rest = (grad.numpy() for grad in grads)
        of_state = tuple(rest)
        for blocks in arrays.blocks.values():
            blocks.start_backward()
        for span, kept in reversed(steps):
            active = tuple(part[: span.stop - span.start] for part in of_state)
            of_state = _with_first(of_state, arrays.backward(span, kept, of_outputs[span], active))
        of_rows, by_name = torch.zeros(()), dict[str, Tensor]()
        for name, blocks in arrays.blocks.items():
            of_inputs, own = blocks.gradients()
            of_rows = of_rows if blocks.inputs is None else of_rows + of_inputs
            by_name |= {f"{name}.{key}": value for key, value in zip(PARAMETERS, own, strict=True)}
        of_parameters = (by_name[name] for name, _ in cell.named_parameters())
        return None, of_rows, *map(torch.from_numpy, of_state), *of_parameters


def _rerun(kept: Any, rows: Tensor, *tensors: Tensor) -> State:
    """What `_OnArrays` gave, through the torch cell."""
    (cell, _, sizes, backwards), *_, backend = kept
    state, parameters = tensors[: len(cell.state_sizes)], tensors[len(cell.state_sizes) :]
    rerun = _Rerun(cell)
    named = dict(zip(dict(rerun.named_parameters()), parameters, strict=True))
    with set_backend(cell, backend):
        return torch.func.functional_call(rerun, named, (rows, sizes, state, backwards))
