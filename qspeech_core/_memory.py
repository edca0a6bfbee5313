"""The limit on a simulated state, and sizes in words."""

MAX_STATE_BYTES = 2**32
"""The largest single simulated state."""


def describe_bytes(size: int) -> str:
    """A size in GiB, or as a power of two where that would be unreadable."""
    return f"{size / 2**30:,.1f} GiB" if size < 2**60 else f"2^{size.bit_length() - 1} bytes"
