"""Controlled comparisons: a quantum model beside its controls, over seeds and grids."""
