"""Real coding agents: programs that run in the sandbox and reach their model through the gateway."""
