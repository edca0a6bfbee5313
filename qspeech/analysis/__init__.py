"""Metrics, comparisons, diagnostics and reports."""
