"""From the name that a user gives a model to all that is needed to call it."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from bus.errors import InputError
from bus.usage import ModelSpec, Price, Wire
from drivers import userfiles
from drivers.models.urls import checked_base_url
from drivers.places import config_dir

_BUILT_IN = Path(__file__).with_name("rosters")
_OURS = ("model", "messages", "system", "tools", "input", "instructions")


class _Settings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What a provider sets for all its models, and a model may set for itself."""

    wire: Wire | None = None
    base_url: str | None = None
    key_env: str | None = None
    key_required: bool | None = None
    price: Price | None = None
    max_output_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    options: dict[str, Any] | None = None
    scripted: bool | None = None
    sees_images: bool | None = None


class _Model(_Settings, kw_only=True):
    provider: str
    id: Annotated[str, msgspec.Meta(min_length=1)]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    providers: dict[str, _Settings] = {}
    models: dict[str, _Model] = {}


def resolve_model(name: str, *, base_url: str | None = None) -> ModelSpec:
    """`name` is an alias or provider/id. With `base_url`, a key is sent if there is one, and not required."""
    roster = _read_all()
    name = name.strip()
    if base_url is not None:
        base_url = checked_base_url(base_url, "The base URL")
    return _spec(name, roster.models.get(name.lower()) or _by_id(name, roster), roster, base_url)


def moved_to(spec: ModelSpec, base_url: str) -> ModelSpec:
    url = checked_base_url(base_url, "The base URL")
    return msgspec.structs.replace(spec, base_url=url, key_required=False, moved=True)


def provider_of(name: str) -> str:
    roster = _read_all()
    return (roster.models.get(name.strip().lower()) or _by_id(name.strip(), roster)).provider


def list_models() -> list[ModelSpec]:
    """Every alias that needs no base URL to be given."""
    roster = _read_all()
    return [
        _spec(alias, model, roster, None)
        for alias, model in roster.models.items()
        if model.base_url or roster.providers[model.provider].base_url
    ]


def _by_id(name: str, roster: _File) -> _Model:
    provider, slash, exact = name.partition("/")
    if not slash:
        owner = next((model.provider for model in roster.models.values() if model.id == name), None)
        way_out = f"Did you mean '{owner}/{name}'?" if owner else userfiles.suggest(name, roster.models)
        raise InputError(f"There is no model {name!r}. {way_out} Any other model is written provider/id.")
    provider = _provider_name(provider)
    if provider not in roster.providers:
        raise InputError(
            f"Model {name!r} names no known provider. {userfiles.suggest(provider, roster.providers)} "
            "For any OpenAI-compatible server, use openai/ID with --base-url."
        )
    if not exact.strip():
        raise InputError(f"Model {name!r} has no id. Write it as {provider}/ID.")
    return _Model(provider=provider, id=exact.strip())


def _spec(name: str, model: _Model, roster: _File, base_url: str | None) -> ModelSpec:
    settings = _overlay(roster.providers[model.provider], model)
    if not (url := base_url or settings.base_url):
        raise InputError(f"Model {name!r} has no base URL. Give --base-url, or set base_url in its roster.")
    return ModelSpec(
        name=name,
        provider=model.provider,
        id=model.id,
        wire=settings.wire or _usual_wire(url),
        base_url=url,
        key_env=settings.key_env,
        key_required=base_url is None and settings.key_env is not None and settings.key_required is not False,
        moved=base_url is not None,
        price=settings.price,
        max_output_tokens=settings.max_output_tokens,
        options=settings.options or {},
        scripted=bool(settings.scripted),
        sees_images=settings.sees_images is not False,
    )


def _usual_wire(url: str) -> Wire:
    """OpenAI's newer models refuse tools in Chat Completions, which is all that many other servers speak."""
    return "responses" if f".{urlsplit(url).hostname}".endswith(".api.openai.com") else "chat"


def _overlay(under: _Settings, over: _Settings) -> _Settings:
    given = {name: value for name in under.__struct_fields__ if (value := getattr(over, name)) is not None}
    given["options"] = (under.options or {}) | (over.options or {})
    return msgspec.structs.replace(under, **given)


def _provider_name(name: str) -> str:
    return name.strip().lower().replace("llama.cpp", "llamacpp")


def _files() -> list[Path]:
    """A later file wins."""
    files = sorted(_BUILT_IN.glob("*.toml"))
    if single := userfiles.find(config_dir(), "models.toml"):
        files.append(single)
    if (folder := userfiles.find(config_dir(), "models")) and folder.is_dir():
        own = sorted(folder.iterdir())
        files += [path for path in own if path.suffix.lower() == ".toml" and not path.name.startswith(".")]
    named = os.environ.get("FIXLOOP_MODELS", "").split(os.pathsep)
    return files + [Path(name).expanduser() for name in named if name]


def _read_all() -> _File:
    roster = _File()
    places: dict[str, str] = {}
    for path in _files():
        file = userfiles.read_toml(path, _File)
        for name, provider in file.providers.items():
            _check(provider, f"{path}, field providers.{name}")
            name = _provider_name(name)
            roster.providers[name] = _overlay(roster.providers.get(name, _Settings()), provider)
        for alias, model in file.models.items():
            places[alias.lower()] = f"{path}, field models.{alias}"
            _check(model, places[alias.lower()])
            model.provider = _provider_name(model.provider)
            roster.models[alias.lower()] = model
    for alias, model in roster.models.items():
        if model.provider not in roster.providers:
            way_out = userfiles.suggest(model.provider, roster.providers)
            raise InputError(f"{places[alias]}.provider: there is no provider {model.provider!r}. {way_out}")
    return roster


def _check(settings: _Settings, where: str) -> None:
    if settings.base_url is not None:
        settings.base_url = checked_base_url(settings.base_url, f"{where}.base_url")
    if settings.key_env is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", settings.key_env):
        raise InputError(f"{where}.key_env is not the name of a variable. Name the one that holds the key.")
    rates = msgspec.structs.astuple(settings.price) if settings.price else ()
    if any(rate is not None and not 0 <= rate < math.inf for rate in rates):
        raise InputError(f"{where}.price has an impossible rate. Give US dollars for a million tokens.")
    for option in _OURS:
        if option in (settings.options or {}):
            raise InputError(f"{where}.options sets {option!r}, which fixloop fills in. Remove it.")
