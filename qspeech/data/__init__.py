"""From files to clips: audio, tables, corpora, splits and the cache."""
