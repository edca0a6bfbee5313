"""Circuit families, each with the map from features to its inputs."""
