import os
import select
import signal
import socket

import anyio
import pytest
from aiohttp import web

from bus.errors import BrowserError
from drivers.web import browser as browser_module
from drivers.web.browser import Browser
from drivers.web.tab import Tab, open_tab
from tests.support.scoring import assert_all_pass, score_page

pytestmark = pytest.mark.anyio

TRY_OTHER_PORTS = """async ([tcp, udp]) => {
  const peer = new RTCPeerConnection({iceServers: [
    {urls: `stun:127.0.0.1:${udp}`},
    {urls: [`turn:127.0.0.1:${tcp}?transport=tcp`, `turn:127.0.0.1:${udp}`], username: "a", credential: "b"},
  ]});
  peer.createDataChannel("x");
  await peer.setLocalDescription();
  return (await Promise.allSettled([
    fetch(`http://127.0.0.1:${tcp}/`, {mode: "no-cors"}),
    fetch(`http://localhost:${tcp}/`, {mode: "no-cors"}),
    new Promise((ok, no) => Object.assign(new WebSocket(`ws://127.0.0.1:${tcp}`), {onopen: ok, onerror: no})),
    new WebTransport(`https://127.0.0.1:${udp}`).ready,
    new Promise((_, no) => {
      peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && no();
      setTimeout(no, 2000);
    }),
  ])).map((outcome) => outcome.status);
}"""


@pytest.fixture
async def dial():
    async def echo(request):
        await (line := web.WebSocketResponse()).prepare(request)
        await line.send_str((await line.receive_str()).upper())
        return line

    async def home(request):
        return web.Response(text="<p>home", content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/", home), web.get("/echo", echo)])
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield lambda: anyio.connect_tcp(*runner.addresses[0])
    await runner.cleanup()


async def test_a_page_reaches_its_app_by_websocket_and_no_other_port_by_any_means(scoring_tools, dial):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        async with open_tab(scoring_tools.browser, dial, 400, 300) as tab:
            await tab.load("/")
            echoed = await tab.page.evaluate("""() => new Promise((done) => {
                const line = new WebSocket("ws://localhost:3000/echo");
                line.onopen = () => line.send(location.origin);
                line.onmessage = (message) => done(message.data);
            })""")
            outcomes = await tab.page.evaluate(TRY_OTHER_PORTS, [tcp.getsockname()[1], udp.getsockname()[1]])
        assert echoed == "HTTP://LOCALHOST:3000"
        assert set(outcomes) == {"rejected"}
        assert select.select([tcp, udp], [], [], 0)[0] == []


async def test_a_wrong_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("FIXLOOP_CHROMIUM", str(tmp_path / "nothing"))
    async with Browser() as browser:
        with pytest.raises(BrowserError, match="FIXLOOP_CHROMIUM"):
            await browser.ready()


def kill_browser_at_load(monkeypatch, times):
    load, killed = Tab.load, []

    async def load_and_kill(tab, path):
        await load(tab, path)
        if len(killed) < times:
            session = await tab.page.context.browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            killed.append(next(process["id"] for process in processes if process["type"] == "browser"))
            os.kill(killed[-1], signal.SIGKILL)

    monkeypatch.setattr(Tab, "load", load_and_kill)
    return killed


async def test_a_killed_browser_is_replaced_and_the_check_repeated(scoring_tools, tmp_path, monkeypatch):
    killed = kill_browser_at_load(monkeypatch, 1)
    assert_all_pass(
        await score_page(scoring_tools, tmp_path, "<p>hi", {"a": 'page.find("p").expect_text("hi")'})
    )
    assert killed


@pytest.mark.slow
async def test_a_browser_that_keeps_dying_is_an_error_not_a_failure(scoring_tools, tmp_path, monkeypatch):
    kill_browser_at_load(monkeypatch, 99)
    verdicts = await score_page(scoring_tools, tmp_path, "<p>hi", {"a": 'page.find("p").expect_text("no")'})
    assert verdicts["a"].status == "error"


@pytest.mark.slow
async def test_a_browser_that_has_served_enough_is_closed_after_its_last_page(monkeypatch, dial):
    monkeypatch.setattr(browser_module, "CONTEXTS_PER_LAUNCH", 1)
    async with Browser(2) as browser:
        async with browser.context(dial, 200, 200) as old, browser.context(dial, 200, 200) as new:
            assert old.browser is not new.browser and old.browser.is_connected()
        assert not old.browser.is_connected()


@pytest.mark.slow
async def test_waiting_for_a_page_is_not_charged_to_the_app(scoring_tools, tmp_path, dial):
    async def occupy():
        async with scoring_tools.browser.context(dial, 200, 200):
            await anyio.sleep(11)

    async with anyio.create_task_group() as tasks:
        for _ in range(scoring_tools.browser.max_pages):
            tasks.start_soon(occupy)
        assert_all_pass(
            await score_page(scoring_tools, tmp_path, "<p>hi", {"a": "page.text()"}, check_seconds=10)
        )
