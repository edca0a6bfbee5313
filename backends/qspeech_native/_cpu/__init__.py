"""The plans as numba kernels. numba is imported only when a kernel is first needed."""
