"""What a web check is given: one fresh tab on the app."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from .elements import Elements, Finder
from .expect import Expectation
from .line import Line, Unmet
from .values import AppList, Box, Colour, Words, conform, show

T = TypeVar("T")


class Bench:
    """The conformance protocol on `window.__bench`. The app may lie here, so confirm it on the screen."""

    def __init__(self, line: Line) -> None:
        self._line = line

    def call(self, name: str, *args: object) -> None:
        """Call a method for its effect, once it exists."""
        self._line.step(f"Call __bench.{name}({', '.join(map(show, args))})")
        self._invoke(name, args)

    def ask(self, name: str, kind: type[T], *args: object) -> T:
        """What a method returns, or a property holds. Anything that is not a `kind` fails the check."""
        answer: T = self._line.until(lambda: conform(self._invoke(name, args), kind, f"__bench.{name}"))
        return answer

    def state(self, field: str, kind: type[T]) -> T:
        """One field of `__bench.state()`, such as `state("board", list[list[int]])`."""

        def attempt() -> T:
            state = self._invoke("state", ())
            if not isinstance(state, dict) or field not in state:
                raise Unmet("__bench.state() is malformed.", f"an object with {show(field)}", show(state))
            value: T = conform(state[field], kind, f"__bench.state().{field}")
            return value

        return self._line.until(attempt)

    def expect_state(self, **fields: object) -> None:
        """Wait until these fields of `__bench.state()` have these values."""
        Expectation(
            self._line, "the state in __bench", lambda: {field: self.state(field, object) for field in fields}
        ).to_equal(fields)

    def _invoke(self, name: str, args: Sequence[object]) -> Any:
        answer = self._line.patiently("bench", "The conformance protocol is missing", name=name, args=args)
        if "threw" in answer:
            raise Unmet(f"__bench.{name} failed.", "it returns normally", answer["threw"])
        return answer["value"]


class Clock:
    """The page's dates, timers and animation frames. CSS animations do not follow it."""

    def __init__(self, line: Line) -> None:
        self._line = line

    def freeze(self, at: str = "2030-01-01T12:00:00") -> None:
        """Stop time at an ISO moment, in UTC unless it says otherwise. Call it before all else."""
        self._line.step(f"Freeze the clock at {at}")
        self._line.ask("freeze", at=at)

    def advance(self, seconds: float) -> None:
        """Move a frozen clock on, firing every timer that falls due."""
        self._line.step(f"Advance the clock by {seconds:g} s")
        self._line.ask("advance", seconds=seconds)


class Page(Finder):
    """The app opens at `/` when it is first needed, so set the seed, clock or viewport before that."""

    def __init__(self, line: Line) -> None:
        super().__init__(line)
        self.bench = Bench(line)
        self.clock = Clock(line)

    # The window

    def goto(self, path: str) -> None:
        """Open a path of the app, such as `/about?tab=2` or `/#/done`."""
        self._do(f"Open {path}", "goto", path=path)

    def reload(self) -> None:
        self._do("Reload the page", "reload")

    def viewport(self, width: int, height: int) -> None:
        self._do(f"Resize the window to {width}×{height}", "viewport", width=width, height=height)

    def seed(self, seed: int) -> None:
        """Seed `Math.random` and `crypto` from the next load on."""
        self._do(f"Seed random numbers with {seed}", "seed", seed=seed)

    def url(self) -> str:
        """The path, query and fragment that the page is at."""
        return str(self._line.ask("url"))

    # Keys and pointer

    def press(self, *keys: str) -> None:
        """Press keys in turn: `ArrowLeft`, `Enter`, `a`, `Control+z`."""
        for key in keys:
            self._do(f"Press {key}", "press", key=key)

    def key_down(self, key: str) -> None:
        self._do(f"Hold {key}", "hold", key=key, down=True)

    def key_up(self, key: str) -> None:
        self._do(f"Release {key}", "hold", key=key, down=False)

    def type(self, text: str) -> None:
        self._do(f"Type {show(text)}", "type", text=text)

    def click(self, x: float, y: float) -> None:
        self._do(f"Click at ({x:g}, {y:g})", "click", target={"x": x, "y": y})

    def double_click(self, x: float, y: float) -> None:
        self._do(f"Double-click at ({x:g}, {y:g})", "click", target={"x": x, "y": y}, count=2)

    def hover(self, x: float, y: float) -> None:
        self._do(f"Point at ({x:g}, {y:g})", "hover", target={"x": x, "y": y})

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        first, last = ({"x": x, "y": y} for x, y in (start, end))
        self._do(f"Drag from {start} to {end}", "drag", start=first, end=last)

    def scroll(self, down: float, right: float = 0) -> None:
        """Turn the wheel where the pointer is."""
        self._do(f"Scroll {down:g} px down and {right:g} px right", "wheel", down=down, right=right)

    # The screen

    def words(self, within: Box | None = None) -> list[Words]:
        """Each run of legible text, or those whose centre is in a box, whatever the markup."""
        found = (Words(text, Box(*box)) for text, box in self._line.patiently("words"))
        return AppList(words for words in found if within is None or within.holds(words.box.centre))

    def text(self, within: Box | None = None) -> str:
        return " ".join(words.text for words in self.words(within))

    def colours(self, points: Sequence[tuple[float, float]]) -> list[Colour]:
        """The pixels at these points of one screenshot."""
        return [Colour(*pixel) for pixel in self._line.patiently("pixels", "Could not see", points=points)]

    def colour(self, x: float, y: float) -> Colour:
        return self.colours([(x, y)])[0]

    def screenshot(self, name: str | None = None, *, of: Elements | Box | None = None) -> str:
        """A digest of the pixels, equal for equal pictures. With a name, the picture is kept as evidence."""
        return str(self._line.until(lambda: self._line.ask("screenshot", name=name, clip=_area(of))))

    def looks_like(
        self,
        reference: str,
        *,
        of: Elements | Box | None = None,
        full_page: bool = False,
        colour: float = 5,
        position: float = 4,
        size: float = 4,
        ignore: Sequence[Box] = (),
    ) -> None:
        """Wait until the screen has the regions of `references/<reference>.png`.

        `colour` is the tolerance in ΔE; `position` and `size` are in pixels.
        Boxes to `ignore` are measured from the picture's corner.
        """
        limits = {"colour": colour, "position": position, "size": size}

        def attempt() -> None:
            differences = self._line.ask(
                "compare", name=reference, clip=_area(of), full_page=full_page, ignore=ignore, **limits
            )
            if differences:
                expected = f"within ΔE {colour:g} in colour, {position:g} px in position, {size:g} px in size"
                raise Unmet("The screen does not look like the design.", expected, "\n".join(differences))

        self._line.step("Compare the screen with the design")
        self._line.until(attempt)

    def errors(self) -> list[str]:
        """The exceptions that the page has left uncaught so far."""
        return AppList(self._line.ask("errors"))

    # Judging

    def expect(self, what: str, read: Callable[[], T]) -> Expectation[T]:
        """Begin an expectation: `page.expect("the score", score.number).to_equal(4)`."""
        return Expectation(self._line, what, read)

    def note(self, step: str) -> None:
        """Add a step in your own words to the evidence."""
        self._line.step(step)

    def fail(
        self, summary: str, *, expected: object = None, observed: object = None, private: bool = False
    ) -> NoReturn:
        """Fail now. With `private`, the expected value stays out of the public evidence."""
        wanted, seen = (v if v is None or isinstance(v, str) else show(v) for v in (expected, observed))
        raise Unmet(summary, wanted, seen, private)

    def _do(self, step: str, op: str, **args: object) -> None:
        self._line.step(step)
        self._line.patiently(op, f"Could not {step[0].lower()}{step[1:]}", **args)


def _area(of: Elements | Box | None) -> Box | None:
    return of.box() if isinstance(of, Elements) else of
