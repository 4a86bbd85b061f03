"""The templates in a roster."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def fill(text: str, /, **values: object) -> str:
    """Raises ValueError for a template that cannot be filled."""
    if "{" not in text:
        return text
    from jinja2 import TemplateError

    try:
        return _template(text).render(values)
    except (TemplateError, TypeError, ArithmeticError, RecursionError, SyntaxError) as error:
        raise ValueError(f"a template cannot be filled: {error}") from None


def unknown_names(text: str, known: Collection[str]) -> list[str]:
    """Raises ValueError for a template that cannot be read."""
    if "{" not in text:
        return []
    from jinja2 import TemplateSyntaxError, meta

    try:
        return sorted(meta.find_undeclared_variables(_environment().parse(text)) - set(known))
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of a template cannot be read: {error.message}") from None
    except RecursionError:
        raise ValueError("a template is nested too deeply") from None


@cache
def _template(text: str) -> "jinja2.Template":
    return _environment().from_string(text)


@cache
def _environment() -> "jinja2.Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    # A roster also comes with every run that somebody shares, and is filled on this machine.
    return SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
