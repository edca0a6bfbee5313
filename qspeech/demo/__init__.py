"""`qspeech demo`: QM5 on a few generated words, then the same weights on every backend."""
