"""Error rates, detection costs, distortion and intervals."""
