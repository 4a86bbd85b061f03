"""What the GUI agent sees of a page, and what it can do to it."""

import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

import anyio
import msgspec

from bus.value import Value
from drivers.formats.vision2web.workflow import Resolution
from drivers.web.faults import AppFault, Misuse, NotYet
from drivers.web.proxy import ORIGIN

if TYPE_CHECKING:
    from drivers.web.tab import Tab

T = TypeVar("T")

MAX_CONTROLS = 200
MAX_PAGE_HEIGHT = 16_000  # Chromium draws no taller picture
MAX_TEXT = 12_000
MAX_WAIT_SECONDS = 10
LOOKS = 20  # at a page that is loading anew each time

Verb = Literal[
    "click", "double_click", "hover", "type", "select", "press", "scroll", "drag", "wait", "back", "reload"
]
Point = tuple[float, float]  # in percent of the window

_DIRECTIONS = {
    "down": (0, 0.8),
    "up": (0, -0.8),
    "right": (0.8, 0),
    "left": (-0.8, 0),
    "bottom": (0, 100),
    "top": (0, -100),
}
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "del": "Delete"} | {
    name.lower(): name for name in ("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown")
}


class Target(Value, frozen=True):
    """A control as it is known again in another build."""

    role: str
    name: str
    near: str = ""  # the words around it, where its name does not tell it from others

    def __str__(self) -> str:
        return f'{self.role} "{self.name}"' + (f' near "{self.near}"' if self.near else "")


class Control(Target, frozen=True):
    state: str = ""
    box: tuple[float, float, float, float] | None = None  # None if it takes scrolling to see

    @property
    def target(self) -> Target:
        return Target(self.role, self.name, self.near)


class Action(Value, frozen=True, omit_defaults=True):
    verb: Verb
    target: Target | None = None
    text: str = ""
    point: Point | None = None

    def __str__(self) -> str:
        text = f'"{" ".join(self.text.split())}"' if self.text or self.verb == "type" else ""
        at = f"{self.point[0]:g}% across, {self.point[1]:g}% down" if self.point else ""
        joint = {"type": "into", "select": "in", "press": "on", "scroll": "over"}.get(self.verb, "")
        words = (self.verb.replace("_", "-").capitalize(), text, joint if self.target else "", self.target)
        return " ".join(map(str, filter(None, (*words, at and ("to" if self.verb == "drag" else "at"), at))))


class _Listing(Value, frozen=True):
    controls: tuple[Control, ...]
    top: float
    height: float


@dataclass(frozen=True)
class View:
    picture: bytes  # a PNG of the window, without marks
    controls: tuple[Control, ...]
    path: str
    top: int
    height: int  # of the whole page

    @property
    def outline(self) -> str:
        """The same for two pages that offer the same controls in the same state."""
        listed = [(each.role, each.name, each.near, each.state) for each in self.controls]
        return hashlib.sha256(msgspec.json.encode(listed)).hexdigest()[:32]

    def find(self, target: Target) -> int | None:
        """The one control that is meant, if there is no doubt."""
        found = [at for at, control in enumerate(self.controls) if control.target == target]
        return found[0] if len(found) == 1 else None


class Screen:
    """A tab, operated as a person would. A NotYet or Misuse from `perform` says why nothing happened."""

    def __init__(self, tab: "Tab", window: Resolution) -> None:
        self.tab, self.window = tab, window

    async def look(self) -> View:
        """At the page, once it has come to rest."""
        return await self._steadily(self._look)

    async def _look(self) -> View:
        await self.tab.rest()
        listing = msgspec.convert(await self.tab.screen("controls", MAX_CONTROLS), _Listing)
        path = self.tab.page.url.removeprefix(ORIGIN)[:200]
        return View(await self.tab.glance(), listing.controls, path, int(listing.top), int(listing.height))

    async def words(self) -> str:
        """The text that a person could read, on the whole page."""
        runs = await self._steadily(lambda: self.tab.screen("words"))
        text = " | ".join(text for text, _ in runs).encode(errors="replace").decode()
        return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]} [and more]"

    async def capture(self, view: View, whole: bool) -> bytes:
        clip = (0, 0, self.window.width, MAX_PAGE_HEIGHT) if whole and view.height > MAX_PAGE_HEIGHT else None
        return await self._steadily(lambda: self.tab.screenshot(clip, full_page=whole))

    async def _steadily(self, read: Callable[[], Awaitable[T]]) -> T:
        for _ in range(LOOKS):
            try:
                return await read()
            except NotYet as error:
                why = str(error)
                async with self.tab.guarded():
                    await self.tab.page.wait_for_load_state(timeout=0)
        raise AppFault(f"The page cannot be read: {why}.")

    async def perform(self, action: Action, control: int | None) -> None:
        """`control` is the place of the action's target in the last view."""
        tab, mouse = self.tab, self.tab.page.mouse
        query = None if control is None else [{"by": "listed", "index": control}]
        match action.verb:
            case "click" | "double_click" | "hover":
                x, y = await self._aim(query, action.point, enabled=action.verb != "hover")
                async with tab.guarded():
                    click = {"click": mouse.click, "double_click": mouse.dblclick}.get(action.verb)
                    await (click(x, y) if click else mouse.move(x, y))
            case "type":
                await self._type(query, action.text)
            case "select" if query:
                await tab.screen("choose", query, action.text)
            case "press":
                if query:
                    await tab.screen("focus", query)
                async with tab.guarded():
                    await tab.page.keyboard.press(_chord(action.text))
            case "scroll":
                await self._scroll(query, action)
            case "drag" if query and action.point:
                start, end = await self._aim(query, None), await self._aim(None, action.point)
                async with tab.guarded():
                    await mouse.move(*start)
                    await mouse.down()
                    await mouse.move(*end, steps=8)
                    await mouse.up()
            case "wait":
                # The case asks for time to pass. Waiting for the page is `look`'s business.
                asked = re.search(r"\d+(\.\d+)?", action.text)
                await anyio.sleep(min(MAX_WAIT_SECONDS, float(asked[0]) if asked else 1))
            case "back":
                async with tab.guarded():
                    await tab.page.go_back(timeout=0)
            case "reload":
                await tab.load(None)
            case _:
                raise Misuse(f"{action.verb} needs a control{' and a point' * (action.verb == 'drag')}")

    async def _aim(self, query: object, point: Point | None, enabled: bool = False) -> Point:
        if query:
            x, y = await self.tab.screen("aim", query, enabled)
            return x, y
        if point is None:
            raise Misuse("it needs a control or a point")
        return point[0] * (self.window.width - 1) / 100, point[1] * (self.window.height - 1) / 100

    async def _type(self, query: object, text: str) -> None:
        keyboard = self.tab.page.keyboard
        if query:
            await self._aim(query, None, enabled=True)  # no one types into a field that is covered
            if not await self.tab.screen("prepareToFill", query, text):
                return
        async with self.tab.guarded():
            # The last letter is a real key, for apps that listen for keys and not for input.
            if text[:-1]:
                await keyboard.insert_text(text[:-1])
            await (keyboard.type(text[-1]) if text else keyboard.press("Delete"))

    async def _scroll(self, query: object, action: Action) -> None:
        if (direction := _DIRECTIONS.get(action.text.strip().lower() or "down")) is None:
            raise Misuse(f"scroll takes one of {', '.join(_DIRECTIONS)}")
        x, y = await self._aim(query, action.point or (50, 50))
        async with self.tab.guarded():
            await self.tab.page.mouse.move(x, y)
            await self.tab.page.mouse.wheel(
                direction[0] * self.window.width, direction[1] * self.window.height
            )


def _chord(text: str) -> str:
    keys = re.split(r"(?<=[^+])\+(?=.)", text.strip() or "Space")
    return "+".join(_KEYS.get(key.lower(), key[0].upper() + key[1:] if key[1:] else key) for key in keys)
