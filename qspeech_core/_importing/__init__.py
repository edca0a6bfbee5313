"""Circuits from other libraries, checked against their source."""
