"""A trained speech-commands model."""

from ..classify.run import ClassifyRun
from .config import CommandsConfig


class CommandsRun(ClassifyRun):
    """`predict` gives each file's word, with its probability as the score. Silence has neither."""

    config_type = CommandsConfig
