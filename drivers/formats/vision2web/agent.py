"""The GUI agent carries out a case's actions. It is never told the validations, so it cannot play to them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

import anyio
from msgspec import Meta

from bus.errors import BadAnswer
from bus.value import Value
from drivers.formats.vision2web import pictures
from drivers.formats.vision2web.asking import Asker, prompt
from drivers.formats.vision2web.controls import Action, Screen, Verb, View
from drivers.formats.vision2web.memory import Memory, Route, digest_of
from drivers.formats.vision2web.workflow import Case
from drivers.web.faults import Misuse, NotYet

MAX_STEPS = 30
MAX_SLIPS = 3  # moves in a row that no app could take

Percent = Annotated[float, Meta(ge=0, le=100)]


class Move(Value, frozen=True):
    thought: str
    action: Verb | Literal["done", "stuck"]
    control: int | None = None
    text: str | None = None
    x: Percent | None = None
    y: Percent | None = None


@dataclass(frozen=True)
class Step:
    action: Action
    thought: str
    problem: str  # why it had no effect, if it had none
    after: View


@dataclass
class Trip:
    """How a case was carried out. It is filled in as it goes, so a breakdown leaves its steps behind."""

    case: Case
    start: View
    steps: list[Step] = field(default_factory=list)
    stuck: str = ""  # why the actions could not be finished

    @property
    def view(self) -> View:
        return self.steps[-1].after if self.steps else self.start


@dataclass(frozen=True)
class GuiAgent:
    screen: Screen
    asker: Asker
    memory: Memory | None
    check_app: Callable[[], Awaitable[None]]  # raises if the app has died

    async def carry_out(self, trip: Trip) -> None:
        if not trip.case.actions or await self._replay(trip):
            return
        slips = 0
        while True:
            await self.check_app()
            move = await self._next_move(trip)
            if move.action == "done":
                return
            if move.action == "stuck" or len(trip.steps) >= MAX_STEPS:
                trip.stuck = move.thought if move.action == "stuck" else f"It took over {MAX_STEPS} steps."
                trip.stuck = trip.stuck.strip() or "No reason was given."
                return
            slips = 0 if await self._make(trip, move.action, move) else slips + 1
            if slips == MAX_SLIPS:
                raise BadAnswer(
                    f"The GUI agent asked for the impossible {slips} times in a row "
                    f"({trip.steps[-1].problem}). Use a more able model."
                )

    async def remember(self, trip: Trip) -> None:
        """Keep the actions of a case that ended well."""
        actions = tuple(step.action for step in trip.steps if not step.problem)
        # A point means something else in another layout.
        if self.memory and trip.case.actions and not any(action.point for action in actions):
            route = Route(trip.start.outline, actions, trip.view.outline)
            await anyio.to_thread.run_sync(self.memory.remember, self._key(trip.case), route)

    def _key(self, case: Case) -> str:
        return digest_of(case.objective, case.actions, self.screen.window)

    async def _replay(self, trip: Trip) -> bool:
        """Repeat what worked, for as long as it applies. True if that ends where it ended before."""
        if self.memory is None:
            return False
        known = await anyio.to_thread.run_sync(self.memory.routes, self._key(trip.case), trip.start.outline)
        route = next((each for each in known if _begins_on(each, trip.start)), None)
        for action in route.actions if route else ():
            control = trip.view.find(action.target) if action.target else None
            if action.target and control is None:
                return False
            await self._do(trip, action, control, "Replayed from memory.")
            if trip.steps[-1].problem:
                return False
        return route is not None and route.end == trip.view.outline

    async def _next_move(self, trip: Trip) -> Move:
        view = trip.view
        marks = [(number, control.box) for number, control in enumerate(view.controls, 1) if control.box]
        marked = await anyio.to_thread.run_sync(pictures.shrunk, view.picture, pictures.WIDTH, marks)
        question = prompt("move", trip=trip, view=view, window=self.screen.window)
        about = f"{trip.case.id}/step-{len(trip.steps)}"
        return await self.asker.ask(about, prompt("agent"), [question, marked], Move)

    async def _make(self, trip: Trip, verb: Verb, move: Move) -> bool:
        """False if the move made no sense."""
        view, number = trip.view, move.control or None
        if number is not None and not 0 < number <= len(view.controls):
            trip.steps.append(Step(Action(verb), move.thought, f"there is no control {number}", view))
            return False
        control = None if number is None or verb in ("wait", "back", "reload") else number - 1
        aims = verb == "drag" or (control is None and verb in ("click", "double_click", "hover", "scroll"))
        action = Action(
            verb,
            None if control is None else view.controls[control].target,
            (move.text or "") if verb in ("type", "select", "press", "scroll", "wait") else "",
            (move.x, move.y) if aims and move.x is not None and move.y is not None else None,
        )
        return await self._do(trip, action, control, move.thought)

    async def _do(self, trip: Trip, action: Action, control: int | None, thought: str) -> bool:
        problem, sensible = "", True
        trip.steps.append(Step(action, thought, "", trip.view))  # it stays if the app breaks down on it
        try:
            await self._perform(action, control)
        except (NotYet, Misuse) as error:
            problem, sensible = str(error), isinstance(error, NotYet)
        trip.steps[-1] = Step(action, thought, problem, await self.screen.look())
        return sensible

    async def _perform(self, action: Action, control: int | None) -> None:
        try:
            await self.screen.perform(action, control)
        except NotYet:
            # While the model thought, the page may have drawn the control anew.
            if not action.target or (again := (await self.screen.look()).find(action.target)) is None:
                raise
            await self.screen.perform(action, again)


def _begins_on(route: Route, view: View) -> bool:
    first = route.actions[0].target if route.actions else None
    return route.start == view.outline or (first is not None and view.find(first) is not None)
