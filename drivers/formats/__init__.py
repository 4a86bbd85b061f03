"""Task formats: each loads into the same `Task` and scores into the same `Verdict`."""
