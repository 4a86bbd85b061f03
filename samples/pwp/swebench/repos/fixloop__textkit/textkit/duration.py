import re

SECONDS = {"s": 1, "m": 60, "h": 3600}


def parse_duration(text):
    """The seconds in a duration such as "90s" or "2h"."""
    found = re.match(r"(\d+)([smh])", text)
    if not found:
        raise ValueError(f"not a duration: {text!r}")
    return int(found[1]) * SECONDS[found[2]]
