"""The surrogate's mathematics: polynomials in sines and cosines, their points and their file."""
