"""The tasks whose commands and options the command line offers."""

from collections.abc import Callable
from importlib.metadata import entry_points

from ..task.hooks import TASKS, Options, Task


def offered_tasks(words: list[str]) -> dict[str, Task]:
    """Loading every plugin imports torch, which takes seconds, so it is done only if needed."""
    entries = entry_points(group="qspeech")
    ours = [entry for entry in entries if entry.dist and entry.dist.name == "qspeech"]
    has_command = any(not word.startswith("-") for word in words)
    if has_command and len(ours) < len(entries):
        return TASKS.offers()
    plugins = (entry.load() for entry in ours if entry.module.startswith("qspeech."))
    hooks = (plugin.qspeech_tasks for plugin in plugins if hasattr(plugin, "qspeech_tasks"))
    return dict(sorted(offer for hook in hooks for offer in hook().items()))


def task_options(tasks: dict[str, Task], of: Callable[[Task], Options], taken: Options) -> Options:
    """The tasks' own options as one group, with the tasks that take each named in its help."""
    group = {}
    for task in tasks.values():
        for option, (kind, text) in of(task).items():
            users = ", ".join(name for name, other in tasks.items() if option in of(other))
            group[option] = kind, f"For {users}: {text[:1].lower()}{text[1:]}"
    return {option: entry for option, entry in group.items() if option not in taken}
