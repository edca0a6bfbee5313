"""What paid devices need: a budget, a journal, and jobs that are never paid for twice."""
