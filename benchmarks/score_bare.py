"""The baseline of score.py: the steps of toy-web's checks in plain Playwright. It imports nothing of ours."""

import asyncio
import json
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.async_api import Page, async_playwright

APP = Path(__file__).parents[1] / "samples" / "toy-app"
EMPTY = [0, 0, 0, 0]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


async def play(page: Page, board: list[list[int]], *keys: str) -> None:
    await page.evaluate("rows => __bench.setBoard(rows)", board)
    for key in keys:
        await page.keyboard.press(key)


async def read_board(page: Page) -> None:
    board = await page.evaluate("__bench.state().board")
    await page.locator("[data-bench=board]").bounding_box()
    assert await page.locator(".cell").all_inner_texts() == [str(tile or "") for row in board for tile in row]


async def read_score(page: Page, score: int) -> None:
    assert await page.evaluate("__bench.state().score") == score
    assert await page.locator("[data-bench=score]").inner_text() == str(score)


async def starts_game(page: Page) -> None:
    await read_board(page)
    await read_score(page, 0)
    await play(page, [[8, 8, 16, 0], [32, 0, 0, 0], EMPTY, EMPTY], "ArrowLeft")
    await page.get_by_text("New game").click()
    await read_board(page)
    await read_score(page, 0)
    for _ in range(6):
        await page.get_by_text("New game").click()
        await read_board(page)


async def slides_tiles(page: Page) -> None:
    for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"):
        await play(page, [EMPTY, [0, 8, 16, 0], [0, 0, 32, 0], EMPTY], key)
        await read_board(page)
    await play(page, [[8, 0, 0, 0], EMPTY, EMPTY, EMPTY], "ArrowLeft", "ArrowDown")
    await read_board(page)


async def merges_tiles(page: Page) -> None:
    for board, key in (
        ([[8, 0, 8, 0], EMPTY, EMPTY, EMPTY], "ArrowLeft"),
        ([[4, 4, 4, 4], [0, 8, 8, 8], [0, 32, 16, 16], EMPTY], "ArrowRight"),
        ([EMPTY, [0, 64, 0, 0], EMPTY, [0, 64, 0, 0]], "ArrowUp"),
    ):
        await play(page, board, key)
        await read_board(page)


async def keeps_score(page: Page) -> None:
    await play(page, [[8, 8, 0, 0], [16, 0, 0, 0], [32, 32, 0, 0], EMPTY], "ArrowLeft")
    await read_score(page, 80)
    await page.keyboard.press("ArrowUp")
    await read_score(page, 112)


async def matches_design(page: Page) -> None:
    await play(page, [[2, 4, 8, 16], [32, 64, 128, 1024], EMPTY, [0, 2, 0, 0]])
    await page.screenshot()
    assert "arrow keys" in await page.locator("body").inner_text()
    for tile in ("128", "1024"):
        await page.get_by_text(tile, exact=True).evaluate("label => getComputedStyle(label).fontSize")


async def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=APP))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    turns = asyncio.Semaphore(int(sys.argv[2]))
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**json.loads(sys.argv[1]))

        async def run(steps) -> None:
            async with turns, await browser.new_context(viewport={"width": 640, "height": 640}) as context:
                page = await context.new_page()
                await page.goto(f"http://127.0.0.1:{server.server_port}/")
                await steps(page)

        await asyncio.gather(
            *map(run, (starts_game, slides_tiles, merges_tiles, keeps_score, matches_design))
        )
        await browser.close()


if __name__ == "__main__":
    asyncio.run(main())
