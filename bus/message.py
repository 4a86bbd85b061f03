"""One shape for a conversation, whichever protocol carried it."""

from typing import Literal

from bus.value import Value


class Text(Value, frozen=True, tag="text"):
    text: str


class Thinking(Value, frozen=True, tag="thinking", omit_defaults=True):
    text: str
    signature: str | None = None  # providers want it back unchanged
    redacted: bool = False


class Image(Value, frozen=True, tag="image"):
    media_type: str
    blob: str


class ToolCall(Value, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str  # as the model wrote them, which is not always valid JSON


class ToolResult(Value, frozen=True, tag="tool_result"):
    call_id: str
    content: tuple[Text | Image, ...]
    is_error: bool = False


Part = Text | Thinking | Image | ToolCall | ToolResult


class Message(Value, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: tuple[Part, ...]

    @classmethod
    def system(cls, text: str) -> "Message":
        return cls("system", (Text(text),))

    @classmethod
    def user(cls, text: str, *images: Image) -> "Message":
        return cls("user", (Text(text), *images))

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, Text))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.content if isinstance(part, ToolCall)]
