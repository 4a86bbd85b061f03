"""Reading OpenAI's Chat Completions."""

from dataclasses import dataclass, field

from bus.message import Message, Part, Thinking, ToolCall, ToolResult
from bus.usage import Usage
from drivers.models.wires import base
from drivers.models.wires.base import Json, Stream, count, mapping, mappings, string

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")


@dataclass
class _Choice:
    texts: dict[str, list[str]] = field(default_factory=dict)
    calls: dict[object, tuple[Json, list[str]]] = field(default_factory=dict)
    finish_reason: str | None = None

    def add_call(self, delta: Json) -> None:
        index: object = count(delta.get("index"))
        if index is None:  # some servers tell calls apart only by their ids
            index = string(delta.get("id")) or next(reversed(self.calls), 0)
        call, pieces = self.calls.setdefault(index, ({"id": "", "name": ""}, []))
        function = mapping(delta.get("function"))
        call["id"] = call["id"] or string(delta.get("id"))
        call["name"] = call["name"] or string(function.get("name"))
        pieces.append(base.arguments(function.get("arguments") or ""))

    def whole(self, index: int) -> Json:
        message: Json = {"role": "assistant", "content": None}
        message |= {name: "".join(pieces) for name, pieces in self.texts.items()}
        if self.calls:
            message["tool_calls"] = [
                {
                    "id": call["id"],
                    "type": "function",
                    "function": {"name": call["name"], "arguments": "".join(pieces)},
                }
                for call, pieces in self.calls.values()
            ]
        return {"index": index, "message": message, "finish_reason": self.finish_reason}


class _ChatStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._choices: dict[int, _Choice] = {}

    def take(self, event: Json) -> None:
        for name in ("id", "created", "model", "service_tier", "system_fingerprint", "usage"):
            if event.get(name):
                self.head[name] = event[name]
        for piece in mappings(event.get("choices")):
            index = count(piece.get("index")) or 0
            choice = self._choices.get(index) or self._choices.setdefault(index, _Choice())
            delta = mapping(piece.get("delta"))
            for name in _TEXTS:
                if text := string(delta.get(name)):
                    choice.texts.setdefault(name, []).append(text)
            for call in mappings(delta.get("tool_calls")):
                choice.add_call(call)
            self.spoke = self.spoke or bool(choice.texts or choice.calls)
            choice.finish_reason = string(piece.get("finish_reason")) or choice.finish_reason

    def reply(self) -> Json | None:
        ended = self.done or all(choice.finish_reason for choice in self._choices.values())
        if not (self._choices and ended):
            return None
        choices = [choice.whole(index) for index, choice in sorted(self._choices.items())]
        return {**self.head, "object": "chat.completion", "choices": choices}


class Chat:
    path = "/chat/completions"
    field = "messages"

    def stream(self) -> Stream:
        return _ChatStream()

    def usage(self, raw: Json) -> Usage | None:
        details = raw.get("prompt_tokens_details") or {"cached_tokens": raw.get("prompt_cache_hit_tokens")}
        if written := count(raw.get("cache_creation_input_tokens")):  # LiteLLM, in front of Anthropic
            details = {"cache_write_tokens": written, **mapping(details)}
        given, written = count(raw.get("prompt_tokens")), count(raw.get("completion_tokens"))
        if given is not None and written is not None:  # some servers count reasoning only in the total
            written = max(written, (count(raw.get("total_tokens")) or 0) - given)
        return base.inclusive_usage(given, details, written)

    def is_reply(self, body: Json) -> bool:
        return any(isinstance(choice.get("message"), dict) for choice in mappings(body.get("choices"))[:1])

    def read_system(self, envelope: Json) -> list[Message]:
        return []

    def read_item(self, item: Json) -> list[Message]:
        said = base.content(item.get("content"))
        if item.get("role") == "tool":
            return [Message("tool", (ToolResult(string(item.get("tool_call_id")), tuple(said)),))]
        if item.get("role") != "assistant":
            return [base.spoken(item.get("role"), said)]
        thought = string(item.get("reasoning_content")) or string(item.get("reasoning"))
        parts: list[Part] = [Thinking(thought)] if thought else []
        parts += [*said, *base.content(item.get("refusal"))]
        for call in mappings(item.get("tool_calls")):
            function = mapping(call.get("function") or call.get("custom"))
            given = base.arguments(function.get("arguments", function.get("input")))
            parts.append(ToolCall(string(call.get("id")), string(function.get("name")), given))
        return [Message("assistant", tuple(parts))]

    def read_reply(self, reply: Json) -> Message:
        choice = next(iter(mappings(reply.get("choices"))), {})
        return self.read_item({**mapping(choice.get("message")), "role": "assistant"})[0]
