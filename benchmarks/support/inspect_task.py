"""The same work as an Inspect AI task: a bash tool in its `local` sandbox, and a trivial scorer."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


@task
def work(runs=1):
    samples = [Sample(input=f"Task {n}.", target="Done") for n in range(runs)]
    return Task(samples, solver=[use_tools(bash()), generate()], scorer=includes(), sandbox="local")
