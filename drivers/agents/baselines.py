"""The two systems that need no model, and bound every score from above and below."""

from bus.errors import HarnessError
from drivers.agents.protocol import AgentAbilities, Bundled, Pass, PassResult, Workshop


class Oracle(Bundled):
    """Submits the golden solution."""

    abilities = AgentAbilities(sees_images=True, sees_golden=True)

    async def work(self, workshop: Workshop, turn: Pass) -> PassResult:
        if workshop.solve is None:
            raise HarnessError("The oracle was not given the golden solution.")
        if turn.interrupted:
            # Half a solution may be there, and a patch does not apply twice.
            await workshop.desk.lay(turn.iteration, None, fresh=True)
        await workshop.solve()
        return PassResult()


class Noop(Bundled):
    """Submits the workspace as it was staged."""

    abilities = AgentAbilities(sees_images=True)

    async def work(self, workshop: Workshop, turn: Pass) -> PassResult:
        return PassResult()
