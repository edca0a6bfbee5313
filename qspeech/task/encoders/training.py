"""A recipe's dealings with its pretrained encoder."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...storage.digests import tensors_digest
from ...terminal.progress import note
from ..recipe import Recipe
from .loading import FACTS, load_encoder
from .probing import Probing, probe_errors


class Pretrained:
    """Attributes:
    facts: What the run must store to build its encoder again.
    """

    def __init__(self, recipe: Recipe, probing: Probing) -> None:
        self.config, self._encoder = recipe.config, None
        name, layers = self.config.encoder, self.config.layers
        if recipe.earlier is not None:
            self.facts = self._inherited(recipe.earlier.config, recipe.earlier.facts)
            return
        probed = {}
        if layers == "probe":
            errors = probed["probe_errors"] = probe_errors(
                name, recipe.splits, probing, recipe.device
            )
            layers = (1 + int(np.argmin(errors)),)
            shown = ", ".join(f"{error:.1%}" for error in errors)
            note(f"a linear probe chose layer {layers[0]}. Its errors from layer 1 on: {shown}")
        self._encoder, facts = load_encoder(name, layers)
        self.facts = facts | probed

    def _inherited(self, settings: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
        before = type(self.config).checked(settings)
        for name in ("encoder", "layers"):
            if getattr(before, name) != getattr(self.config, name):
                raise InputError(
                    f"the encoder comes with the weights of {self.config.init}, so {name} must "
                    f"stay {getattr(before, name)!r}"
                )
        return {name: value for name, value in facts.items() if name in FACTS}

    def start(self, run: Any) -> None:
        encoder = run.model.encoder
        if self._encoder is not None:
            encoder.load_state_dict(self._encoder.state_dict())
        self._encoder = None
        if self.config.frozen:
            run.facts["encoder_digest"] = tensors_digest(encoder.state_dict().values())
        elif self.config.gradient_checkpointing:
            encoder.gradient_checkpointing_enable({"use_reentrant": False})

    def rate_scale(self, parameter_name: str) -> float:
        of_encoder = parameter_name.startswith("encoder.")
        return self.config.encoder_learning_rate / self.config.learning_rate if of_encoder else 1.0
