"""One training loop for every task, on Lightning."""
