"""Programs that run outside the harness's process, with nothing but the standard library."""
