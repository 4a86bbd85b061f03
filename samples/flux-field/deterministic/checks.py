"""These assert only what ../prompt.txt says."""

import re
from collections.abc import Iterable
from colorsys import rgb_to_hsv

from fixloop import Box, Elements, Page, check

STILL = "?seed=11&frame=90"
FIELD = Box(420, 0, 600, 720)  # clear of the panel
PALETTES = {"Lagoon": (120, 240), "Solar": (340, 65), "Orchid": (245, 345)}  # the ends of their hues


def button(page: Page, name: str) -> Elements:
    return page.by_role("button", name, exact=True)


def panel(page: Page) -> Elements:
    return page.by_role("region", "Controls", exact=True)


def slider(page: Page, name: str) -> Elements:
    return page.by_role("slider", name, exact=True)


def readout(page: Page, name: str) -> int | None:
    found = re.search(rf"\b{name} (\d+)\b", panel(page).text())
    return int(found[1]) if found else None


def number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"\d*\.?\d+", text) else None


def expect_held(page: Page, frame: int, seed: int) -> None:
    page.expect("the frame and the seed", lambda: (readout(page, "Frame"), readout(page, "Seed"))).to_equal(
        (frame, seed)
    )
    button(page, "Resume").expect_visible()


def wait_until_drawn(page: Page) -> None:
    root = page.find("html")
    page.expect("data-ready on the html element", lambda: root.attribute("data-ready")).within(30).to_equal(
        "true"
    )


def visit(page: Page, query: str) -> None:
    page.goto(f"/{query}")
    wait_until_drawn(page)


def picture(page: Page) -> str:
    wait_until_drawn(page)
    return page.screenshot(of=FIELD)


def expect_other_picture(page: Page, before: str) -> str:
    wait_until_drawn(page)
    return page.expect("the picture of the field", lambda: page.screenshot(of=FIELD)).not_to_equal(before)


def expect_chosen(page: Page, names: Iterable[str], chosen: str) -> None:
    def pressed() -> list[str]:
        return [name for name in names if button(page, name).attribute("aria-pressed") == "true"]

    page.expect("the buttons with aria-pressed", pressed).to_equal([chosen])


def hues(page: Page, box: Box) -> list[float]:
    """In degrees, of those among 1,600 points of the box that are lit and not grey."""
    seen = page.colours([cell.centre for row in box.grid(40, 40) for cell in row])
    shades = (rgb_to_hsv(*(channel / 255 for channel in colour)) for colour in seen)
    return [360 * hue for hue, saturation, value in shades if saturation > 0.25 and value > 0.22]


def per_cent_between(found: list[float], first: float, last: float) -> int:
    return 100 * sum((hue - first) % 360 <= (last - first) % 360 for hue in found) // max(len(found), 1)


def expect_trails(page: Page) -> int:
    wait_until_drawn(page)
    return page.expect("the lit points, of 1,600 in the field,", lambda: len(hues(page, FIELD))).to_satisfy(
        "30 or more", lambda points: points >= 30
    )


@check("reads-url")
def reads_url(page: Page) -> None:
    visit(page, "?seed=1234&palette=orchid&frame=25")
    expect_held(page, 25, 1234)
    expect_chosen(page, PALETTES, "Orchid")
    still = page.by_role("link", "Example still", exact=True)
    page.expect("the link Example still", lambda: still.attribute("href")).to_contain(
        "?seed=7&palette=orchid&frame=300"
    )
    visit(page, "?seed=-3&palette=plaid&frame=0")
    expect_held(page, 0, 42)
    expect_chosen(page, PALETTES, "Lagoon")


@check("palettes")
def palettes(page: Page) -> None:
    visit(page, STILL)
    page.expect("the field's box", page.by_role("img", "Particle field", exact=True).box).to_satisfy(
        "the whole window",
        lambda box: max(abs(box.x), abs(box.y), abs(box.width - 1024), abs(box.height - 720)) < 2,
    )
    for name in ("Solar", "Orchid", "Lagoon"):
        button(page, name).click()
        expect_chosen(page, PALETTES, name)
        expect_trails(page)
        page.expect(
            f"the share of the trails in the hues of {name}, in per cent,",
            lambda name=name: per_cent_between(hues(page, FIELD), *PALETTES[name]),
        ).to_satisfy("90 or more", lambda share: share >= 90)
    expect_held(page, 90, 11)


@check("runs-and-pauses")
def runs_and_pauses(page: Page) -> None:
    def frame() -> int:
        return readout(page, "Frame") or 0

    visit(page, "")
    page.expect("the frame", frame).to_satisfy("5 or more", lambda now: now >= 5)
    button(page, "Pause").click()
    button(page, "Resume").expect_visible()
    before, stopped = picture(page), frame()
    page.expect("the frame", frame).to_stay(stopped, frames=10)
    page.expect("the picture of the field", lambda: page.screenshot(of=FIELD)).to_equal(before)
    button(page, "Resume").click()
    page.expect("the frame", frame).to_satisfy(f"above {stopped + 3}", lambda now: now > stopped + 3)
    button(page, "Pause").click()
    expect_other_picture(page, before)


@check("sliders")
def sliders(page: Page) -> None:
    visit(page, STILL)
    seen = picture(page)
    for name, limits, default, value, shown in (
        ("Particles", [1000, 10000, 500], "4,000", "1500", "1,500"),
        ("Speed", [0.2, 3, 0.1], "1.0×", "2", "2.0×"),
        ("Noise scale", [0.5, 5, 0.1], "1.5", "4", "4.0"),
    ):
        page.expect(
            f"the min, max and step of {name}",
            lambda name=name: [slider(page, name).attribute(one) for one in ("min", "max", "step")],
        ).to_satisfy(str(limits), lambda found, limits=limits: list(map(number, found)) == limits)
        panel(page).by_text(default, exact=True).expect_visible()
        slider(page, name).fill(value)
        panel(page).by_text(shown, exact=True).expect_visible()
        seen = expect_other_picture(page, seen)
    expect_held(page, 90, 11)


@check("resets")
def resets(page: Page) -> None:
    visit(page, f"{STILL}&palette=solar")
    lit = expect_trails(page)
    button(page, "Reset").click()
    expect_held(page, 0, 11)
    expect_chosen(page, PALETTES, "Solar")
    wait_until_drawn(page)
    page.expect("the lit points, of 1,600 in the field,", lambda: len(hues(page, FIELD))).to_satisfy(
        f"far fewer than the {lit} before", lambda points: points < 0.6 * lit
    )


@check("same-picture")
def same_picture(page: Page) -> None:
    visit(page, STILL)
    first = picture(page)
    for other in ("?seed=12&frame=90", "?seed=11&frame=60"):
        visit(page, other)
        expect_other_picture(page, first)
    visit(page, STILL)
    page.expect("the picture of the field", lambda: page.screenshot(of=FIELD)).to_equal(first)


@check("new-seed")
def new_seed(page: Page) -> None:
    visit(page, f"{STILL}&palette=orchid")
    slider(page, "Particles").fill("3000")
    before = picture(page)
    button(page, "New seed").click()
    seed = page.expect("the seed", lambda: readout(page, "Seed")).to_satisfy(
        "another than 11", lambda found: found not in (None, 11)
    )
    expect_other_picture(page, before)
    expect_trails(page)
    expect_held(page, 90, seed or 0)
    expect_chosen(page, PALETTES, "Orchid")
    slider(page, "Particles").expect_value("3000")


@check("panel")
def folds_and_moves(page: Page) -> None:
    visit(page, "?frame=10")
    page.expect("the panel's box", panel(page).box).to_satisfy(
        "about 320 px wide, at the top left",
        lambda box: box.x < 60 and box.y < 60 and 270 <= box.width <= 370,
    )
    button(page, "Hide controls").click()
    for hidden in (slider(page, "Speed"), button(page, "Solar"), button(page, "Reset")):
        hidden.expect_hidden()
    page.by_role("heading", "Flux Field", exact=True).expect_visible()
    page.expect("the frame", lambda: readout(page, "Frame")).to_equal(10)
    button(page, "Show controls").click()
    slider(page, "Speed").expect_visible()
    button(page, "Hide controls").expect_visible()
    page.viewport(390, 844)
    page.expect("the panel's box", panel(page).box).to_satisfy(
        "across the foot of the window, below its top third",
        lambda box: box.y >= 280 and 800 <= box.y + box.height <= 845 and 340 <= box.width <= 391,
    )
