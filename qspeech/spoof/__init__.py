"""Synthetic-speech detection. Scoring needs no torch, so this package imports nothing."""
