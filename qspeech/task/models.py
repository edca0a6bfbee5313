"""Finding a model by name, by file or by its class, and building it with any control."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from qspeech_layers import CircuitBank, CircuitModule, apply_control, with_one_backend

from ..errors import InputError
from .config import BACKEND_OPTIONS, LAYER_OPTIONS, Config
from .hooks import MODELS
from .importing import import_named
from .source import source_digest


@dataclass(frozen=True)
class Model:
    """What builds a run's network.

    Attributes:
        source: A digest of its code. None for QSpeech's own, whose runs every release opens.
    """

    name: str
    factory: Callable[..., nn.Module]
    source: str | None

    def asks_for(self, name: str) -> bool:
        return name in inspect.signature(self.factory).parameters

    def build(self, config: Config, n_outputs: int, **offered: Any) -> nn.Module:
        """The network. The factory gets the layers' keywords, and whatever else it names."""
        self._check_suits(config)
        offered |= {"config": config, "classical": config.classical}
        make = partial(
            self._make, n_outputs, {k: v for k, v in offered.items() if self.asks_for(k)}
        )
        model = make(config)
        if self.source is not None:
            self._check_honoured(model, make, config)
        # A network need not pass its keywords on, so the control is applied to whatever is left.
        return apply_control(model, config.control) if config.control else model

    def _make(self, n_outputs: int, named: dict[str, Any], config: Config) -> nn.Module:
        quantum = with_one_backend(config.quantum_options())
        if config.classical:
            quantum["control"] = None
        parameters = inspect.signature(self.factory).parameters.values()
        takes_all = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
        named = named | {k: v for k, v in quantum.items() if takes_all or self.asks_for(k)}
        try:
            inspect.signature(self.factory).bind(n_outputs, **named)
        except TypeError as error:
            raise InputError(f"{self.name} must take (n_outputs, **quantum): {error}") from None
        if not isinstance(model := self.factory(n_outputs, **named), nn.Module):
            raise InputError(f"{self.name} must build a torch module, and gave {type(model)}")
        return model

    def _check_suits(self, config: Config) -> None:
        if self.asks_for("config"):
            wanted = inspect.signature(self.factory).parameters["config"].annotation
            is_stated = isinstance(wanted, type) and issubclass(wanted, Config)
            if is_stated and not isinstance(config, wanted):
                raise InputError(f"the model {self.name!r} is for another task")
        if unused := config.changed(self._idle(config)):
            raise InputError(f"the setting {min(unused)!r} means nothing to {self.name}")

    def _idle(self, config: Config) -> Sequence[str]:
        return config.idle_for_model() if self.asks_for("config") else config.of_our_models

    def settings_of(self, config: Config) -> dict[str, Any]:
        """The settings that mean something to this model, to be shown."""
        idle = set(self._idle(config))
        if config.classical:
            idle |= {*config.only_quantum, *BACKEND_OPTIONS}
        return config.model_dump(mode="json", exclude=idle)

    def _check_honoured(self, model: nn.Module, make: Callable[..., Any], config: Config) -> None:
        is_quantum = any(
            isinstance(module, CircuitBank | CircuitModule) for module in model.modules()
        )
        builds_its_twin = config.classical and (
            self.asks_for("classical") or self.asks_for("config")
        )
        if config.control and not (is_quantum or builds_its_twin):
            raise InputError(f"{self.name} has no quantum layer, so it has no controls either")
        for name in config.changed(LAYER_OPTIONS):
            with torch.random.fork_rng([]):
                if _layout(make(config.without([name]))) == _layout(model):
                    raise InputError(
                        f"the setting {name!r} changes nothing in {self.name}; "
                        "pass its **quantum keywords on to its quantum layers"
                    )


def _layout(model: nn.Module) -> list[Any]:
    banks = [(m.template.circuit, m.clip) for m in model.modules() if isinstance(m, CircuitBank)]
    shapes = [parameter.shape for parameter in model.parameters()]
    return [banks, shapes, [vqc.circuit for vqc in circuits_of(model).values()]]


def circuits_of(model: nn.Module) -> dict[str, CircuitModule]:
    """A model's circuit modules, by the name of the layer that holds each."""
    return {
        n.removesuffix(".bank.vqc"): m
        for n, m in model.named_modules()
        if isinstance(m, CircuitModule)
    }


def installed_model(name: str) -> Model:
    """The model that a plugin offers under this name. A run's own name is never read otherwise."""
    if name not in MODELS.names() and name.strip().lower() in MODELS.names():
        name = name.strip().lower()
    factory = MODELS.lookup(name)
    is_ours = str(getattr(factory, "__module__", "")).startswith("qspeech.")
    return Model(name, factory, None if is_ours else source_digest(factory))


def find_model(given: Any) -> Model:
    """The model that a user gave: a class or function, "file.py:Net", "module:Net" or a name."""
    if isinstance(given, Model):
        return given
    if isinstance(given, nn.Module):
        raise InputError("give the model's class, not an instance: each control builds its own")
    if isinstance(given, str):
        if ":" not in given and not given.endswith(".py"):
            return installed_model(given)
        given = import_named(given, "class", "Net")
    if not callable(given):
        raise InputError(f"model must be a class, a name or file.py:Class, got {given!r}")
    named = given.func if isinstance(given, partial) else given
    return Model(getattr(named, "__name__", type(named).__name__), given, source_digest(given))
