"""Files that run in the sandbox, on the agent's own Python."""
