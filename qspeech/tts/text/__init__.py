"""From what people write, through words and phonemes, to the numbers that a voice reads."""
