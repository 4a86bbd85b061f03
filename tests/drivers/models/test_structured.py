from typing import Annotated, Literal

import msgspec
import pytest

from bus.errors import BadAnswer
from bus.message import Message
from drivers.models.scripted import Say
from drivers.models.structured import ask_for
from tests.support.gateway import in_turn, open_rig

pytestmark = pytest.mark.anyio
ASK = [Message.user("Judge it.")]
GOOD = '{"status": "fail", "score": 0.5}'


class Ruling(msgspec.Struct):
    status: Literal["pass", "fail"]
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    note: str = ""


@pytest.mark.parametrize("wire", ["chat", "messages"])
async def test_the_schema_is_sent_in_the_form_that_providers_enforce(tmp_path, wire):
    async with open_rig(tmp_path, in_turn(Say(f'{{"answer": [{GOOD}]}}'))) as rig:
        assert await ask_for(rig.model(wire), "k", ASK, list[Ruling]) == [Ruling("fail", 0.5)]
    ruling = rig.server.requests[0].schema["$defs"]["Ruling"]
    assert ruling["required"] == ["status", "score", "note"] and ruling["additionalProperties"] is False
    assert set(ruling["properties"]["score"]) == {"type", "description"}


@pytest.mark.parametrize("wire", ["chat", "messages"])
async def test_a_mapping_with_free_keys_is_not_closed_by_mistake(tmp_path, wire):
    async with open_rig(tmp_path, in_turn(Say('{"a": 1}'))) as rig:
        assert await ask_for(rig.model(wire), "k", ASK, dict[str, int]) == {"a": 1}
    assert "integer" in str(rig.server.requests[0].body)


@pytest.mark.parametrize(
    "text",
    [
        f"See [1] and {{this}}:\n```json\n{GOOD}\n```\nBye.",
        f'<think>{{"status": "pass", "score": 1}}</think>{GOOD}',
    ],
)
async def test_prose_around_the_json_needs_no_repair(tmp_path, text):
    async with open_rig(tmp_path, in_turn(Say(text))) as rig:
        assert await ask_for(rig.model(), "k", ASK, Ruling) == Ruling("fail", 0.5)
    assert len(rig.server.requests) == 1


@pytest.mark.parametrize(
    "bad",
    [
        Say("Does not Pass"),
        Say('{"status": "Does not Pass", "score": 0}'),
        Say('{"status": "pass", "score": 7}'),
        Say('{"status": "pass", "score": NaN}'),
        Say(f'{{"status": "pass", "score": 1}} or rather {GOOD}'),
        Say(GOOD, truncated=True),
        Say(refused=True),
    ],
)
async def test_a_bad_answer_gets_one_repair_and_is_then_an_error(tmp_path, bad):
    async with open_rig(tmp_path, in_turn(bad, Say(GOOD), bad)) as rig:
        assert await ask_for(rig.model(), "mended", ASK, Ruling) == Ruling("fail", 0.5)
        with pytest.raises(BadAnswer):
            await ask_for(rig.model(), "hopeless", ASK, Ruling)
    assert [len(request.messages) for request in rig.server.requests] == [1, 3, 1, 3]
