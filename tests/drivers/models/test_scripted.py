"""The scripted server, read by a client that we did not write."""

import openai
import pytest

from bus.errors import ProviderError
from bus.usage import Usage
from drivers.models.roster import resolve_model
from drivers.models.scripted import Say, ScriptedServer, serve_in_thread
from drivers.models.served import list_served_models

SAY = Say("Hello", [("bash", {"command": "ls"})], usage=Usage(200, 800, 0, 100))


def test_the_openai_sdk_puts_its_streams_together():
    with (
        serve_in_thread(lambda _: SAY) as server,
        openai.OpenAI(api_key="x", base_url=f"{server.url}/v1") as sdk,
    ):
        asked = {"messages": [{"role": "user", "content": "Hi"}], "stream_options": {"include_usage": True}}
        with sdk.chat.completions.stream(model="m", **asked) as stream:
            chat = stream.get_final_completion()
        with sdk.responses.stream(model="m", input="Hi") as stream:
            response = stream.get_final_response()
    message = chat.choices[0].message
    assert message.content == response.output_text == "Hello"
    assert message.tool_calls[0].function.arguments == response.output[1].arguments == '{"command":"ls"}'
    assert chat.usage.prompt_tokens == response.usage.input_tokens == 1000
    assert [request.messages[0].text for request in server.requests] == ["Hi", "Hi"]


def test_an_error_in_the_script_is_not_lost():
    with (
        pytest.raises(ZeroDivisionError),
        serve_in_thread(lambda _: 1 / 0) as server,
        openai.OpenAI(api_key="x", base_url=f"{server.url}/v1") as sdk,
        pytest.raises(openai.BadRequestError),
    ):
        sdk.responses.create(model="m", input="Hi")


@pytest.mark.anyio
@pytest.mark.parametrize(("name", "key"), [("openai/x", None), ("openai/x", "key"), ("anthropic/x", "key")])
async def test_a_server_is_asked_for_its_models(name, key):
    async with ScriptedServer(lambda _: SAY, models=["a", "b"]) as server:
        spec = resolve_model(name, base_url=server.url)
        assert await list_served_models(spec, key, timeout=60) == ["a", "b"]
    with pytest.raises(ProviderError):
        await list_served_models(spec, key, timeout=1)
