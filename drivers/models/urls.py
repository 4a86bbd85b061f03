"""Base URLs, in whichever form a user copied them."""

import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from bus.errors import InputError
from bus.usage import Wire

_ENDPOINT = re.compile(r"/(chat/completions|responses|messages)$")


def checked_base_url(url: str, where: str) -> str:
    """The URL without a trailing slash. No message repeats it, since a wrong one may hold a key."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        sound = (
            parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        sound = False
    if not sound or re.search(r"[\s\x00-\x1f\\]", url):
        raise InputError(f"{where} is not an http or https URL. Write it like http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise InputError(
            f"{where} has a user name, a password or a query, and would be stored in the run's log. "
            "Leave that part out, and give a key with --api-key or the provider's variable."
        )
    return f"{parts.scheme}://{parts.netloc}{_ENDPOINT.sub('', parts.path.rstrip('/'))}"


@lru_cache(maxsize=256)
def api_root(base_url: str, wire: Wire) -> str:
    """What an endpoint's path is added to. OpenAI-compatible servers may have a version of their own."""
    base_url = base_url.rstrip("/")
    versioned = r"/v1$" if wire == "messages" else r"/v\d+\w*(/|$)"
    return base_url if re.search(versioned, urlsplit(base_url).path) else f"{base_url}/v1"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
