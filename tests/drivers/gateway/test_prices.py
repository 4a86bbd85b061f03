from decimal import Decimal

import genai_prices
import msgspec
import pytest
from genai_prices.data_snapshot import get_snapshot

from bus.usage import Price, Usage
from drivers.gateway.prices import charge, is_priced
from drivers.models.roster import list_models, resolve_model

LOCAL = "http://127.0.0.1:8080"
MILLION = Usage(1_000_000)
SONNET = "anthropic/claude-sonnet-4-5"


def cost(name, usage, reply=None, base_url=None):
    return charge(resolve_model(name, base_url=base_url), usage, reply or {})[1]


def test_every_alias_that_ships_has_a_price():
    assert [spec.name for spec in list_models() if not is_priced(spec)] == []


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
@pytest.mark.parametrize("tier", ["default", "priority"])
def test_our_arithmetic_agrees_with_the_price_lists_own(vendor, tier):
    spec, compared = resolve_model(f"{vendor}/any"), 0
    for model in next(p for p in get_snapshot().providers if p.id == vendor).models:
        for given in (6000, 200_000, 200_001, 272_000, 272_001, 900_000):
            raw = {"cache_creation": {"ephemeral_1h_input_tokens": 700}, "service_tier": tier}
            ours = charge(spec, Usage(given - 5000, 3000, 2000, 77), {"model": model.id, "usage": raw})[1]
            if ours is not None:
                cached = {"cache_read_tokens": 3000, "cache_write_tokens": 2000, "cache_write_1h_tokens": 700}
                usage = genai_prices.Usage(input_tokens=given, output_tokens=77, **cached)
                context = {"service_tier": tier}
                theirs = genai_prices.calc_price(usage, model.id, provider_id=vendor, price_context=context)
                assert ours == theirs.total_price, model.id
                compared += 1
    assert compared > 100


def test_the_reported_model_decides():
    assert cost(SONNET, Usage(1000), {"model": "claude-haiku-4-5-20251001"}) == Decimal("0.001")
    assert cost(SONNET, Usage(1000), {"model": "something-else"}) is None


def test_a_long_prompt_is_at_its_tier_and_the_price_says_so():
    price, total = charge(resolve_model(SONNET), Usage(100_000, 150_000), {})
    assert (price.input, price.cache_read, total) == (6, 0.6, Decimal("0.69"))


@pytest.mark.parametrize("own", [None, Price(3, 15, 0.3, 3.75, 6)])
def test_a_cache_write_for_an_hour_costs_more(own):
    spec = msgspec.structs.replace(resolve_model(SONNET), price=own)
    reply = {"usage": {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}}
    assert charge(spec, Usage(cache_write_tokens=3000), reply)[1] == Decimal("0.0135")


def test_a_dearer_service_tier_and_searches_are_charged():
    assert cost("sol", Usage(1000), {"service_tier": "priority"}) > cost("sol", Usage(1000))
    assert cost(SONNET, Usage(), {"usage": {"server_tool_use": {"web_search_requests": 2}}}) == Decimal(
        "0.02"
    )


@pytest.mark.parametrize(
    "name",
    [
        f"{SONNET}-distill-7b",
        "openai/gpt-4o-mini-gguf",
        "openai/gpt-oss-20b",
        "ollama/gpt-4o",
        "scripted/gpt-4o",
    ],
)
def test_a_local_look_alike_has_no_price(name):
    assert cost(name, MILLION, base_url=LOCAL) is None


@pytest.mark.parametrize(
    "name", [f"{SONNET}-20250929", "anthropic/claude-sonnet-4-20250514", "openai/gpt-4o"]
)
def test_the_very_model_behind_a_proxy_has_its_price(name):
    assert cost(name, MILLION, base_url=LOCAL) == cost(name, MILLION) > 0


def test_a_rosters_price_may_be_zero_and_falls_back_on_the_input_rate():
    spec = resolve_model("ollama/mine")
    assert charge(msgspec.structs.replace(spec, price=Price(0, 0)), MILLION, {})[1] == 0
    assert charge(msgspec.structs.replace(spec, price=Price(2, 9)), Usage(0, 10**6, 10**6), {})[1] == 4


def test_what_the_list_leaves_out_is_charged_too():
    used = Usage(1000, 1000, 1000, 1000)
    assert cost("opus", used, {"usage": {"inference_geo": "us"}}) == cost("opus", used) * Decimal("1.1")
    assert cost("opus", used, {"usage": {"inference_geo": "global"}}) == cost("opus", used)
    long = {"input_tokens_details": {"cache_write_tokens_details": {"ttl_12h_tokens": 1000}}}
    assert cost("sol", Usage(cache_write_tokens=1000), {"usage": long}) == 2 * cost("sol", Usage(1000))
    output = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page")]
    assert cost("sol", Usage(), {"output": output}) == Decimal("0.01")


def test_an_advisor_is_priced_as_its_own_model():
    own = {"input_tokens": 1000, "output_tokens": 0}
    advice = own | {"type": "advisor_message", "model": resolve_model("opus").id}
    both = cost("sonnet", Usage(2000), {"usage": own | {"iterations": [advice]}})
    assert both == cost("sonnet", Usage(1000)) + cost("opus", Usage(1000))


@pytest.mark.parametrize(
    ("why", "output", "billed"), [("cyber", 0, False), ("cyber", 5, True), ("bio", 0, True)]
)
def test_some_refusals_report_tokens_that_are_not_billed(why, output, billed):
    reply, used = {"stop_reason": "refusal", "stop_details": {"category": why}}, Usage(1000, 0, 0, output)
    assert cost("opus", used, reply) == (cost("opus", used) if billed else 0)
