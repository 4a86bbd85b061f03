import pytest

from bus.errors import InputError
from bus.usage import Price
from drivers.models.roster import list_models, resolve_model
from drivers.models.urls import api_root

OWN = """
[providers.lab]
base_url = "http://127.0.0.1:9000/"
key_env = "LAB_KEY"
options = { temperature = 0, seed = 1 }

[models.Big]
provider = "Lab"
id = "org/Big-70B"
price = { input = 1, output = 2.5 }
options = { seed = 2 }
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXLOOP_CONFIG", str(tmp_path))
    return tmp_path


def test_aliases_and_ids_resolve():
    sonnet = resolve_model("Sonnet")
    assert (sonnet.provider, sonnet.wire, sonnet.key_required) == ("anthropic", "messages", True)
    assert resolve_model("vllm/Org/Name").id == "Org/Name"
    assert resolve_model("llama.cpp/x").provider == "llamacpp"
    assert resolve_model("scripted/demo", base_url="http://127.0.0.1:1").scripted


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("sonet", "'sonnet'"),
        ("antropic/x", "'anthropic'"),
        ("openai/", "openai/ID"),
        ("", "provider/id"),
        ("scripted/x", "--base-url"),
    ],
)
def test_an_unknown_model_gets_a_way_out(name, way_out):
    with pytest.raises(InputError, match=way_out):
        resolve_model(name)


@pytest.mark.parametrize("name", ["opus", "openai/x"])
@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_base_url_works_however_it_ends(name, tail):
    spec = resolve_model(name, base_url=f"http://127.0.0.1:8080{tail}")
    assert api_root(spec.base_url, spec.wire) == "http://127.0.0.1:8080/v1" and not spec.key_required


def test_a_servers_own_version_is_kept():
    assert api_root("http://127.0.0.1/v1beta/openai", "chat") == "http://127.0.0.1/v1beta/openai"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:80",
        "ftp://h",
        "http://",
        "http://h:x",
        "http://[h",
        "http://a b",
        "http://me:secret@h",
        "http://h?key=secret",
    ],
)
def test_a_bad_base_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError) as raised:
        resolve_model("opus", base_url=url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("place", ["models.toml", "Models/own.TOML", "named.toml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_roster_is_found_however_it_was_saved(config, monkeypatch, place, encoding):
    (config / place).parent.mkdir(exist_ok=True)
    (config / place).write_text(OWN, encoding=encoding, newline="\r\n")
    if place == "named.toml":
        monkeypatch.setenv("FIXLOOP_MODELS", str(config / place))
    spec = resolve_model("big")
    assert (spec.id, spec.key_env, spec.price) == ("org/Big-70B", "LAB_KEY", Price(1, 2.5))
    assert spec.options == {"temperature": 0, "seed": 2} and spec in list_models()


def test_a_user_can_change_one_setting_of_a_provider(config):
    (config / "models.toml").write_text('[providers.anthropic]\nkey_env = "WORK_KEY"')
    assert (resolve_model("opus").key_env, resolve_model("opus").wire) == ("WORK_KEY", "messages")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("key_env", "key_evn", "key_env"),
        ('"Lab"', '"lap"', "models.Big.provider"),
        ("input = 1", "input = -1", "price"),
        ("input = 1", "input = nan", "price"),
        ("LAB_KEY", "sk-secret", "key_env"),
        ("seed = 2", "model = 2", "options"),
        ("http://", "", "base_url"),
    ],
)
def test_a_mistake_in_a_roster_names_the_file_and_the_field(config, old, new, said):
    (config / "models.toml").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=f"models.toml.*{said}"):
        resolve_model("big")
