"""Speech commands: QM5 on folders of short clips."""
