"""After the loop, the auditor looks for faults in the checks rather than in the agent."""

from pathlib import Path

from bus.bus import Bus
from bus.errors import DiskFull, FixloopError
from bus.events import Audited
from bus.message import Message
from bus.value import Value
from bus.verdict import Finding, Secrets
from drivers.leaks import LeakGuard
from drivers.models.protocol import Model
from drivers.models.structured import ask_for
from drivers.templates import render


class Audit(Value, frozen=True):
    findings: list[Finding]


async def audit(bus: Bus, model: Model, secrets: Secrets, guard: LeakGuard) -> None:
    task = bus.state.task
    scored = [it for it in bus.state.iterations.values() if it.scorecard]
    question = render(Path(__file__).with_name("audit.md"), task=task, scored=scored, private=secrets.sources)
    try:
        answer = await ask_for(model, "audit", [Message.user(question)], Audit)
    except DiskFull:
        raise
    except FixloopError as error:
        bus.publish(Audited(error=str(error)), bus.state.closed)
        return
    known = {each.id for each in task.requirements}
    findings = [Finding(f.requirement, f.smell, guard.screened(f.detail)) for f in answer.findings]
    bus.publish(Audited(tuple(each for each in findings if each.requirement in known)), bus.state.closed)
