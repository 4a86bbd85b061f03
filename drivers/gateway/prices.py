"""What a call cost: by the roster's own price, or else by the list that ships with genai-prices."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from bus.usage import ModelSpec, Price, Usage
from drivers.models.urls import is_loopback
from drivers.models.wires.base import Json, count, mapping

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

FREE = Decimal(0)
_VENDORS = ("anthropic", "openai")
_RELEASE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest|0)$")


def uses_list(spec: ModelSpec) -> bool:
    if spec.price or spec.scripted:
        return False
    return spec.provider in _VENDORS or (
        spec.base_url.startswith("https:") and not is_loopback(spec.base_url)
    )


def is_priced(spec: ModelSpec) -> bool:
    return charge(spec, Usage(1, 0, 0, 1), {})[1] is not None


def charge(spec: ModelSpec, usage: Usage, reply: Json) -> tuple[Price | None, Decimal | None]:
    """The rates and the cost, by the model, tier and raw usage that `reply` reports. Unknown is None."""
    raw = mapping(reply.get("usage"))
    hour = count(mapping(raw.get("cache_creation")).get("ephemeral_1h_input_tokens")) or 0
    hour = min(hour, usage.cache_write_tokens)
    if spec.price:
        return spec.price, _at_rates(spec.price, usage, hour)
    reported = reply.get("model")
    name = reported if isinstance(reported, str) and reported else spec.id
    if not uses_list(spec) or not (found := _listed(spec.provider, spec.base_url, name.lower())):
        return None, None
    import genai_prices

    provider, model = found
    given = usage.total - usage.output_tokens
    counts = genai_prices.Usage(
        input_tokens=given,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=hour,
        output_tokens=usage.output_tokens,
        web_searches=count(mapping(raw.get("server_tool_use")).get("web_search_requests")),
    )
    stated = {key: raw.get(key) or reply.get(key) for key in ("service_tier", "speed", "inference_geo")}
    context = {key: value for key, value in stated.items() if isinstance(value, str)}
    result = model.calc_price(
        counts, provider, genai_request_timestamp=datetime.now(UTC), price_context=context
    )
    price = _rates(result.model_price, given)
    return price, result.total_price if price else None


def ceiling(spec: ModelSpec, usage: Usage, request: Json) -> Decimal | None:
    """The most that so many tokens can cost, whichever way the cache treats the input."""
    price, _ = charge(spec, usage, request)
    if price is None:
        return None
    dearest = max(price.input, price.cache_write or 0, price.cache_write_1h or 0)
    return _at_rates(msgspec.structs.replace(price, input=dearest), usage, 0)


def _at_rates(price: Price, usage: Usage, hour: int) -> Decimal:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    lines = (
        (usage.input_tokens, price.input),
        (usage.cache_read_tokens, read),
        (usage.cache_write_tokens - hour, write),
        (hour, write if price.cache_write_1h is None else price.cache_write_1h),
        (usage.output_tokens, price.output),
    )
    return sum((tokens * Decimal(repr(rate)) for tokens, rate in lines), Decimal(0)) / 1_000_000


@lru_cache(maxsize=256)
def _listed(provider_name: str, base_url: str, name: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    if host := next((provider for provider in providers if re.match(provider.api_pattern, base_url)), None):
        model = host.find_model(name, all_providers=providers)
        return (host, model) if model else None
    # Elsewhere is a proxy or a local server. The list matches names loosely, so only the very name counts,
    # and not that of a model whose weights anyone can serve.
    vendor = next((provider for provider in providers if provider.id == provider_name), None)
    if provider_name not in _VENDORS or vendor is None or "oss" in name.split("-"):
        return None
    model = vendor.find_model(name)
    return (vendor, model) if model and _RELEASE.sub("", name) == _RELEASE.sub("", model.id) else None


def _rates(listed: "ModelPrice", input_tokens: int) -> Price | None:
    rates: dict[str, float] = {}
    for name in Price.__struct_fields__:
        rate = getattr(listed, f"{name}_mtok")
        if isinstance(rate, Decimal):
            rates[name] = float(rate)
        elif rate is not None:
            reached = [tier.price for tier in rate.tiers if input_tokens > tier.start]
            rates[name] = float(reached[-1] if reached else rate.base)
    return Price(**rates) if "input" in rates and "output" in rates else None
