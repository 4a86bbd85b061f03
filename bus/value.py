"""The base of everything that is stored in a log."""

import msgspec


class Value(msgspec.Struct, frozen=True):
    """Immutable data that reads and writes as JSON. A new field needs a default, so that old logs open."""
