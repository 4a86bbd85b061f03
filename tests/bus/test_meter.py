from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from bus.events import CallFinished
from bus.meter import Call, Totals
from bus.usage import Usage

tokens = st.integers(0, 10**7)
usages = st.builds(Usage, tokens, tokens, tokens, tokens)
millionths = st.integers(0, 10**8)


def call(outcome="answered", usage=None, cost=None):
    return Call(1, "system", "system", 1, "m", CallFinished(outcome, 1.0, usage=usage, cost_usd=cost))


@given(st.lists(st.tuples(usages, millionths)), st.randoms())
def test_totals_are_exact_in_any_order(spent, chance):
    calls = [call(usage=usage, cost=cost / 10**6) for usage, cost in spent]
    chance.shuffle(calls)
    totals = Totals.of(calls)
    assert totals.tokens == sum(usage.total for usage, _ in spent)
    assert Decimal(repr(totals.cost_usd)) == Decimal(sum(cost for _, cost in spent)) / 10**6
    assert not totals.lower_bound


@given(st.lists(usages), usages)
def test_one_unknown_price_makes_the_cost_unknown(priced, unpriced):
    assert Totals.of([*(call(usage=u, cost=0.5) for u in priced), call(usage=unpriced)]).cost_usd is None


def test_a_call_without_usage_makes_a_lower_bound_and_alone_is_never_free():
    totals = Totals.of([call(usage=Usage(1), cost=0.5), call("incomplete")])
    assert (totals.cost_usd, totals.lower_bound, totals.incomplete_calls) == (0.5, True, 1)
    assert Totals.of([call("incomplete")]).cost_usd is None


def test_a_call_cut_off_by_a_crash_is_counted_and_is_waste():
    totals = Totals.of([Call(1, "system", "system", 1, "m", cut_off=True)])
    assert (totals.calls, totals.wasted_calls, totals.lower_bound, totals.cost_usd) == (1, 1, True, None)


def test_a_refused_call_counts_and_costs_nothing():
    totals = Totals.of([call("failed")])
    assert (totals.calls, totals.cost_usd, totals.lower_bound) == (1, 0, False)
