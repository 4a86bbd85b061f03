"""Prompts and reports live in template files, beside the code that fills them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def render(template: Path, /, **values: object) -> str:
    """Fill a plain-text template. A value that it names and is not given is an error."""
    return _load(template).render(values).strip()


@cache
def _load(template: Path) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template.read_text(encoding="utf-8"))
