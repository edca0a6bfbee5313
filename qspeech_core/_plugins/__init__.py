"""What a backend is, and how plugins are found."""
