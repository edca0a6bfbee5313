"""Text to speech: QTacotron and QTransformerTTS, with Griffin-Lim as the vocoder."""
