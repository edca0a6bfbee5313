"""From a circuit to what a simulator or a device runs."""
