"""The three recipes by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from .recipe import Recipe
    from .run import Run

TASKS = ("commands", "spoof", "tts")


def _check(task: str) -> str:
    if task not in TASKS:
        raise InputError(f"unknown task {task!r}; choose from {', '.join(TASKS)}")
    return task


def run_type(task: str) -> "type[Run]":
    return getattr(import_module(f"qspeech.{_check(task)}.run"), f"{task.title()}Run")


def recipe_type(task: str) -> "type[Recipe]":
    return getattr(import_module(f"qspeech.{_check(task)}.recipe"), f"{task.title()}Recipe")
