"""What a sandbox is given so that it can reach what its network setting allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bus.errors import SandboxError
from drivers.sandbox.protocol import Dialer, SandboxSpec


@dataclass(frozen=True)
class Access:
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    ports: Mapping[int, Dialer] = field(default_factory=dict)


class Networks:
    def __init__(self, *, is_root: bool) -> None:
        self._is_root = is_root

    async def access(self, spec: SandboxSpec) -> Access:
        if spec.network != "none":
            raise SandboxError(f"The network `{spec.network}` is not available.")
        return Access()
