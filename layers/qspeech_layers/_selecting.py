"""Choosing some of a model's layers, by type, name or pattern."""

from collections.abc import Container, Iterable
from fnmatch import fnmatchcase

from torch import nn

from qspeech_core import CircuitError

from ._attention import BlockAttention
from ._bank import CircuitBank

Selector = str | type[nn.Module]
_MOST_LISTED = 40


def candidates(model: nn.Module, kinds: Container[type]) -> dict[str, nn.Module]:
    """Every layer of these types, except the parts of layers that are quantum already."""
    modules = dict(model.named_modules(remove_duplicate=False))
    owners = {n.rpartition(".")[0] for n, m in modules.items() if isinstance(m, CircuitBank)}
    owners |= {name for name, module in modules.items() if isinstance(module, BlockAttention)}
    # A subclass may behave differently, so only the exact types count.
    return {
        name: module
        for name, module in modules.items()
        if type(module) in kinds and not (name and name.rpartition(".")[0] in owners)
    }


def listed(layers: dict[str, nn.Module]) -> str:
    names = [f"{name or '(the model)'} ({type(layer).__name__})" for name, layer in layers.items()]
    return ", ".join(names[:_MOST_LISTED] + ["…"] * (len(names) > _MOST_LISTED)) or "none"


def select(
    layers: dict[str, nn.Module], include: Selector | Iterable[Selector], what: str
) -> list[str]:
    """The names that `include` matches, in the model's order. `what` says what the layers are."""
    chosen: set[str] = set()
    for selector in [include] if isinstance(include, str | type) else include:
        if isinstance(selector, str):
            found = {name for name in layers if fnmatchcase(name, selector)}
        else:
            found = {name for name, layer in layers.items() if type(layer) is selector}
        if not found:
            raise CircuitError(
                f"include={selector!r} matches no {what}; this model has: {listed(layers)}"
            )
        chosen |= found
    return [name for name in layers if name in chosen]


def leave_fused_paths(model: nn.Module) -> None:
    """In eval mode, torch's encoders read their linear layers' weights without calling them."""
    for module in model.modules():
        if any(isinstance(part, CircuitBank) for part in module.modules()):
            if isinstance(module, nn.TransformerEncoder):
                module.use_nested_tensor = False
            elif isinstance(module, nn.TransformerEncoderLayer):
                module.activation_relu_or_gelu = 0
