"""The settings that every task shares, and how presets, files and options combine."""

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import InputError
from ..storage.text import read_mapping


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
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
LAYER_OPTIONS = ("n_qubits", "depth", "n_circuits", "template", "projection", "clip")
Control = Literal["identity", "linear", "unentangled", "classical"]


def check_names(kind: str, given: Iterable[Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name).lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
            raise InputError(f"unknown {kind} {name!r}; {hint}")


class Config(BaseModel):
    """Everything that decides a run's weights, apart from the corpus."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    presets: ClassVar[dict[str, dict[str, Any]]]
    only_quantum: ClassVar[tuple[str, ...]] = LAYER_OPTIONS
    """The settings that mean nothing to the classical twin."""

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

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        check_names("setting", values, list(cls.model_fields))
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = (
                f"setting {first['loc'][0]!r} cannot be {first['input']!r}: "
                if first["loc"]
                else ""
            )
            raise InputError(name + first["msg"].removeprefix("Value error, ")) from None

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        """A preset's values. `chosen` holds the user's own, which will override them."""
        check_names("preset", [name], list(cls.presets))
        return cls.presets[name]

    @classmethod
    def combine(cls, preset: str | None, file: str | Path | None, options: dict[str, Any]) -> Self:
        """The preset, overridden by the file, overridden by the options."""
        chosen = cls.chosen(file, options)
        in_file = chosen.pop("preset", "default")
        return cls.checked(cls.preset(str(preset or in_file).lower(), chosen) | chosen)

    @staticmethod
    def chosen(file: str | Path | None, options: dict[str, Any]) -> dict[str, Any]:
        values = ({} if file is None else read_mapping(Path(file))) | options
        return {key: str(v) if isinstance(v, Path) else v for key, v in values.items()}

    def quantum_options(self) -> Any:
        """The keywords of this config's quantum layers."""
        return self.model_dump(include={*LAYER_OPTIONS, "control"})

    @property
    def classical(self) -> bool:
        return self.control == "classical"
