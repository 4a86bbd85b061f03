"""Photographs one HTML file. The page can load that file and the placeholder picture, and nothing else."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from playwright import async_api as pw

from bus.errors import BrowserError
from drivers.formats.pwp.scoring import program
from drivers.web.browser import Browser
from drivers.web.faults import AppFault, Crashed, Hung, NotYet
from drivers.web.proxy import ORIGIN
from drivers.web.tab import Tab, open_tab

WIDTH, HEIGHT = 1280, 720
SHIFT = 50
MAX_PIXELS = 48 * 10**6
MAX_CHARACTERS = 10**6


@dataclass(frozen=True)
class Shots:
    """PNGs of the whole page: as it is, with each text in a colour of its own, and with those shifted."""

    plain: bytes
    painted: bytes
    shifted: bytes
    texts: list[tuple[str, int]]  # in the document's order, each with the number of its colour


async def photograph(browser: Browser, html: str, assets: Mapping[str, Path], seconds: float) -> Shots:
    """Raises an AppFault if the page is to blame."""
    with suppress(Crashed, Hung):  # the machine can cause these, so they count only if they repeat
        return await _photograph(browser, html, assets, seconds)
    return await _photograph(browser, html, assets, seconds)


async def _photograph(browser: Browser, html: str, assets: Mapping[str, Path], seconds: float) -> Shots:
    async def answer(route: pw.Route) -> None:
        name = urlsplit(route.request.url).path[1:]
        with suppress(pw.Error):
            if name == "index.html":
                # The mark overrules whatever encoding the page names.
                await route.fulfill(body=codecs.BOM_UTF8 + html.encode(), content_type="text/html")
            elif name in assets:
                await route.fulfill(path=assets[name])
            else:
                await route.fulfill(status=404)

    async with open_tab(browser, _nowhere, WIDTH, HEIGHT, hang_seconds=seconds) as tab:
        try:
            async with tab.guarded():
                await tab.page.route(f"{ORIGIN}/**", answer)
                session = await tab.page.context.new_cdp_session(tab.page)
            await tab.load("index.html")
            async with tab.guarded():
                # The three pictures must be of the same page.
                await session.send("Emulation.setScriptExecutionDisabled", {"value": True})
                size = (await session.send("Page.getLayoutMetrics"))["cssContentSize"]
            if size["width"] * size["height"] > MAX_PIXELS:
                raise AppFault(f"The page is too large: {size['width']:,.0f} × {size['height']:,.0f} pixels.")
            plain = await tab.screenshot(full_page=True)
            texts = await _paint(tab, session, 0)
            painted = await tab.screenshot(full_page=True)
            await _paint(tab, session, SHIFT)
            return Shots(plain, painted, await tab.screenshot(full_page=True), texts)
        except NotYet as why:
            raise AppFault(f"The page cannot be photographed: {why}.") from None


async def _paint(tab: Tab, session: pw.CDPSession, shift: int) -> list[tuple[str, int]]:
    """In a world of its own, where the page's scripts have changed nothing."""
    source = f"({program(Path(__file__).with_name('paint.js'))})({shift})"
    async with tab.guarded():
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        world = (await session.send("Page.createIsolatedWorld", {"frameId": frame}))["executionContextId"]
        reply = await session.send(
            "Runtime.evaluate", {"expression": source, "contextId": world, "returnByValue": True}
        )
    if thrown := reply.get("exceptionDetails"):
        raise BrowserError(f"The page's text could not be read: {thrown.get('exception', thrown)}")
    texts = [(text, number) for text, number in reply["result"]["value"]]
    if sum(len(text) for text, _ in texts) > MAX_CHARACTERS:
        raise AppFault(f"The page holds more than {MAX_CHARACTERS:,} characters of text.")
    return texts


async def _nowhere() -> NoReturn:
    raise ConnectionRefusedError
