"""Drives the runs of a plan to their ends. One run's failure never stops another."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import anyio
from msgspec.structs import replace

from bus.errors import DiskFull, FixloopError, InputError, OverBudget, ProviderRefused, ungrouped
from bus.events import FORMAT, Event, Resumed, RunStarted
from bus.job import Plan
from bus.meter import Totals
from bus.state import RunState
from drivers.formats.protocol import Equipment
from drivers.gateway.budget import Purse
from runtime.diagnostics import log
from runtime.layout import CANCEL_ALL, Assignment, JobFolder
from runtime.needs import equip
from runtime.observer import Observer, RunResult
from runtime.run import Run
from runtime.services import Services, default_workers
from runtime.stop import Stopper
from runtime.tasks import frozen_task, share
from runtime.version import VERSION

CANCEL_POLL_SECONDS = 0.5
_CANCELLED = "Cancelled from another terminal."


@dataclass(frozen=True)
class JobResult:
    job_id: str
    runs: list[RunResult]  # in the order of the plan; those that never started are not here
    not_started: int
    reason: str = ""  # why it stopped early

    @property
    def unfinished(self) -> int:
        return self.not_started + sum(not run.finished for run in self.runs)


class Job:
    def __init__(
        self,
        plan: Plan,
        folder: JobFolder,
        services: Services,
        purses: Sequence[Purse],
        observer: Observer,
        stopper: Stopper,
    ) -> None:
        self.results: dict[str, RunResult] = {}
        self.reason = ""
        self._plan, self._folder, self._services = plan, folder, services
        self._purses, self._observer, self._stopper = purses, observer, stopper
        self._in_flight: dict[str, Run] = {}
        self._cancelled: set[str] = set()

    async def run(self, todo: Sequence[Assignment]) -> None:
        queue = iter(todo)
        with ungrouped():
            async with anyio.create_task_group() as background:
                background.start_soon(self._obey_cancel_requests)
                async with anyio.create_task_group() as workers:
                    for _ in range(min(len(todo), self._plan.capacity.workers or default_workers())):
                        workers.start_soon(self._work, queue)
                        # One a turn of the loop, so that a large job does not stall it while it starts.
                        await anyio.lowlevel.checkpoint()
                background.cancel_scope.cancel()
        self.reason = self._stopper.reason or self.reason

    async def _work(self, queue: Iterator[Assignment]) -> None:
        while self._stopper.reason is None and (assignment := next(queue, None)) and self._funded():
            if assignment.run.run_id not in self._cancelled:
                result = await self._settle(assignment)
                self.results[assignment.run.run_id] = result
                self._observer.settled(assignment.run, result)

    def _funded(self) -> bool:
        """Out of money, no run starts. Those in flight go on to their next call, so they may yet finish."""
        try:
            for purse in self._purses:
                purse.check()
        except OverBudget as error:
            self.reason = str(error)
        return not self.reason

    async def _settle(self, assignment: Assignment) -> RunResult:
        """Faults of the harness are retried, which is the same as resuming."""
        retries = self._plan.retries
        while True:
            result, error = await self._attempt(assignment)
            if isinstance(error, ProviderRefused | DiskFull):
                self._stopper.stop(str(error))
            hopeless = isinstance(error, InputError) or self._stopper.reason
            if result.status != "harness_error" or hopeless or not retries:
                return result
            retries -= 1
            log.info("retrying", run=result.run_id, reason=result.reason)

    async def _attempt(self, assignment: Assignment) -> tuple[RunResult, BaseException | None]:
        planned, folder = assignment.run, assignment.folder
        run = Run(folder, self._services, self._purses, partial(self._observer.event, planned))
        self._in_flight[planned.run_id] = run
        try:
            with self._stopper.calling(run.stop):
                state = await run.execute(*await self._get_ready(assignment))
            log.info("run ended", run=planned.run_id, status=state.ended and state.ended.status)
            return RunResult.of(folder, state), run.error
        except (FixloopError, OSError) as error:
            # The run's own log could not take this: it is not open yet, locked, damaged or out of room.
            log.warning("run failed", run=planned.run_id, error=str(error))
            totals = Totals.of(run.state.calls.values())
            return RunResult(
                planned.run_id, folder.root, "harness_error", str(error), False, None, totals
            ), error
        finally:
            del self._in_flight[planned.run_id]

    async def _get_ready(self, assignment: Assignment) -> tuple[Callable[[RunState], Event], Equipment]:
        planned, folder, services = assignment.run, assignment.folder, self._services
        task = self._plan.tasks[planned.task]
        settings = replace(self._plan.settings[planned.settings], repeat=planned.repeat)
        if not folder.log.exists():
            await anyio.to_thread.run_sync(share, self._folder.task(planned.task), folder.task)
        equipment = await equip(frozen_task(task, folder), services.tools(settings, settings.network))
        sandbox = await services.sandboxes.prepare(equipment.image, settings.limits)

        def opening(state: RunState) -> Event:
            if state.started:
                return Resumed(VERSION, sandbox, settings if settings != state.settings else None)
            browser = services.browser_version if task.needs.browser else None
            return RunStarted(
                FORMAT,
                planned.run_id,
                VERSION,
                task,
                settings,
                sandbox,
                self._plan.job_id,
                browser,
                self._plan.replay,
            )

        return opening, equipment

    async def _obey_cancel_requests(self) -> None:
        while True:
            await anyio.sleep(CANCEL_POLL_SECONDS)
            if self._folder.cancel.is_dir():
                for name in set(os.listdir(self._folder.cancel)) - self._cancelled:
                    self._observer.note(f"Cancelling {name}, as another terminal asked.")
                    self._cancelled.add(name)
            if CANCEL_ALL in self._cancelled:
                self._stopper.stop(_CANCELLED)
            for run_id in self._cancelled & self._in_flight.keys():
                self._in_flight[run_id].stop(_CANCELLED)
