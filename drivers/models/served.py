"""Asking a server which models it has, which costs nothing and shows that its address and key work."""

from bus.errors import ProviderError, ProviderRefused
from bus.usage import ModelSpec
from drivers.models.urls import api_root, is_loopback
from drivers.models.wires.base import mapping, mappings, parsed, string

ANTHROPIC_VERSION = "2023-06-01"
_OAUTH_BETA = "oauth-2025-04-20"


def credentials(spec: ModelSpec, key: str | None, messages: bool, betas: str = "") -> dict[str, str]:
    """The headers that say who calls. `messages` is whether the call is in Anthropic's protocol."""
    headers = {"anthropic-version": ANTHROPIC_VERSION} if messages else {}
    if key and messages and not spec.subscription:
        headers["x-api-key"] = key
    elif key:
        headers["authorization"] = f"Bearer {key}"
    if messages and spec.subscription and "oauth-" not in betas:
        betas = f"{betas},{_OAUTH_BETA}".lstrip(",")
    return headers | ({"anthropic-beta": betas} if betas else {})


async def list_served_models(spec: ModelSpec, key: str | None, timeout: float = 10) -> list[str]:
    """Raises ProviderRefused for a bad key, and ProviderError if there is no list to be had."""
    import openai

    root = api_root(spec.base_url, spec.wire)
    messages = spec.wire == "messages"
    headers: dict[str, str | openai.Omit] = {"Authorization": openai.Omit()}
    headers |= {name.title(): value for name, value in credentials(spec, key, messages).items()}
    http = openai.DefaultAsyncHttpxClient(trust_env=not is_loopback(root), follow_redirects=False)
    try:
        async with openai.AsyncOpenAI(
            api_key="unused", base_url=root, timeout=timeout, max_retries=0, http_client=http
        ) as client:
            page = await client.models.with_raw_response.list(
                extra_headers=headers, extra_query={"limit": 1000} if messages else None
            )
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        way_out = f"Check {spec.key_env or '--api-key'}."
        raise ProviderRefused(f"{root} refused the key with status {error.status_code}. {way_out}") from None
    except openai.APIStatusError as error:
        raise ProviderError(f"{root}/models answered {error.status_code}. Check the base URL.") from None
    except openai.APIConnectionError:
        raise ProviderError(f"{root} cannot be reached. Start the server, or check the base URL.") from None
    listed = mapping(parsed(page.content)).get("data")
    if not isinstance(listed, list):
        raise ProviderError(f"{root}/models did not answer with a list of models. Check the base URL.")
    return [string(model.get("id")) for model in mappings(listed)]
