"""Each method's mathematics and cost, in NumPy alone. The executors run these plans."""
