"""Each module here adds its commands to `fixloop.cli.cli` when it is imported."""
