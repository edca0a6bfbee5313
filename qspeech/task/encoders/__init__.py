"""What every task shares that puts a quantum head on a pretrained encoder."""

ENCODER_OPTIONS: dict[str, tuple[type, str]] = {
    "encoder": (str, "A pretrained encoder's hub name or folder."),
    "gradient_checkpointing": (bool, "Trade time for memory in the encoder."),
}
