"""The circuit IR: angles, gates, circuits, observables and noise."""
