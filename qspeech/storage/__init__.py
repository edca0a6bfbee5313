"""What QSpeech reads from and keeps on disk, apart from audio."""
