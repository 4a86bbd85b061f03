"""Tokens, prices and the models that they belong to."""

from typing import Any, Literal

from bus.value import Value

Lane = Literal["system", "harness"]
LANES: tuple[Lane, ...] = ("system", "harness")
Wire = Literal["chat", "responses", "messages"]


class Usage(Value, frozen=True):
    """`input_tokens` is uncached input only, so the four counts add up. Output includes reasoning."""

    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.output_tokens + other.output_tokens,
        )


class Price(Value, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None


class ModelSpec(Value, frozen=True):
    """A model as a roster resolves it. It names the key's variable and never holds the key."""

    name: str  # as the user wrote it
    provider: str
    id: str
    wire: Wire  # what our own roles speak to it
    base_url: str
    key_env: str | None = None
    key_required: bool = True
    price: Price | None = None  # overrides the price list
    max_output_tokens: int | None = None
    options: dict[str, Any] = {}  # added to our own roles' requests, such as temperature
    moved: bool = False  # its address is from --base-url, not from a roster
    subscription: bool = False
    scripted: bool = False  # not a model at all; every report says so
    sees_images: bool = True  # unless its roster says otherwise


class Budget(Value, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """None is no limit. Seconds are those spent in model calls."""

    cost_usd: float | None = None
    tokens: int | None = None
    seconds: float | None = None
