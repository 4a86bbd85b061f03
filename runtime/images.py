"""Where the environments that tasks ask for meet what a sandbox driver can do."""

from collections.abc import Sequence

from bus.errors import InputError
from bus.settings import Limits, SandboxInfo
from bus.task import Task
from drivers.sandbox.protocol import SandboxDriver


async def prepare_images(
    sandboxes: SandboxDriver, tasks: Sequence[Task], limits: Limits
) -> dict[str | None, SandboxInfo]:
    wanted = {task.public.environment.image: task for task in tasks}
    for image, task in wanted.items():
        if image and not sandboxes.abilities.images:
            raise InputError(
                f"{task.name} runs in the image {image}, which {sandboxes.name} cannot use. "
                "Start Docker and give --sandbox docker."
            )
    return {image: await sandboxes.prepare(image, limits) for image in wanted}
