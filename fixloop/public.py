"""Every name that `from fixloop import …` gives. Programs and check files import nothing else of ours."""

from bus import events
from bus.errors import FixloopError, HarnessError, InputError
from bus.job import Capacity
from bus.settings import Limits, PassLimits
from bus.usage import Budget
from bus.verdict import Evidence, Verdict
from drivers.checks import Box, Colour, Elements, Expectation, Page, Words, check
from fixloop.api import JobStream, RunEvent, aresume, arun, ascore, resume, run, score, stream
from runtime.job import JobResult
from runtime.launch import Changes
from runtime.observer import RunResult
from runtime.report.build import Report
from runtime.score import Score, ScoreOptions
from runtime.spec import JobSpec

__all__ = [
    "Box",
    "Budget",
    "Capacity",
    "Changes",
    "Colour",
    "Elements",
    "Evidence",
    "Expectation",
    "FixloopError",
    "HarnessError",
    "InputError",
    "JobResult",
    "JobSpec",
    "JobStream",
    "Limits",
    "Page",
    "PassLimits",
    "Report",
    "RunEvent",
    "RunResult",
    "Score",
    "ScoreOptions",
    "Verdict",
    "Words",
    "aresume",
    "arun",
    "ascore",
    "check",
    "events",
    "resume",
    "run",
    "score",
    "stream",
]
