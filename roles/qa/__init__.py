"""QA answers a scorecard with hints that describe symptoms. It never scores."""

from collections.abc import Callable, Mapping
from pathlib import Path

import anyio

from bus.bus import Bus
from bus.errors import ContextOverflow, FixloopError
from bus.events import HintRefused, Hints, Scorecard
from bus.message import Message
from bus.verdict import Hint, Observation, Secrets
from drivers.leaks import LeakGuard, prescribes
from drivers.models.protocol import Model
from drivers.templates import render

_HERE = Path(__file__).parent
MAX_HINT = 4000


async def qa(bus: Bus, secrets: Callable[[], Secrets], model: Callable[[Scorecard], Model]) -> None:
    async for card in bus.unanswered(Scorecard):
        settings = bus.state.settings
        # Hints that nobody will read are not paid for. Held-out and `error` verdicts never become hints.
        wanted = settings.feedback != "none" and card.iteration < settings.max_iterations
        unmet = {v.requirement: v.evidence.public for v in card.verdicts if v.unmet and wanted}
        hints = {name: Hint(name, "", "verdict") for name in unmet}
        if unmet and settings.feedback != "verdicts":
            guard = await anyio.to_thread.run_sync(_guard, bus, card, secrets)
            writer = _Writer(bus, card, guard, model(card) if settings.feedback == "hints" else None, hints)
            await writer.describe_all(unmet)
        bus.publish(Hints(card.iteration, settings.feedback, tuple(hints.values())), card)


def _guard(bus: Bus, card: Scorecard, secrets: Callable[[], Secrets]) -> LeakGuard:
    known = secrets()
    expected = (verdict.evidence.private.expected for verdict in (*card.verdicts, *card.held_out))
    values = (*known.values, *filter(None, expected))
    return LeakGuard(Secrets(known.sources, values), public=bus.state.task.public.prompt)


class _Writer:
    """Each hint is the richest one that passes the guard: the model's, the template's, or only a name."""

    def __init__(
        self, bus: Bus, card: Scorecard, guard: LeakGuard, model: Model | None, hints: dict[str, Hint]
    ) -> None:
        self._bus, self._card, self._guard, self._model, self._hints = bus, card, guard, model, hints
        self._requirements = {each.id: each.text for each in bus.state.task.requirements}

    async def describe_all(self, unmet: Mapping[str, Observation]) -> None:
        """A call that fails lets the others finish, since they are paid for."""
        errors: list[FixloopError] = []

        async def describe(name: str) -> None:
            try:
                await self._describe(name, unmet[name])
            except FixloopError as error:
                errors.append(error)

        async with anyio.create_task_group() as group:
            for name in unmet:
                group.start_soon(describe, name)
        if errors:
            raise errors[0]

    async def _describe(self, name: str, seen: Observation) -> None:
        evidence = render(_HERE / "evidence.md", seen=seen)
        if self._model:
            text = await self._ask(self._model, name, evidence)
            given = f"{self._requirements[name]}\n{evidence}"
            problem = self._guard.leak_in(text) or prescribes(text, given) if text else "the model gave none"
            if self._accept(Hint(name, text, "model"), problem):
                return
        self._accept(Hint(name, evidence, "template"), self._guard.leak_in(evidence))

    async def _ask(self, model: Model, name: str, evidence: str) -> str:
        question = render(_HERE / "question.md", requirement=self._requirements[name], evidence=evidence)
        messages = [Message.system(render(_HERE / "system.md")), Message.user(question)]
        try:
            reply = await model.ask(f"qa/{self._card.iteration}/{name}", messages)
        except ContextOverflow:
            return ""
        return "" if reply.refused else reply.message.text.strip()[:MAX_HINT]

    def _accept(self, hint: Hint, problem: str | None) -> bool:
        if problem is None:
            self._hints[hint.requirement] = hint
            return True
        blob, number = self._bus.blobs.put(hint.text.encode(errors="replace")), self._card.iteration
        logged = self._bus.state.iterations[number].refusals
        if not any((old.requirement, old.blob) == (hint.requirement, blob) for old in logged):
            self._bus.publish(HintRefused(number, hint.requirement, problem, blob), self._card)
        return False
