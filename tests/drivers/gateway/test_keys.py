import pytest

from bus.errors import InputError
from drivers.gateway.keys import Keys, redact
from drivers.models.roster import resolve_model


def test_an_override_comes_first_and_only_for_its_provider(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " from-env\r\n")
    assert Keys({"openai": "given"}).for_model(resolve_model("opus")) == "from-env"
    assert Keys({"anthropic": "given"}).for_model(resolve_model("opus")) == "given"


def test_a_missing_key_names_its_variable_unless_none_is_needed():
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        Keys().for_model(resolve_model("opus"))
    assert Keys().for_model(resolve_model("opus", base_url="http://127.0.0.1:1")) is None
    assert Keys().for_model(resolve_model("ollama/x")) is None


@pytest.mark.parametrize("key", ["secret\nmore", "“secret”"])
def test_a_mangled_key_is_refused_and_not_shown(key):
    with pytest.raises(InputError) as raised:
        Keys({"anthropic": key}).for_model(resolve_model("opus"))
    assert "secret" not in str(raised.value)


def test_a_stand_in_key_leaves_other_words_whole():
    assert redact(b"key x exceeds the context", "x") == b"key [key] exceeds the context"
