"""Many runs in figures: what they scored, how they got there, and whether a difference is real."""
