"""The verdict on one case. It is judged afresh each time, from pictures without marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal

import anyio
import msgspec

from bus.blobs import Blobs
from bus.value import Value
from bus.verdict import Evidence, Observation, Status, Verdict
from drivers.formats.vision2web import pictures
from drivers.formats.vision2web.agent import Step, Trip
from drivers.formats.vision2web.asking import Asker, prompt
from drivers.formats.vision2web.workflow import Case

EARLIER_PICTURES, EARLIER_WIDTH = 8, 1024
PAGE_TILES = 4


class Finding(Value, frozen=True):
    evidence: str
    verdict: Literal["holds", "fails"]


@dataclass(frozen=True)
class Ending:
    """The page when a case's actions were over."""

    words: str
    whole: bytes | None  # all of it, if it is taller than the window
    dialogs: Sequence[str]


async def judge_case(asker: Asker, trip: Trip, ending: Ending) -> list[Finding]:
    """One finding for each validation."""
    question = prompt("case", trip=trip, view=trip.view, ending=ending)
    shown = await anyio.to_thread.run_sync(_pictures, trip, ending)
    kind = _findings(len(trip.case.validations))
    answer = await asker.ask(f"{trip.case.id}/verdict", prompt("verdict"), [question, *shown], kind)
    return list(msgspec.structs.astuple(answer))


@cache
def _findings(count: int) -> type[msgspec.Struct]:
    """A field for each validation, so that the schema lets none be skipped."""
    return msgspec.defstruct("Findings", [(f"validation_{n + 1}", Finding) for n in range(count)])


def _pictures(trip: Trip, ending: Ending) -> list[str | bytes]:
    moments = [("Before the first step:", trip.start.picture)]
    moments += [(f"After step {n}:", step.after.picture) for n, step in enumerate(trip.steps, 1)]
    # A step that changed nothing needs no picture.
    earlier = [this for this, after in pairwise(moments) if this[1] != after[1]]
    del earlier[1 : 1 - EARLIER_PICTURES]
    parts: list[str | bytes] = []
    for label, picture in earlier:
        parts += [label, pictures.shrunk(picture, EARLIER_WIDTH)]
    parts += ["The window at the end:", pictures.shrunk(trip.view.picture)]
    if ending.whole:
        parts += ["The whole page at the end, from top to bottom:", *pictures.tiles(ending.whole, PAGE_TILES)]
    return parts


@dataclass(frozen=True)
class Outcome:
    status: Status
    summary: str = ""  # for the agent
    reason: str = ""  # never for the agent
    findings: Sequence[Finding] = ()
    words: str = ""
    log: str = ""


def case_verdict(case: Case, trip: Trip | None, outcome: Outcome, blobs: Blobs) -> Verdict:
    """Nothing that a model wrote is public: the judge knows the validations. It blocks."""
    steps = trip.steps if trip else []
    views = [trip.start, *(step.after for step in steps)] if trip else []
    images = {f"step-{n:03}": blobs.put(view.picture) for n, view in enumerate(views)}
    unmet = outcome.status in ("fail", "blocked")
    public = Observation(
        summary=outcome.summary,
        steps=tuple(_done(step)[:500] for step in steps),
        observed=f"The page then read: {outcome.words[:3000]}" if unmet and outcome.words else None,
        log=(outcome.log or None) if unmet else None,
        images={"screen": images[max(images)]} if unmet and images else {},
    )
    findings = zip(case.validations, outcome.findings, strict=False)
    private = Observation(
        summary=outcome.reason,
        steps=("Start", *(f"{_done(step)}\n{step.thought}".strip() for step in steps)) if trip else (),
        observed="\n".join(f"{found.verdict}: {line} → {found.evidence}" for line, found in findings) or None,
        images=images,
    )
    return Verdict(case.id, outcome.status, float(outcome.status == "pass"), Evidence(public, private))


def _done(step: Step) -> str:
    return f"{step.action} (nothing happened: {step.problem})" if step.problem else str(step.action)
