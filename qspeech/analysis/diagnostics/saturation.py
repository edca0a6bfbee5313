"""How many of a layer's features the clip cuts off. Those pass no gradient back."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from qspeech_core import Template
from qspeech_layers import CircuitBank


@dataclass(frozen=True)
class _Watched(Template):
    counts: Counter[str] = field(default_factory=Counter)

    def __call__(self, features: Tensor, clip: float | None = 3.0) -> Tensor:
        self.counts["clipped"] += int((features.abs() >= (clip or torch.inf)).sum())
        self.counts["all"] += features.numel()
        return super().__call__(features, clip)


def saturation(model: nn.Module, work: Callable[[], object]) -> dict[str, float]:
    """For each layer that clips, the share of features at the bound while `work` runs the model."""
    watched = {}
    with ExitStack() as restore, torch.no_grad():
        for name, bank in model.named_modules():
            if isinstance(bank, CircuitBank) and bank.template.clipped and bank.clip is not None:
                restore.callback(setattr, bank, "template", bank.template)
                watched[name.removesuffix(".bank")] = bank.template = _Watched(
                    **vars(bank.template)
                )
        if watched:
            work()
    return {
        name: template.counts["clipped"] / max(1, template.counts["all"])
        for name, template in watched.items()
    }
