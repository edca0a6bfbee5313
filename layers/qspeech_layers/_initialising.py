"""Parameters that other libraries do not know how to initialise."""

from torch import nn


class SelfInitialising(nn.Module):
    """A module whose `reset_parameters` also runs when transformers initialises a model.

    `from_pretrained` gives each parameter that its checkpoint lacks uninitialised memory, fills in
    those of the layers it knows, and then marks every module as done. That mark is our only cue.
    """

    def reset_parameters(self) -> None:
        raise NotImplementedError

    @property
    def _is_hf_initialized(self) -> bool:
        return vars(self).get("_is_marked", False)

    @_is_hf_initialized.setter
    def _is_hf_initialized(self, done: bool) -> None:
        self._is_marked = done
        # A loaded parameter has the same mark, and transformers' `nn.init` leaves it alone.
        if done and not all(hasattr(p, "_is_hf_initialized") for p in self.parameters(False)):
            self.reset_parameters()
