"""What a circuit is, what it costs, and how well it can be trained."""
