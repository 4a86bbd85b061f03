"""The outside world: sandboxes, agents, models, the browser, scorers and task formats."""
