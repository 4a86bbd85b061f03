"""Writing our own roles' requests, in Chat Completions or in Messages."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from bus.blobs import Blobs
from bus.log import to_json
from bus.message import Image, Message, Part, Text, Thinking, ToolCall, ToolResult
from bus.usage import ModelSpec, Wire
from drivers.models.protocol import Tool
from drivers.models.schema import is_closed, strict
from drivers.models.wires.base import NOTHING, Json, encoded, mapping, mappings, parsed

if TYPE_CHECKING:
    from openai.types import chat
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase

MAX_OUTPUT_TOKENS = 32_000  # Messages has no default
_CACHE = {"cache_control": {"type": "ephemeral"}}

Schema = Mapping[str, Any] | None


class Adapter(Protocol):
    def envelope(self, spec: ModelSpec, system: str, tools: Sequence[Tool], schema: Schema) -> Json: ...

    def opening(self, system: str) -> Sequence[object]:
        """The messages before the first turn."""

    def turn(self, messages: Sequence[Message], blobs: Blobs) -> Sequence[object]:
        """Messages in a row that are all the assistant's, or none."""

    def mark(self, items: list[bytes]) -> list[bytes]:
        """Ask for the conversation so far to be cached."""

    def ending(self, reply: Json) -> tuple[bool, bool]:
        """Whether the reply was truncated, and whether the model refused."""


class ChatAdapter:
    def envelope(self, spec: ModelSpec, system: str, tools: Sequence[Tool], schema: Schema) -> Json:
        body: CompletionCreateParamsBase = {"model": spec.id, "messages": []}
        if tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": t.name,
                        "description": t.description,
                        "parameters": dict(t.parameters),
                    },
                }
                for t in tools
            ]
        if schema is not None:
            closed = is_closed(schema)
            shape = strict(schema) if closed else dict(schema)
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": shape, "strict": closed},
            }
        if spec.max_output_tokens and spec.provider == "openai":
            body["max_completion_tokens"] = spec.max_output_tokens
        elif spec.max_output_tokens:
            body["max_tokens"] = spec.max_output_tokens  # the only name that every other server knows
        if spec.options.get("stream"):
            body["stream_options"] = {"include_usage": True}
        return {name: value for name, value in body.items() if name != "messages"} | spec.options

    def opening(self, system: str) -> "list[chat.ChatCompletionMessageParam]":
        return [{"role": "system", "content": system}] if system else []

    def turn(self, messages: Sequence[Message], blobs: Blobs) -> "list[chat.ChatCompletionMessageParam]":
        if messages[0].role == "assistant":
            return [self._assistant(message) for message in messages]
        results: list[chat.ChatCompletionMessageParam] = []
        said: list[chat.ChatCompletionMessageParam] = []
        for message in messages:
            for result in (part for part in message.content if isinstance(part, ToolResult)):
                text = "\n".join(part.text for part in result.content if isinstance(part, Text))
                results.append({"role": "tool", "tool_call_id": result.call_id, "content": text or NOTHING})
                # A tool's message holds only text, and nothing may stand between two of them.
                if images := [part for part in result.content if isinstance(part, Image)]:
                    said.append(self._user([Text(f"From tool call {result.call_id}:"), *images], blobs))
            if message.role != "tool":
                said.append(self._user([p for p in message.content if isinstance(p, Text | Image)], blobs))
        return results + said

    def _user(self, parts: Sequence[Text | Image], blobs: Blobs) -> "chat.ChatCompletionUserMessageParam":
        if not any(isinstance(part, Image) for part in parts):
            return {"role": "user", "content": Message("user", tuple(parts)).text or NOTHING}
        content: list[chat.ChatCompletionContentPartParam] = []
        for part in parts:
            if isinstance(part, Image):
                url = f"data:{part.media_type};base64,{encoded(part, blobs)}"
                content.append({"type": "image_url", "image_url": {"url": url}})
            elif part.text:
                content.append({"type": "text", "text": part.text})
        return {"role": "user", "content": content}

    def _assistant(self, message: Message) -> "chat.ChatCompletionAssistantMessageParam":
        item: chat.ChatCompletionAssistantMessageParam = {
            "role": "assistant",
            "content": message.text or NOTHING,
        }
        if calls := message.tool_calls:
            item["content"] = message.text or None
            item["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _text(call)}}
                for call in calls
            ]
        if thought := "".join(part.text for part in message.content if isinstance(part, Thinking)):
            item["reasoning_content"] = thought  # type: ignore[typeddict-unknown-key]  # for the server it came from
        return item

    def mark(self, items: list[bytes]) -> list[bytes]:
        return items

    def ending(self, reply: Json) -> tuple[bool, bool]:
        choice = mappings(reply["choices"])[0]
        reason = choice.get("finish_reason")
        return reason == "length", reason == "content_filter" or bool(choice["message"].get("refusal"))


class MessagesAdapter:
    def envelope(self, spec: ModelSpec, system: str, tools: Sequence[Tool], schema: Schema) -> Json:
        body: Json = {
            "model": spec.id,
            "max_tokens": spec.max_output_tokens or MAX_OUTPUT_TOKENS,
            **spec.options,
        }
        if schema is not None and is_closed(schema):
            shape = {"format": {"type": "json_schema", "schema": strict(schema)}}
            body["output_config"] = mapping(body.get("output_config")) | shape
        elif schema is not None:
            system = f"{system}\n\nAnswer with only JSON of this schema: {to_json(schema).decode()}".strip()
        if system.strip():
            body["system"] = [{"type": "text", "text": system, **_CACHE}]
        if tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in tools
            ]
        return body

    def opening(self, system: str) -> list[Json]:
        return []

    def turn(self, messages: Sequence[Message], blobs: Blobs) -> list[Json]:
        parts = [part for message in messages for part in message.content]
        parts.sort(key=lambda part: not isinstance(part, ToolResult))  # results must come first
        blocks = self._blocks(parts, blobs)
        if all(block["type"].endswith("thinking") for block in blocks):
            blocks.append({"type": "text", "text": NOTHING})
        return [{"role": "assistant" if messages[0].role == "assistant" else "user", "content": blocks}]

    def _blocks(self, parts: Sequence[Part], blobs: Blobs) -> list[Json]:
        blocks: list[Json] = []
        for part in parts:
            match part:
                case Text() if part.text.strip():
                    blocks.append({"type": "text", "text": part.text})
                case Image():
                    source = {"type": "base64", "media_type": part.media_type, "data": encoded(part, blobs)}
                    blocks.append({"type": "image", "source": source})
                case Thinking(redacted=True):
                    blocks.append({"type": "redacted_thinking", "data": part.signature})
                case Thinking(signature=str()):
                    blocks.append({"type": "thinking", "thinking": part.text, "signature": part.signature})
                case ToolCall():
                    given = parsed(part.arguments) or {}
                    blocks.append({"type": "tool_use", "id": part.id, "name": part.name, "input": given})
                case ToolResult():
                    said = self._blocks(part.content, blobs) or [{"type": "text", "text": NOTHING}]
                    result = {"type": "tool_result", "tool_use_id": part.call_id, "content": said}
                    blocks.append(result | ({"is_error": True} if part.is_error else {}))
        return blocks

    def mark(self, items: list[bytes]) -> list[bytes]:
        """The last turn writes the cache. The user's turn before it reads, however far back it lies."""
        marked = list(items)
        for at in (-1, -3)[: (len(items) + 1) // 2]:
            item = mapping(parsed(items[at]))
            item["content"][-1] |= _CACHE
            marked[at] = to_json(item)
        return marked

    def ending(self, reply: Json) -> tuple[bool, bool]:
        reason = reply.get("stop_reason")
        return reason in ("max_tokens", "model_context_window_exceeded"), reason == "refusal"


def _text(call: ToolCall) -> str:
    """Servers parse the arguments of earlier calls, and refuse a conversation with broken ones."""
    return call.arguments if parsed(call.arguments) is not None else "{}"


ADAPTERS: dict[Wire, Adapter] = {"chat": ChatAdapter(), "messages": MessagesAdapter()}
