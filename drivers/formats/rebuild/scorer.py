"""Scores a web app: each check gets its own process, its own tab and an app that no other has touched."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import anyio

from bus.blobs import Blobs
from bus.errors import BrowserError, InputError
from bus.verdict import Evidence, Observation, Secrets, Verdict
from drivers import userfiles
from drivers.checks.references import References
from drivers.checks.runner import CheckRunner, Ending
from drivers.checks.web import WebSurface
from drivers.formats.protocol import ScoreRequest, Tools
from drivers.formats.rebuild.dataset import Dataset, files_in
from drivers.sandbox.protocol import SandboxSpec
from drivers.web.background import background
from drivers.web.faults import AppDown, AppFault, Crashed, NotYet
from drivers.web.host import APP_FOLDER, App, AppHost

ATTEMPTS = 3  # of a check whose browser dies
MAX_STEPS = 60
MAX_SOURCE_BYTES = 2**20
LAST_LOOK_SECONDS = 10


@dataclass
class _Outcome:
    ending: Ending
    surface: WebSurface | None = None
    log: str = ""
    crashed: bool = False


@dataclass(frozen=True)
class WebScorer:
    """`recording` writes the references from the app instead of comparing with them.

    `scripts` run in each page before its own, which is a way to mutate an app.
    """

    dataset: Dataset
    tools: Tools
    recording: bool = False
    scripts: Sequence[str] = field(default_factory=tuple)
    home: str = APP_FOLDER  # where the app lies in its sandbox

    def secrets(self) -> Secrets:
        sources = [self.dataset.checks.source, self.dataset.adapter or ""]
        for path in files_in(self.dataset.golden).values() if self.dataset.golden else ():
            with suppress(InputError):  # not text, or too large to be source
                sources.append(userfiles.read_text(path, MAX_SOURCE_BYTES))
        return Secrets(sources=tuple(filter(None, sources)))

    async def score(self, request: ScoreRequest) -> None:
        tools, dataset = self.tools, self.dataset
        spec = SandboxSpec(network=tools.network, allow_hosts=tools.allow_hosts, limits=tools.limits)
        references = References(dataset.layout.references, self.recording)
        waiting = list(reversed(request.wanted))

        async def work(host: AppHost, runner: CheckRunner) -> None:
            while waiting:
                requirement = waiting.pop().id
                outcome = await self._settle(_Job(requirement, host, runner, references, request.reference))
                request.report([_verdict(requirement, outcome, request.blobs)])

        async with background() as early:
            early.start_soon(tools.browser.ready)  # it launches while the sandboxes start
            async with (
                AppHost.open(
                    tools.sandboxes, request.app, spec, dataset.manifest.limits.start_seconds, self.home
                ) as host,
                CheckRunner.open(tools.sandboxes, dataset.checks.source, tools.limits) as runner,
                anyio.create_task_group() as workers,
            ):
                for _ in range(1 if self.recording else tools.browser.max_pages):
                    workers.start_soon(work, host, runner)

    async def _settle(self, job: "_Job") -> _Outcome:
        """Repeat a check for as long as its outcome may be the machine's doing."""
        crashed, fault = False, ""
        for _ in range(ATTEMPTS):
            await self.tools.browser.ready()  # with no browser at all, repeating cannot help
            try:
                outcome = await self._attempt(job)
            except BrowserError as error:
                fault = str(error)
                continue
            if crashed or not outcome.crashed:
                return outcome
            crashed = True
        return _Outcome(Ending("error", f"The browser failed in {ATTEMPTS} attempts.", trace=fault))

    async def _attempt(self, job: "_Job") -> _Outcome:
        try:
            async with job.host.app() as app:
                return await self._check(job, app)
        except AppFault as fault:
            return _Outcome(Ending("blocked", str(fault)), log=fault.log, crashed=isinstance(fault, Crashed))

    async def _check(self, job: "_Job", app: App) -> _Outcome:
        from drivers.web.tab import open_tab

        manifest = self.dataset.manifest
        window, limits = manifest.viewport, manifest.limits
        adapter = [self.dataset.adapter] if job.reference and self.dataset.adapter else []
        async with open_tab(
            self.tools.browser,
            app.dial,
            window.width,
            window.height,
            seed=manifest.seed,
            hang_seconds=limits.hang_seconds,
        ) as tab:
            surface, crashed = WebSurface(tab, job.references, limits.wait_seconds), False
            try:
                for script in (*self.scripts, *adapter):
                    await tab.inject(script)
                ending = await job.runner.run(job.requirement, surface, limits.check_seconds)
            except AppFault as fault:
                ending = Ending("blocked" if isinstance(fault, AppDown) else "fail", str(fault))
                crashed = isinstance(fault, Crashed)
            else:
                if ending.status == "fail":
                    with anyio.move_on_after(LAST_LOOK_SECONDS), suppress(AppFault, NotYet):
                        surface.pictures["screen"] = await tab.screenshot()
        log = [app.log, tab.log]
        if ending.status in ("fail", "blocked") and not await app.listens():
            log.append("The app's server no longer listens on its port.")
        return _Outcome(ending, surface, "\n".join(filter(None, log)), crashed)


@dataclass(frozen=True)
class _Job:
    requirement: str
    host: AppHost
    runner: CheckRunner
    references: References
    reference: bool


def _verdict(requirement: str, outcome: _Outcome, blobs: Blobs) -> Verdict:
    ending, surface = outcome.ending, outcome.surface
    steps = [step[:500] for step in surface.steps] if surface else []
    if len(steps) > MAX_STEPS:
        steps[MAX_STEPS // 2 : -MAX_STEPS // 2] = [f"… {len(steps) - MAX_STEPS} more steps …"]
    pictures, private_pictures = (surface.pictures, surface.private_pictures) if surface else ({}, {})
    public = Observation(
        summary=ending.summary or ("The check has a bug." if ending.status == "error" else ""),
        steps=tuple(steps),
        expected=None if ending.private else ending.expected,
        observed=ending.observed,
        log=(outcome.log or None) if ending.status != "pass" else None,
        images={name: blobs.put(picture) for name, picture in pictures.items()},
        metrics=surface.metrics if surface else {},
    )
    private = Observation(
        expected=ending.expected if ending.private else None,
        log=ending.trace or None,
        images={name: blobs.put(picture) for name, picture in private_pictures.items()},
    )
    return Verdict(requirement, ending.status, float(ending.status == "pass"), Evidence(public, private))
