"""The corpus formats that come with QSpeech, one to a file."""

from qspeech_core import hookimpl


@hookimpl
def qspeech_corpora() -> dict[str, str]:
    return {
        name: f"{__name__}.{name}:read"
        for name in ("asvspoof", "librispeech", "manifest", "folders")
    }
