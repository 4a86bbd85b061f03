"""HTTP to the providers."""

import io
import urllib.request
from contextlib import AbstractAsyncContextManager, suppress
from functools import lru_cache

import aiohttp
import anyio
from yarl import URL

from drivers.gateway.account import Request
from drivers.gateway.call import Call, Relay
from drivers.gateway.keys import redact
from drivers.gateway.refusals import Refusal, classify
from drivers.models.served import credentials
from drivers.models.urls import api_root, is_loopback
from drivers.models.wires import DIALECTS
from drivers.models.wires.base import MAX_REPLY, TOO_LARGE

_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_NOT_WRITTEN = "Can not write request body"  # aiohttp has no class for it
_NETWORK = (aiohttp.ClientError, TimeoutError)


class Upstream:
    def __init__(self, silent_seconds: float) -> None:
        self._session = aiohttp.ClientSession(
            # Many servers close an idle connection after 5 s, and a request that meets that is in doubt.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=20, sock_read=silent_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    def _open(
        self, request: Request, key: str | None, path: str
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        spec, body = request.spec, request.body
        url, proxy = _route(api_root(spec.base_url, request.wire) + path + request.query)
        headers = {"content-type": "application/json", "user-agent": "fixloop", **request.headers}
        headers |= credentials(spec, key, request.wire == "messages", headers.get("anthropic-beta", ""))
        if version := request.headers.get("anthropic-version"):  # an agent reads the version that it asks for
            headers["anthropic-version"] = version
        data = io.BytesIO(body) if len(body) > 2**20 else body  # sent in pieces, as aiohttp asks
        return self._session.post(url, data=data, headers=headers, proxy=proxy, allow_redirects=False)

    async def unmetered(self, request: Request, key: str | None, path: str) -> tuple[int, bytes] | None:
        """The status and body of a request that is not billed, or None if there is no answer."""
        with suppress(*_NETWORK), anyio.fail_after(60):
            async with self._open(request, key, path) as response:
                return response.status, await _body(response)
        return None

    async def attempt(self, call: Call, relay: Relay | None) -> None:
        """Send the request once. The call is then finished, unless it was turned away unbilled."""
        call.billable, call.refusal, call.status = True, None, None
        try:
            async with self._open(call.request, call.key, DIALECTS[call.request.wire].path) as response:
                call.status, call.headers = response.status, response.headers
                if response.status >= 300:
                    call.billable = False
                    await _read_refusal(call, response)
                    return
                if "text/event-stream" in response.headers.get("content-type", ""):
                    await _read_stream(call, response, relay)
                else:
                    call.body = await _body(response)
                call.finish()
        except _NETWORK as error:
            why = _why(error, call.key)
            if call.status is None and (isinstance(error, _NEVER_SENT) or _NOT_WRITTEN in why):
                call.billable, call.refusal = False, Refusal("down", f"no connection ({why})")
            else:
                call.finish(f"the connection broke ({why})")


async def _body(response: aiohttp.ClientResponse) -> bytes:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_REPLY:
            raise aiohttp.ClientPayloadError(TOO_LARGE)
    return b"".join(chunks)


async def _read_refusal(call: Call, response: aiohttp.ClientResponse) -> None:
    body = b""
    with suppress(*_NETWORK), anyio.move_on_after(30):
        body = redact(await _body(response), call.key)
    call.refusal = classify(response.status, response.headers, body, call.request.spec.subscription)


async def _read_stream(call: Call, response: aiohttp.ClientResponse, relay: Relay | None) -> None:
    call.stream = stream = DIALECTS[call.request.wire].stream()
    protocol = response.connection.protocol if response.connection else None
    if protocol is not None and response.headers.get("server") == "llama.cpp":
        # It hangs up after a stream without saying so, and the next call would be in doubt.
        protocol.force_close()
    while not stream.done and (chunk := await response.content.readany()):
        stream.feed(chunk)
        if stream.done:
            call.finish()  # before the agent can act on the reply, or hang up
        if relay:
            await relay.write(response.headers, redact(chunk, call.key) if stream.error else chunk)
    stream.close()
    if not response.content.at_eof():
        with anyio.move_on_after(0.25):  # only a connection that is read to its end can be used again
            await response.content.read()


def _why(error: Exception, key: str | None) -> str:
    """Not the error's own text where that holds a URL, which for a proxy may have a password in it."""
    said = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
    return redact((said or type(error).__name__).encode(errors="replace"), key)[:200].decode(errors="replace")


@lru_cache(maxsize=256)
def _route(address: str) -> tuple[URL, str | None]:
    """aiohttp's own `trust_env` would look for the proxy in a thread, on every request."""
    url = URL(address)
    if is_loopback(address) or urllib.request.proxy_bypass(url.host or ""):
        return url, None
    proxy = urllib.request.getproxies().get(url.scheme)
    return url, f"http://{proxy}" if proxy and "://" not in proxy else proxy
