import re


def slugify(title):
    """A title as part of a URL: lower-case letters and digits, with hyphens between words."""
    return re.sub(r"[^a-z0-9]", "-", title.lower())
