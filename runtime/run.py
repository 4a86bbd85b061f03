"""One run: its roles wired to drivers, from wherever its log stands to its end."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import anyio

from bus.bus import Bus
from bus.errors import DiskFull, FixloopError, InputError, OverBudget, ungrouped
from bus.events import CallFinished, CallStarted, Event, PassStarted, RunEnded, Scorecard, Submission
from bus.meter import Totals
from bus.state import RunState
from bus.usage import Lane
from drivers.agents.protocol import Workshop
from drivers.formats.protocol import LoadedTask
from drivers.formats.registry import format_named
from drivers.gateway.budget import Purse
from drivers.gateway.gateway import Account
from drivers.models.protocol import Model
from drivers.sandbox.protocol import SandboxSpec
from drivers.workspace.desk import Desk
from drivers.workspace.tree import remove
from roles.developer import developer
from roles.judge import Bench, judge
from roles.qa import qa
from roles.system import system
from runtime.diagnostics import log
from runtime.layout import RunFolder
from runtime.services import Services
from runtime.views import Views

# How long a stopping run waits for the answers to calls that are already paid for.
GRACE_SECONDS = 120


class Run:
    def __init__(
        self,
        folder: RunFolder,
        services: Services,
        purses: Sequence[Purse],
        watch: Callable[[Event, RunState], None],
    ) -> None:
        self.folder = folder
        self.state = RunState()
        self.error: BaseException | None = None  # what stopped it
        self._services, self._job_purses, self._tell = services, purses, watch
        self._views = Views(folder)
        self._scope = anyio.CancelScope()
        self._stop_reason: str | None = None
        self._open_calls = 0
        self._live = False

    def stop(self, reason: str) -> None:
        """End as soon as no call is in flight, so that nothing is paid for twice."""
        self._stop_reason = self._stop_reason or reason
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + GRACE_SECONDS)
        if not self._open_calls:
            self._scope.cancel()

    async def execute(self, opening: Callable[[RunState], Event]) -> RunState:
        """`opening` gives the event that starts or resumes the run, once its log is locked."""
        with Bus(self.folder.log, self.folder.blobs, self._watch) as bus:
            self.state, self._live = bus.state, True
            if not bus.state.finished:
                bus.publish(opening(bus.state))
                ending = await self._until_it_ends(bus)
                # With no room even for this, the log reads as that of a killed run, and resumes as one.
                with suppress(DiskFull):
                    bus.publish(ending, bus.state.closed)
            await self._views.finish(bus)
            await anyio.to_thread.run_sync(self._tidy, bus.state.finished)
            return bus.state

    def _watch(self, event: Event) -> None:
        self._views.watch(event)
        if not self._live:
            return
        self._open_calls += isinstance(event, CallStarted) - isinstance(event, CallFinished)
        if self._stop_reason and not self._open_calls:
            self._scope.cancel()
        self._tell(event, self.state)

    async def _until_it_ends(self, bus: Bus) -> RunEnded:
        """The one boundary at which whatever went wrong becomes a status."""
        try:
            with self._scope, ungrouped():
                async with anyio.create_task_group() as background:
                    background.start_soon(bus.keep_synced)
                    background.start_soon(self._views.stream, bus)
                    await _Wiring(bus, self.folder, self._services, self._job_purses).play()
                    background.cancel_scope.cancel()
                assert bus.state.closed
                return RunEnded(bus.state.closed.status, bus.state.closed.reason)
        except Exception as error:  # noqa: BLE001
            self.error = error
            expected = isinstance(error, FixloopError)
            log.warning("run stopped", run=self.folder.root.name, error=str(error), exc_info=not expected)
            status = "over_budget" if isinstance(error, OverBudget) else "harness_error"
            reason = str(error) if expected else f"A bug in fixloop: {type(error).__name__}: {error}"
            return RunEnded(status, reason, type(error).__name__)  # type: ignore[arg-type]
        return RunEnded("cancelled", self._stop_reason or "")

    def _tidy(self, finished: bool) -> None:
        remove(self.folder.judge)
        if finished:
            remove(self.folder.desk)


class _Wiring:
    """Hands each role what it may have, and no more."""

    def __init__(self, bus: Bus, folder: RunFolder, services: Services, purses: Sequence[Purse]) -> None:
        self._bus, self._folder, self._services = bus, folder, services
        self._settings, task = bus.state.settings, bus.state.task
        if not folder.task.is_dir():
            raise InputError(
                f"{folder.task} is missing. A run's private folder is not committed with it: "
                "go on from the folder where it ran."
            )
        self._task, self._format = LoadedTask(task, folder.task), format_named(task.format)
        self._snapshots = folder.snapshots(task)
        self._shared = list(purses)
        self._purses = {
            scope: Purse(
                "run" if scope == "run" else f"{scope} lane",
                budget,
                Totals.of(call for call in bus.state.calls.values() if scope in ("run", call.lane)),
            )
            for scope, budget in self._settings.budgets.items()
        }

    async def play(self) -> None:
        bus, services, settings = self._bus, self._services, self._settings
        scorer = self._format.scorer(self._task, services.tools(settings, settings.scoring_network))
        bench = Bench(scorer, self._snapshots, self._folder.judge, self._judges, services.judge_slots)
        async with anyio.create_task_group() as roles:
            roles.start_soon(developer, bus)
            roles.start_soon(
                system, bus, services.agents[settings.system.name], self._workshop(), services.agent_slots
            )
            roles.start_soon(judge, bus, bench)
            roles.start_soon(qa, bus, scorer.secrets, partial(self._model, "qa"))

    def _workshop(self) -> Workshop:
        services, settings, public = self._services, self._settings, self._task.task.public
        tools = services.tools(settings, settings.network)
        desk = Desk(
            self._folder.desk, self._snapshots, lambda path: self._format.stage(self._task, path, tools)
        )
        sees_golden = services.agents[settings.system.name].abilities.sees_golden
        return Workshop(
            task=public,
            desk=desk,
            sink=self._bus,
            limits=settings.pass_limits,
            sandboxes=services.sandboxes,
            confinement=SandboxSpec(
                network=settings.network,
                allow_hosts=settings.allow_hosts,
                image=public.environment.image,
                limits=settings.limits,
            ),
            gateway=services.gateway,
            account=partial(self._account, "system"),
            solve=partial(self._format.solve, self._task, desk.workspace, tools) if sees_golden else None,
        )

    def _judges(self, submission: Submission) -> dict[str, Model]:
        return {role: self._model(role, submission) for role in self._task.task.needs.judges}

    def _model(self, role: str, cause: Submission | Scorecard) -> Model:
        return self._services.gateway.model(self._account(role, cause))

    def _account(self, role: str, cause: PassStarted | Submission | Scorecard) -> Account:
        lane: Lane = "system" if role == "system" else "harness"
        own = [self._purses[scope] for scope in (lane, "run") if scope in self._purses]
        return Account(
            self._bus,
            lane,
            role,
            cause.iteration,
            self._settings.models[role],
            cause=cause,
            purses=(*own, *self._shared),
            hosted_tools=lane == "system" and self._settings.network == "open",
        )
