"""Scaled dot-product attention over heads (batch, heads, steps, size), and its masks."""

import torch
from torch import Tensor
from torch.nn import functional

from qspeech_core import CircuitError


def _additive(name: str, mask: Tensor, shapes: list[tuple[int, ...]], like: Tensor) -> Tensor:
    # Comparing sizes one by one keeps them symbolic under `torch.export`.
    if not any(mask.ndim == len(shape) and mask.shape == shape for shape in shapes):
        expected = " or ".join(map(str, shapes))
        raise CircuitError(f"{name} must have shape {expected}, got {tuple(mask.shape)}")
    if mask.dtype == torch.bool:
        return torch.zeros_like(mask, dtype=like.dtype).masked_fill(mask, -torch.inf)
    if not mask.is_floating_point():
        raise CircuitError(f"{name} must be boolean or floating point, got {mask.dtype}")
    return mask.to(like.dtype)


def padding_bias(key_padding_mask: Tensor, keys: Tensor) -> Tensor:
    """A padding mask for `keys` (batch, steps, size), as numbers to add to the scores."""
    return _additive("key_padding_mask", key_padding_mask, [tuple(keys.shape[:2])], keys)


def without_padding(keys: Tensor, padding: Tensor | None) -> Tensor:
    """Zero the padded steps. A weight of zero would not silence a NaN there."""
    return keys if padding is None else keys.masked_fill(padding.isneginf()[..., None], 0)


def merged_mask(
    query: Tensor, n_keys: int, attn_mask: Tensor | None, padding: Tensor | None, causal: bool
) -> Tensor | None:
    """Every mask as one tensor to add to the scores, or None if there is none."""
    batch, heads, steps = query.shape[:3]
    parts = []
    if attn_mask is not None:
        shapes = [(steps, n_keys), (batch * heads, steps, n_keys)]
        mask = _additive("attn_mask", attn_mask, shapes, query)
        parts.append(mask if mask.ndim == 2 else mask.unflatten(0, (batch, heads)))
    if padding is not None:
        parts.append(padding[:, None, None].to(query.dtype))
    if causal:
        parts.append(query.new_full((steps, n_keys), -torch.inf).triu(1))
    return sum(parts[1:], parts[0]) if parts else None


def weighted(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, dropout: float
) -> tuple[Tensor, Tensor]:
    """The output and the weights. A query with every key masked attends to nothing."""
    scores = (query * query.shape[-1] ** -0.5) @ keys.mT
    if mask is None:
        weights = scores.softmax(-1)
    else:
        blind = mask.isneginf().all(-1, keepdim=True)
        weights = (scores + mask.masked_fill(blind, 0)).softmax(-1) * ~blind
    weights = functional.dropout(weights, dropout) if dropout else weights
    return weights @ values, weights
