"""Timings, each as ratios from one run. Run a module with `python -m benchmarks.<name>`."""
