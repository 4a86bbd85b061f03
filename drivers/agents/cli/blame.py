"""Whose fault it is that a pass ended as it did. No CLI's word is taken over what the gateway saw."""

from collections.abc import Sequence

from bus.errors import AgentError, HarnessError, ProviderError, RateLimited
from bus.events import CallFinished, Ending
from bus.meter import Call
from drivers.agents.cli.attempt import Report
from drivers.agents.cli.limits import OutOfSteps
from drivers.gateway.grant import Grant
from drivers.models.adapters import ADAPTERS
from drivers.models.wires import DIALECTS
from drivers.models.wires.base import mapping

_MAX_DETAIL = 2000


def ending(name: str, report: Report, grant: Grant, calls: Sequence[Call]) -> tuple[Ending, str]:
    """The ending and its detail, or else the error that stops the pass. `calls` are this attempt's."""
    last = calls[-1].finished if calls else None
    said = (report.error or report.detail)[:_MAX_DETAIL]
    if isinstance(grant.failure, OutOfSteps):
        return "step_limit", ""
    if grant.failure:
        raise grant.failure
    if report.ending == "timed_out":
        return "timed_out", ""
    if grant.overflowed or report.ending == "context_overflow":
        return "context_overflow", (last.error if last and grant.overflowed else None) or said
    if grant.broken:
        raise grant.broken
    if last and last.outcome == "failed":
        kind = RateLimited if last.status == 429 else ProviderError
        raise kind(
            f"{name} stopped on a call that the provider did not answer: {last.error}. Resume to go on."
        )
    if grant.inadmissible and (report.error or not calls):
        raise HarnessError(
            f"The gateway turned a request of {name} away. {grant.inadmissible} Check its roster."
        )
    if not calls:
        raise HarnessError(
            f"{name} ended before it called its model: {said or 'it gave no reason'}\n"
            "Check its roster, and that it can run in the task's image. Then resume."
        )
    if last and _refused(last):
        return "gave_up", said
    if report.error:
        raise AgentError(f"{name} failed: {said}")
    return report.ending, said


def _refused(call: CallFinished) -> bool:
    reply = mapping(call.reply)
    return any(
        DIALECTS[wire].is_reply(reply) and adapter.ending(reply)[1] for wire, adapter in ADAPTERS.items()
    )
