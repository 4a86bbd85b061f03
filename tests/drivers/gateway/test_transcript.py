"""What the log keeps of requests, and reading it back."""

import base64
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bus.bus import Bus
from bus.events import CallFinished, CallStarted
from bus.log import LogReader, to_json
from bus.message import Image, Message, Text, ToolResult
from drivers.gateway.account import Account, Request
from drivers.gateway.history import History
from drivers.gateway.transcript import Transcript, rebuild_request
from drivers.models.roster import resolve_model
from drivers.models.scripted import Fail, Say
from tests.support.gateway import in_turn, open_rig

pytestmark = pytest.mark.anyio


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def read(rig):
    transcript = Transcript(rig.bus.blobs)
    return [message for event in rig.events() for message in transcript.feed(event)]


def texts(rig):
    return [message.text for message in read(rig)]


@pytest.mark.parametrize("wire", ["chat", "responses", "messages"])
async def test_each_message_appears_once_in_one_shape(tmp_path, wire):
    script = in_turn(Say("Looking.", [("bash", {"command": "ls"})], "Hm."), Say("Done."))
    async with open_rig(tmp_path, script) as rig, rig.agent(wire) as agent:
        fields = {"responses": {"instructions": "Rules"}, "messages": {"system": "Rules"}}.get(wire, {})
        talk = [user("Build")] if fields else [{"role": "system", "content": "Rules"}, user("Build")]
        await agent.call(talk, stream=True, **fields)
        reply, call = rig.events(CallFinished)[0].reply, read(rig)[-1].tool_calls[0].id
        if wire == "chat":
            talk += [reply["choices"][0]["message"], {"role": "tool", "tool_call_id": call, "content": "a"}]
        elif wire == "responses":
            talk += [*reply["output"], {"type": "function_call_output", "call_id": call, "output": "a"}]
        else:
            talk += [
                assistant(reply["content"]),
                user([{"type": "tool_result", "tool_use_id": call, "content": "a"}]),
            ]
        await agent.call(talk, stream=True, **fields)
    said = read(rig)
    assert [message.role for message in said] == ["system", "user", "assistant", "tool", "assistant"]
    assert len(said[2].content) == 3 and said[3].content == (ToolResult(call, (Text("a"),)),)


async def test_a_resume_repeats_nothing_and_a_repeated_remark_is_kept(tmp_path):
    talk = [user("Build"), assistant("Done."), user("Again"), assistant("Done."), user("Again")]
    async with (
        open_rig(tmp_path, in_turn(Say("Done."), Say("Done."), Fail(400))) as rig,
        rig.agent() as agent,
    ):
        for length in (1, 3, 5):
            await agent.call(talk[:length])
    async with open_rig(tmp_path, in_turn(Say("Fixed."))) as rig, rig.agent() as agent:
        await agent.call(talk)
    assert texts(rig) == ["Build", "Done.", "Again", "Done.", "Again", "Fixed."]


async def test_a_fresh_conversation_shows_its_prompt_and_a_changed_system_prompt_appears(tmp_path):
    async with open_rig(tmp_path, in_turn(Say("ok"))) as rig:
        for iteration, system in enumerate(["Old", "Old", "New"], 1):
            async with rig.agent("messages", iteration=iteration) as agent:
                await agent.call([user("Build")], system=system)
    assert texts(rig) == ["Old", "Build", "ok", "Build", "ok", "New", "Build", "ok"]


@pytest.mark.parametrize("wire", ["chat", "messages"])
async def test_trimming_and_empty_replies_repeat_nothing(tmp_path, wire):
    run = Say(calls=[("bash", {})])
    async with open_rig(tmp_path, in_turn(run, run, Say(), Say("ok"))) as rig:
        model, talk = rig.model(wire), [Message.user("Build")]
        for n in range(2):
            reply = (await model.ask(str(n), talk)).message
            talk += [reply, Message("tool", (ToolResult(reply.tool_calls[0].id, (Text(f"long {n}"),)),))]
        whole = list(talk)
        talk[2] = Message("tool", (ToolResult(talk[2].content[0].call_id, (Text("[cut]"),)),))
        more = [(await model.ask("2", talk)).message, Message.user("Go on")]
        last = await model.ask("3", talk + more)
    assert read(rig) == [*whole, *more, last.message]


async def test_moving_marks_and_subagents_keep_the_log_linear(tmp_path):
    def marked(message):
        return user([{"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}])

    tools = [{"name": "big", "description": "x" * 50_000}]
    async with open_rig(tmp_path, in_turn(Say("ok"))) as rig:
        talks = {"main": [], "sub": []}
        for n in range(20):
            async with rig.agent("messages", iteration=n) as agent:
                for name, talk in talks.items():
                    talk.append(user(f"{name} {n}"))
                    await agent.call([*talk[:-1], marked(talk[-1])], tools=tools, metadata={"n": n})
                    talk.append(assistant("ok"))
    assert [len(start.messages) for start in rig.events(CallStarted)] == [1, 1] + [2] * 38
    assert sum(path.stat().st_size for path in (tmp_path / "blobs").iterdir()) < 60_000
    assert texts(rig) == [text for n in range(20) for name in talks for text in (f"{name} {n}", "ok")]


async def test_an_image_is_a_blob_that_can_be_opened(tmp_path):
    url = f"data:image/png;base64,{base64.b64encode(b'picture').decode()}"
    async with open_rig(tmp_path, in_turn(Say("ok"))) as rig, rig.agent("responses") as agent:
        await agent.call([user([{"type": "input_image", "image_url": url}])])
    (image,) = read(rig)[0].content
    assert isinstance(image, Image) and rig.bus.blobs.get(image.blob) == b"picture"


AWKWARD = ["a", "b", "x" * 20_000, "data:image/png;base64,QUJD", "data:;base64,no!", None, 0, {"$blob": "x"}]
values = st.sampled_from([*AWKWARD, {"type": "base64", "data": "QUJDRA"}, [{"type": "image", "source": 1}]])
items = st.builds(user, values) | st.builds(assistant, values) | values


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.integers(0, 20), st.lists(items, max_size=7), values), max_size=8
    )
)
def test_every_request_can_be_rebuilt_however_conversations_branch(steps):
    spec, history, talks, bodies = resolve_model("ollama/x"), History(), [[]], {}
    with tempfile.TemporaryDirectory() as folder, Bus(log := Path(folder, "log"), Path(folder, "b")) as bus:
        transcript = Transcript(bus.blobs)
        for parent, kept, new, field in steps:
            talks.append(talk := talks[parent % len(talks)][:kept] + new)
            request = Request(spec, "chat", {"field": to_json(field)}, [to_json(item) for item in talk], b"")
            start = history.publish(Account(bus, "system", "system", 1, spec), request)
            bodies[start.seq] = {"field": field, "messages": talk}
            assert len(start.messages) <= len(new)
            transcript.feed(start)
        events = list(LogReader(log).read())
        assert {call: rebuild_request(events, call, bus.blobs) for call in bodies} == bodies
