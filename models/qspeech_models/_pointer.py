"""Hard monotonic attention: each frame speaks one symbol, and no frame goes back in the text.

A decoder that is unsure when a sound ends predicts a blend of two sounds, and short consonants
vanish. With a pointer it first decides, and then makes the frames of that decision. In training,
known durations decide for it, so it learns sharp frames.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_REACH = 12
"""Advances of this many symbols or more in one step share one score."""
_MEMORY = 32
"""The most frames for which the decoder is told how long it has held a symbol."""
_NONE = -1


def _symbols_of_frames(durations: Tensor, frames: int) -> Tensor:
    """Each frame's place in its text, (batch, frames). The last place fills any padding."""
    ends = durations.cumsum(1)
    times = torch.arange(frames, device=ends.device).minimum(ends[:, -1:] - 1)
    return torch.searchsorted(ends, times, right=True)


class Pointer(nn.Module):
    def __init__(self, size: int, reduction: int) -> None:
        super().__init__()
        self.reduction = reduction
        self.from_last, self.from_held = nn.Linear(size, size), nn.Embedding(_MEMORY + 1, size)
        self.to_advances = nn.Linear(size, reduction * (_REACH + 1))
        self.from_symbols = nn.Linear(reduction * size, size)
        nn.init.normal_(self.from_held.weight, std=0.1)


class Track:
    """A pointer's way through a batch of encoded texts (batch, symbols, size).

    Each run of steps begins with `so_far`. Without `durations`, a run is one step.
    """

    def __init__(
        self, pointer: Pointer, text: Tensor, valid: Tensor, durations: Tensor | None
    ) -> None:
        self.pointer, self.text, self.valid, self.durations = pointer, text, valid, durations
        self.places = torch.full((len(text), _MEMORY), _NONE, device=text.device)
        self.still_held = torch.ones(len(text), 1, 1, device=text.device)

    def _states(self, places: Tensor) -> Tensor:
        return self.text.gather(1, places[..., None].expand(-1, -1, self.text.shape[-1]))

    def _of_latest(self, steps: int) -> Tensor:
        chosen = self._states(self.places[:, -steps * self.pointer.reduction :])
        return self.pointer.from_symbols(chosen.unflatten(1, (steps, -1)).flatten(2))

    def so_far(self, steps: int) -> Tensor:
        """For each of the next steps, the symbol before it and how long that has lasted."""
        reduction, done = self.pointer.reduction, self.places.shape[1] - _MEMORY
        if self.durations is not None:
            known = _symbols_of_frames(self.durations, done + steps * reduction)
            self.places = functional.pad(known, (_MEMORY, 0), value=_NONE)
            self.of_known = self._of_latest(steps)
        recent = self.places[:, done:].unfold(1, _MEMORY, reduction)[:, :steps]
        self.last = recent[..., -1].clamp(min=0)
        held = (recent == self.last[..., None]).sum(-1)
        return self.pointer.from_last(self._states(self.last)) + self.pointer.from_held(held)

    def chances(self, states: Tensor, attention: Tensor) -> Tensor:
        """The chance of each symbol for each frame of the run, (batch, reduction, steps, symbols).

        Args:
            states: The decoder's, (batch, steps, size).
            attention: Its soft attention, (batch, heads, steps, symbols).
        """
        reduction, (heads, _, n_symbols) = self.pointer.reduction, attention.shape[1:]
        head_of_frame = torch.arange(reduction, device=states.device) * heads // reduction
        ahead = torch.arange(n_symbols, device=states.device) - self.last[:, None, :, None]
        by_advance = self.pointer.to_advances(states).unflatten(-1, (reduction, -1)).transpose(1, 2)
        scores = by_advance.gather(-1, ahead.clamp(0, _REACH).expand(-1, reduction, -1, -1))
        scores = scores + (attention[:, head_of_frame].float() + 1e-6).log()
        is_open = (ahead >= 0) & self.valid[:, None, None]
        return scores.masked_fill(~is_open, -torch.inf).softmax(-1)

    def chosen(self, states: Tensor, attention: Tensor, first: int = 0) -> Tensor:
        """What their frames' symbols add to the `states` of the run's steps from `first` on."""
        if self.durations is not None:
            return self.of_known.narrow(1, first, states.shape[1])
        self.places = torch.cat(
            [self.places, self._decided(self.chances(states, attention)[:, :, 0])], 1
        )
        return self._of_latest(1)

    def _decided(self, chances: Tensor) -> Tensor:
        """The median symbol of each frame. The likeliest one could pass over a short sound.

        A symbol ends once it is more likely over than not, counting every step that has held it.
        Otherwise a decoder that is a little unsure at each step would hold it for ever.
        """
        stays = chances.gather(-1, self.last[:, None].expand(-1, chances.shape[1], -1))
        is_overdue = (stays >= 0.5) & (stays * self.still_held < 0.5)
        quantile = torch.where(is_overdue, (1 + stays) / 2, 0.5)
        places = (chances.cumsum(-1) < quantile).sum(-1).cummax(1).values
        places = places.minimum(self.valid.sum(-1, keepdim=True) - 1)
        is_held = (places[:, -1:] == self.last)[..., None]
        self.still_held = torch.where(is_held, self.still_held * stays[:, -1:], 1.0)
        return places
