"""A running sandbox as PwP's environment sees it."""

from dataclasses import dataclass

from drivers.sandbox.protocol import Sandbox


@dataclass
class Machine:
    sandbox: Sandbox
