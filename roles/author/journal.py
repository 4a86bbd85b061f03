"""What the author has done already, folded from the draft's log.

A fill that was interrupted runs again from its start, and gets each logged step for free until it is back
where it was. No step is repeated, so a file that the user has edited since is not written again.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bus.authoring import FillEnded, FillStarted, Outcome, StepDone
from bus.bus import Sink
from bus.events import Event


@dataclass
class History:
    started: FillStarted | None = None
    steps: dict[str, Outcome] = field(default_factory=dict)
    endings: list[FillEnded] = field(default_factory=list)
    ended: bool = False  # nothing has happened since the last ending

    def apply(self, event: Event) -> None:
        self.ended = isinstance(event, FillEnded)
        match event:
            case FillStarted():
                self.started = event
            case StepDone():
                self.steps[event.key] = event.outcome
            case FillEnded():
                self.endings.append(event)


@dataclass(frozen=True)
class Journal:
    """`history` must be watching `sink`."""

    sink: Sink
    history: History

    async def once(self, key: str, step: Callable[[], Awaitable[Outcome]]) -> Outcome:
        if key not in self.history.steps:
            self.sink.publish(StepDone(key, await step()))
        return self.history.steps[key]
