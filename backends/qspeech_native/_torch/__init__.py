"""The plans in plain torch, for GPUs, `torch.func`, second derivatives and export."""
