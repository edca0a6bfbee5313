"""What every command shares: progress, notes, options and printed tables."""
