"""Asking one of the two judging models, so that a logged answer is reused only for the same question."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import anyio

from bus.blobs import Blobs
from bus.errors import BadAnswer, ContextOverflow, ProviderError
from bus.message import Image, Message, Text
from drivers.formats.vision2web.memory import digest_of
from drivers.models.protocol import Model
from drivers.models.structured import ask_for
from drivers.templates import render

T = TypeVar("T")

# What makes a verdict `error`. A ProviderRefused is among them by descent, and must be let through.
MODEL_FAULTS = (BadAnswer, ContextOverflow, ProviderError)


def prompt(template: str, /, **values: object) -> str:
    return render(Path(__file__).with_name("prompts") / f"{template}.md.j2", **values)


@dataclass(frozen=True)
class Asker:
    model: Model
    blobs: Blobs
    key: str

    async def ask(self, about: str, rules: str, parts: Sequence[str | bytes], kind: type[T]) -> T:
        """`parts` are texts and JPEGs."""

        def content() -> tuple[Text | Image, ...]:
            return tuple(
                Text(part) if isinstance(part, str) else Image("image/jpeg", self.blobs.put(part))
                for part in parts
            )

        messages = [Message.system(rules), Message("user", await anyio.to_thread.run_sync(content))]
        # A case that is repeated on a fresh app may meet another page, where the old answer would be wrong.
        return await ask_for(self.model, f"{self.key}/{about}/{digest_of(messages)}", messages, kind)
