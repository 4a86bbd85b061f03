"""The baseline of benchmarks/vision2web.py: only Playwright, with no sandbox, model, marks or log.

python benchmarks/vision2web_bare.py TASK LAUNCH_OPTIONS PAGES
"""

import asyncio
import json
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from playwright.async_api import Browser, async_playwright


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


async def walk(browser: Browser, url: str, group: dict[str, Any], turns: asyncio.Semaphore) -> None:
    async with turns, await browser.new_context(viewport=group["resolution"]) as context:
        page = await context.new_page()
        await page.goto(url)
        await page.screenshot()
        for done in range(len(group["content"]) + 1):
            if done:
                modal = page.locator(":modal")
                await (modal if await modal.count() else page).get_by_role("button").first.click()
                await page.screenshot()
                if await page.evaluate("document.documentElement.scrollHeight > innerHeight + 1"):
                    await page.screenshot(full_page=True, animations="disabled")
            for capture in group["prototype"].values():
                if capture["idx"] == done:
                    await page.screenshot(full_page=capture["fullpage"], animations="disabled")


async def main(task: Path, launch: dict[str, Any], pages: int) -> None:
    site = min((task / "golden_output").rglob("index.html"), key=lambda path: len(path.parts)).parent
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(site)))
    Thread(target=server.serve_forever, daemon=True).start()
    url, turns = f"http://127.0.0.1:{server.server_port}/", asyncio.Semaphore(pages)
    async with async_playwright() as playwright, await playwright.chromium.launch(**launch) as browser:
        groups = json.loads((task / "workflow.json").read_bytes())
        await asyncio.gather(*(walk(browser, url, group, turns) for group in groups))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), json.loads(sys.argv[2]), int(sys.argv[3])))
