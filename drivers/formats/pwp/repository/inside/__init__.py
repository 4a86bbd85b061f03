"""Programs for a sandbox, which may have nothing newer than Python 3.6."""
