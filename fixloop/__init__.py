"""fixloop measures how a coding agent builds software and then repairs it from feedback."""
