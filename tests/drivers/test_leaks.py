import base64
import codecs
import json
from urllib.parse import quote

import pytest

from bus.verdict import Secrets
from drivers.leaks import LeakGuard, prescribes

SOURCE = """
@check("merges")
def merges(page):
    page.call("setBoard", [[2, 2, 0, 0], [4, 4, 0, 0]])
    page.expect(page.state()["score"], "the score after one move to the left of the board").equals(12)
"""
LINE = 'page.expect(page.state()["score"], "the score after one move'
GUARD = LeakGuard(Secrets((SOURCE,), ("flag{s3cret}", "42", "2048")), public="Build 2048.")


@pytest.mark.parametrize(
    "encode",
    [
        str,
        str.upper,
        quote,
        json.dumps,
        lambda text: text.replace('"', "'").replace("(", " (\n "),
        lambda text: text.encode().hex(),
        lambda text: base64.b64encode(text.encode()).decode(),
        lambda text: base64.encodebytes(b"x" * 40 + b" " + text.encode()).decode(),
        lambda text: codecs.encode(text, "rot13"),
    ],
)
@pytest.mark.parametrize("secret", [LINE, "flag{s3cret}"])
def test_a_secret_is_found_plain_or_encoded(encode, secret):
    assert GUARD.leak_in(f"The app printed this and then stopped: {encode(secret)} and more")


@pytest.mark.parametrize(
    "symptom",
    [
        "With the board [[2, 2, 0, 0], [4, 4, 0, 0]], the score after one move to the left of the board: 0.",
        "The title says 2048, and the score 420.",
        "You can see that the tiles do not merge. The suffix is missing, and the header is not fixed.",
        "Add was clicked. Use of the keyboard changes nothing.",
    ],
)
def test_a_symptom_passes(symptom):
    assert GUARD.leak_in(symptom) is None
    assert prescribes(symptom) is None


@pytest.mark.parametrize(
    "advice",
    [
        "To fix this, double the value.",
        "You should double the value.",
        "Tiles vanish. Change value + 1 to value * 2.",
        "Use localStorage.setItem when saving.",
        "```js\nrow[i] *= 2\n```",
        "It needs const merged = a * 2",
    ],
)
def test_advice_is_found(advice):
    assert prescribes(advice)


def test_words_of_the_requirement_are_not_advice():
    assert prescribes("It says you must sign in.", given="Shows 'You must sign in'.") is None
