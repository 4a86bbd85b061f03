"""API keys, which live in memory only."""

import os
import re
from collections.abc import Mapping
from types import MappingProxyType

from bus.errors import InputError
from bus.usage import ModelSpec
from drivers.gateway.subscription import GET_TOKEN


class Keys:
    """`overrides` are by provider, and come before the environment."""

    def __init__(self, overrides: Mapping[str, str] = MappingProxyType({})) -> None:
        self._overrides = dict(overrides)

    def for_model(self, spec: ModelSpec) -> str | None:
        given = self._overrides.get(spec.provider, "").strip()
        key = given or (os.environ.get(spec.key_env, "").strip() if spec.key_env else "")
        if not key and spec.subscription and spec.key_env:
            raise InputError(f"Model {spec.name!r} needs your subscription's token. {GET_TOKEN}")
        if not key and spec.key_required:
            way_out = f"Set {spec.key_env}, or give --api-key." if spec.key_env else "Give --api-key."
            raise InputError(f"Model {spec.name!r} needs a key. {way_out}")
        if not (key.isascii() and key.isprintable()):
            source = "--api-key" if given else spec.key_env
            raise InputError(f"{source} holds characters that no key has. Copy the key again, on one line.")
        return key or None


def redact(data: bytes, key: str | None) -> bytes:
    """Take the key out of an error. A short stand-in, such as `x`, goes only where it is a whole word."""
    if not key:
        return data
    pattern = re.escape(key).replace("/", r"\\?/").encode()
    return re.sub(pattern if len(key) >= 8 else rb"(?<![\w-])%s(?![\w-])" % pattern, b"[key]", data)
