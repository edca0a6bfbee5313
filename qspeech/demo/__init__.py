"""The parts of `qspeech demo`. `words.zip` has the generated words on which it trains."""
