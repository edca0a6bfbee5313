"""Error rates, detection costs and intervals, in NumPy alone."""
