"""What every task shares whose model maps a clip's waveform to a few numbers."""
