"""Attention with blocks for its projections."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_core import CircuitError, whole_number

from ._block import Blocks, LowQubitVQC, check_features
from ._dot_product import merged_mask, padding_bias, weighted, without_padding
from ._initialising import SelfInitialising
from ._options import QuantumOptions, resolve, with_one_backend


class _NoFusedWeights:
    """What torch's transformers find when they look for weights to give their fused kernel.

    That kernel would bypass the circuits. It is not used for an object with `__torch_function__`.
    """

    weight = bias = None

    @classmethod
    def __torch_function__(cls, *arguments: Any, **keywords: Any) -> Any:
        return NotImplemented


class BlockAttention(SelfInitialising):
    """`nn.MultiheadAttention` with any modules as its four projections, and a key-value cache.

    Args:
        block: Makes a projection from its input and output sizes. `nn.Linear` gives the twin.
    """

    _qkv_same_embed_dim = False
    in_proj_weight = in_proj_bias = out_proj = _NoFusedWeights()

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        *,
        block: Callable[..., nn.Module] = nn.Linear,
        **factory: Any,
    ) -> None:
        super().__init__()
        if whole_number("embed_dim", embed_dim, 1) % whole_number("num_heads", num_heads, 1):
            raise CircuitError(f"embed_dim {embed_dim} must be divisible by num_heads {num_heads}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self.query, self.key, self.value, self.output = (
            block(size, embed_dim, **factory)
            for size in (embed_dim, self.kdim, self.vdim, embed_dim)
        )
        self.before_heads: Blocks | None = None
        self.after_heads: Blocks | None = None
        self.bias_kv = None
        if add_bias_kv:
            self.bias_kv = nn.Parameter(torch.empty(2, 1, 1, embed_dim, **factory))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.bias_kv is not None:
            nn.init.normal_(self.bias_kv, std=self.embed_dim**-0.5)

    def _heads(self, values: Tensor) -> Tensor:
        if self.before_heads is not None:
            values = self.before_heads.each(values)
        return values.unflatten(-1, (self.num_heads, self.head_dim)).transpose(1, 2)

    def memory(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and values (batch, steps, size) as heads (batch, heads, steps, size), to cache."""
        return self._heads(self.key(key)), self._heads(self.value(value))

    def _with_extra_steps(
        self, keys: Tensor, values: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        before = keys.shape[2]
        if self.bias_kv is not None:
            extra = (self._heads(b).expand(keys.shape[0], -1, -1, -1) for b in self.bias_kv)
            keys, values = (torch.cat(pair, 2) for pair in zip((keys, values), extra, strict=True))
        if self.add_zero_attn:
            keys, values = (functional.pad(part, (0, 0, 0, 1)) for part in (keys, values))
        return (
            keys,
            values,
            None if mask is None else functional.pad(mask, (0, keys.shape[2] - before)),
        )

    def attend(
        self,
        query: Tensor,
        memory: tuple[Tensor, Tensor],
        *,
        attn_mask: Tensor | None = None,
        padding: Tensor | None = None,
        is_causal: bool = False,
        need_weights: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Attend from `query` (batch, steps, size) to a `memory`. Weights come for each head.

        `padding` (batch, keys) is added to the scores: −∞ hides a key.
        """
        heads, (keys, values) = self._heads(self.query(query)), memory
        extended = self.bias_kv is not None or self.add_zero_attn
        fused = (
            is_causal and not (need_weights or extended) and attn_mask is None and padding is None
        )
        mask = merged_mask(heads, keys.shape[2], attn_mask, padding, is_causal and not fused)
        if extended:
            keys, values, mask = self._with_extra_steps(keys, values, mask)
        dropout, weights = self.dropout * self.training, None
        if need_weights:
            mixed, weights = weighted(heads, keys, values, mask, dropout)
        else:
            mixed = functional.scaled_dot_product_attention(
                heads, keys, values, mask, dropout, fused
            )
        mixed = mixed.transpose(1, 2).flatten(2)
        if self.after_heads is not None:
            mixed = self.after_heads.each(mixed)
        return self.output(mixed), weights

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        self._check(query, key, value)
        batched = query.ndim == 3
        if not batched:
            query, key, value = query[None], key[None], value[None]
            key_padding_mask = None if key_padding_mask is None else key_padding_mask[None]
        elif not self.batch_first:
            query, key, value = (part.transpose(0, 1) for part in (query, key, value))
        padding = None if key_padding_mask is None else padding_bias(key_padding_mask, key)
        output, weights = self.attend(
            query,
            self.memory(without_padding(key, padding), without_padding(value, padding)),
            attn_mask=attn_mask,
            padding=padding,
            is_causal=is_causal,
            need_weights=need_weights,
        )
        if weights is not None and average_attn_weights:
            weights = weights.mean(1)
        if not batched:
            return output[0], None if weights is None else weights[0]
        return output if self.batch_first else output.transpose(0, 1), weights

    def _check(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        check_features("query", query, self.embed_dim)
        check_features("key", key, self.kdim)
        check_features("value", value, self.vdim)
        axis = 0 if self.batch_first else 1
        fits = (
            query.ndim in (2, 3) and query.ndim == key.ndim and key.shape[:-1] == value.shape[:-1]
        )
        if not fits or (query.ndim == 3 and query.shape[axis] != key.shape[axis]):
            raise CircuitError(
                "query, key and value must all have 2 or 3 axes and one batch size, and key and "
                f"value one length; got {[tuple(part.shape) for part in (query, key, value)]}"
            )


class QAttention(BlockAttention):
    """The twin of `nn.MultiheadAttention`, with blocks for Q, K, V and the output.

    `head_blocks=True` makes each head a `QSelfAttention` too. `is_causal` needs no `attn_mask`.

    >>> x = torch.randn(10, 2, 16)
    >>> output, weights = QAttention(16, num_heads=4)(x, x, x, is_causal=True)
    >>> output.shape, weights.shape
    (torch.Size([10, 2, 16]), torch.Size([2, 10, 10]))
    """

    is_called_in_parts = False
    """Whether its owner calls `memory` and `attend`, which its classical control must then keep."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        head_blocks: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        options = with_one_backend(options)
        factory, block = (
            {"device": device, "dtype": dtype},
            partial(LowQubitVQC, bias=bias, **options),
        )
        shape = add_bias_kv, add_zero_attn, kdim, vdim, batch_first
        super().__init__(embed_dim, num_heads, dropout, *shape, block=block, **factory)
        self.has_bias = bias
        for projection in (self.query, self.key, self.value, self.output):
            cast(Blocks, projection).start_linear()
        if head_blocks:
            sizes = self.head_dim, self.head_dim, num_heads
            self.before_heads = Blocks(*sizes, bias, resolve(options), **factory)
            self.after_heads = Blocks(*sizes, bias, resolve(options), **factory)


class QSelfAttention(nn.Module):
    """One head over (..., steps, size): with u = B₁x, the output is B₂(softmax(uuᵀ/√d) u).

    >>> QSelfAttention(16)(torch.randn(2, 10, 16), is_causal=True).shape
    torch.Size([2, 10, 16])
    """

    def __init__(
        self,
        embed_dim: int,
        dropout: float = 0.0,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        self.embed_dim, self.dropout = embed_dim, dropout
        options = with_one_backend(options)
        self.before = LowQubitVQC(embed_dim, embed_dim, bias, device, dtype, **options)
        self.after = LowQubitVQC(embed_dim, embed_dim, bias, device, dtype, **options)

    def forward(
        self,
        input: Tensor,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        check_features("input", input, self.embed_dim)
        if input.ndim < 2:
            raise CircuitError(
                f"input must have shape (..., steps, size), got {tuple(input.shape)}"
            )
        u = self.before(input)[None].flatten(0, -3)
        padding = None
        if key_padding_mask is not None:
            padding = padding_bias(key_padding_mask[None].flatten(0, -2), u)
        query, keys = u[:, None], without_padding(u, padding)[:, None]
        mask = merged_mask(query, u.shape[1], attn_mask, padding, is_causal)
        mixed, _ = weighted(query, keys, keys, mask, self.dropout * self.training)
        return self.after(mixed.reshape(input.shape))
