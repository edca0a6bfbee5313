"""Loading transformers models by hub name or from a local folder."""

from typing import Any

from qspeech_core import require_extra

from ..errors import InputError


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained(name)`, quietly, with an error that names the model."""
    require_extra("speech-models", "transformers")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"cannot load the model {name!r}; give a hub name or a local folder. {reason}"
        ) from None
