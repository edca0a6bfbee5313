"""The plans as Triton kernels. Triton is imported only when a kernel is first needed."""
