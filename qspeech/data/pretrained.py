"""Loading transformers models by hub name or from a local folder."""

from typing import Any

from qspeech_core import require_extra

from ..errors import InputError, some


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


def pretrained_model(kind: str, name: str, **options: Any) -> Any:
    """A model all of whose weights come from its checkpoint. transformers makes up any others."""
    model, loading = from_pretrained(kind, name, output_loading_info=True, **options)
    # This one serves only masked pretraining, and many checkpoints leave it out.
    if missing := sorted(key for key in loading["missing_keys"] if "masked_spec_embed" not in key):
        raise InputError(
            f"the checkpoint of {name!r} lacks {len(missing):,} of the model's weights, "
            f"which would be random: {some(missing, 3)}"
        )
    return model
