"""Our own agent."""
