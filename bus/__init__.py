"""The plain types that roles exchange, the log that holds them, and the state folded from it."""
