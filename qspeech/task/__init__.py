"""What a task is made of, and how tasks and models are found."""
