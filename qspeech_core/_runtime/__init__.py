"""Running a circuit: shapes, gradients, mitigation and the surrogate."""
