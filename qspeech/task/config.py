"""The settings that every task shares, and how presets, files and options combine."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..data.columns import pairs_as_text
from ..errors import InputError, check_names


def _keyword(value: Any) -> Any:
    word = value.strip().lower() if isinstance(value, str) else value
    return None if word in ("none", "null") else word


Keyword = BeforeValidator(_keyword)
"""For a field whose words may come in any letter case, and where "none" is None."""
Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _numbers(value: Any) -> Any:
    return re.findall(r"\d+", str(value)) if re.fullmatch(r"[\d, ]+", str(value)) else value


Numbers = BeforeValidator(_numbers)
"""For a list of whole numbers, which may also be written 3 or 3,4."""
Pairs = BeforeValidator(pairs_as_text)
"""For "a=b,c=d", which may also be given as a mapping."""
Place = Annotated[str | None, AfterValidator(lambda path: path and str(Path(path).absolute()))]
"""A file or folder that the run reads again later, from any working folder."""
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
LAYER_OPTIONS = ("n_qubits", "depth", "n_circuits", "template", "projection", "clip")
CONDITIONS = ("backend", "noise", "shots", "qpu", "layout", "pack", "mitigate", "surrogate", "fit")
"""The options of `get_backend` under which a model can also be evaluated."""
BACKEND_OPTIONS = (*CONDITIONS, "gradients", "backend_digest")
READING = ("columns", "pattern")
"""How a corpus is read. What they lead to is compared through its fingerprint."""
Control = Literal["identity", "linear", "unentangled", "classical"]


class Config(BaseModel):
    """Everything that decides a run's weights, apart from the corpus."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"default": {}}
    only_quantum: ClassVar[tuple[str, ...]] = LAYER_OPTIONS
    """The settings that mean nothing to the classical twin."""
    of_our_models: ClassVar[tuple[str, ...]] = ()
    """The settings that mean nothing to a model that does not ask for the config."""
    of_model: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each of our models that uses only some of those, the ones that it uses."""

    model: str
    n_qubits: Count = 4
    depth: Count = 1
    n_circuits: Count = 1
    template: str = "low_qubit"
    projection: Annotated[Literal["linear", "interpolate", "none"], Lower] = "linear"
    clip: Annotated[Positive | None, Keyword] = 3.0
    control: Annotated[Control | None, Keyword] = None

    backend: str = "native"
    noise: Annotated[str | None, Keyword] = None
    shots: Annotated[Count | None, Keyword] = None
    qpu: str | None = None
    layout: Annotated[tuple[int, ...] | None, Numbers, Keyword] = None
    pack: bool = False
    mitigate: Annotated[str | None, Keyword] = None
    surrogate: bool = False
    fit: str | None = None
    gradients: Annotated[Literal["shift", "twin", "spsa"] | None, Keyword] = None
    backend_digest: str | None = None
    """Of a simulated device's calibration and a backend's own options, which are not stored."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    epochs: Count = 10
    batch_size: Count = 64
    accumulate: Count = 1
    learning_rate: Positive = 1e-3
    betas: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]] = (
        0.9,
        0.999,
    )
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    schedule: Annotated[Literal["one_cycle", "exponential"], Lower] = "one_cycle"
    warm_up: Annotated[float, Field(ge=0, lt=1)] = 0.1
    decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_gradient_norm: Annotated[Positive | None, Keyword] = None
    keep: Annotated[Literal["best", "last"], Lower] = "last"
    init: str | None = None

    columns: Annotated[str | None, Pairs] = None
    pattern: str | None = None
    speakers_apart: bool = True
    fold: str | None = None

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        check_names("setting", values, list(cls.model_fields))
        try:
            config = cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = (
                f"setting {first['loc'][0]!r} cannot be {first['input']!r}: "
                if first["loc"]
                else ""
            )
            raise InputError(name + first["msg"].removeprefix("Value error, ")) from None
        # A twin has no qubits, so it must not record any.
        return config.without(cls.only_quantum + BACKEND_OPTIONS) if config.classical else config

    def without(self, names: Iterable[str]) -> Self:
        """A copy in which these settings have their defaults."""
        fields = type(self).model_fields
        return self.model_copy(update={name: fields[name].default for name in names})

    def changed(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these settings that differ from their defaults."""
        fields = type(self).model_fields
        return {n: getattr(self, n) for n in names if getattr(self, n) != fields[n].default}

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        """A preset's values. `chosen` holds the user's own, which will override them."""
        check_names("preset", [name], list(cls.presets))
        return cls.presets[name]

    def idle_for_model(self) -> list[str]:
        """The settings that belong only to others of our models."""
        own = self.of_model.get(self.model, self.of_our_models)
        return [name for name in self.of_our_models if name not in own]

    def overruled(self) -> dict[str, str]:
        """The settings that another one leaves without effect, each with that other's name.

        Presets and stored runs may hold them. A user may not choose them.
        """
        return {"decay" if self.schedule == "one_cycle" else "warm_up": "schedule"}

    def baselines(self) -> dict[str, dict[str, Any]]:
        """Rows for a comparison besides the controls, each as the settings that it changes."""
        return {}

    def quantum_options(self) -> Any:
        """The keywords of this config's quantum layers."""
        return self.model_dump(include={*LAYER_OPTIONS, "control"})

    @property
    def classical(self) -> bool:
        return self.control == "classical"
