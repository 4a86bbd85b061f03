"""These assert only what ../prompt.txt says. Most hold the scene still, since software WebGL is slow."""

import re
from collections.abc import Iterable
from colorsys import rgb_to_hsv

from fixloop import Box, Elements, Page, check

STILL = "?t=4"
SLIDERS = ("Distortion", "Frequency", "Speed", "Iridescence", "Rim light")
PRESETS = {
    "Aurora": ("Cold light on slow water.", [0.25, 1.6, 0.6, 0.6, 1]),
    "Ember": ("Molten glass, about to boil.", [0.6, 2.8, 1.2, 0.3, 1.4]),
    "Nebula": ("A crystal grown from violet dust.", [0.15, 1, 0.3, 0.8, 1.2]),
}
HUES = {"Aurora": (90, 245), "Ember": (335, 55), "Nebula": (245, 350)}


def button(page: Page, name: str) -> Elements:
    return page.by_role("button", name, exact=True)


def scene(page: Page) -> Elements:
    return page.by_role("img", "Prism scene", exact=True)


def panel(page: Page) -> Elements:
    return page.by_role("region", "Controls", exact=True)


def slider(page: Page, name: str) -> Elements:
    return page.by_role("slider", name, exact=True)


def middle(page: Page, share: float) -> Box:
    """A square in the centre of the stage, as a share of its shorter side."""
    stage = scene(page).box()
    (x, y), side = stage.centre, round(share * min(stage.width, stage.height))
    return Box(round(x - side / 2), round(y - side / 2), side, side)


def readouts(page: Page) -> dict[str, float]:
    found = re.findall(r"\b(Azimuth|Elevation|Zoom|Time) (-?\d+(?:\.\d\d)?)(?:°|%| s\b)", page.text())
    return {name: float(number) for name, number in found}


def expect_readouts(page: Page, **wanted: float) -> None:
    def read() -> dict[str, float]:
        return {name: number for name, number in readouts(page).items() if name in wanted}

    page.expect("the readouts", read).to_equal(wanted)


def wait_until_drawn(page: Page) -> None:
    root = page.find("html")
    page.expect("data-ready on the html element", lambda: root.attribute("data-ready")).within(30).to_equal(
        "true"
    )


def visit(page: Page, query: str) -> None:
    page.goto(f"/{query}")
    wait_until_drawn(page)


def picture(page: Page) -> str:
    """Of the shape, clear of the heading and the readouts."""
    wait_until_drawn(page)
    return page.screenshot(of=middle(page, 0.6))


def expect_other_picture(page: Page, before: str) -> str:
    wait_until_drawn(page)
    return page.expect("the picture of the shape", lambda: picture(page)).not_to_equal(before)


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


@check("draws-shape")
def draws_shape(page: Page) -> None:
    visit(page, STILL)
    stage = page.expect(
        "the boxes of the stage and the panel", lambda: (scene(page).box(), panel(page).box())
    ).to_satisfy(
        "the stage on the left, and a panel about 340 px wide on the right",
        lambda pair: pair[0].x + pair[0].width <= pair[1].x + 2 and 290 <= pair[1].width <= 390,
    )[0]
    edge = Box(stage.x, stage.y + stage.height / 3, 30, stage.height / 3)
    page.expect("the lit points, of 1,600 at the stage's edge,", lambda: len(hues(page, edge))).to_satisfy(
        "fewer than 160", lambda points: points < 160
    )
    for name, ends in HUES.items():
        button(page, name).click()
        wait_until_drawn(page)

        def shape(ends: tuple[int, int] = ends) -> dict[str, int]:
            found = hues(page, middle(page, 0.4))
            return {"lit": len(found) // 16, "in its hues": per_cent_between(found, *ends)}

        page.expect(f"the middle of the stage with {name}, in per cent,", shape).to_satisfy(
            "30 or more lit, and most of that in the preset's hues",
            lambda found: found["lit"] >= 30 and found["in its hues"] > 50,
        )


@check("presets")
def presets(page: Page) -> None:
    def expect_preset(name: str) -> None:
        description, values = PRESETS[name]
        expect_chosen(page, PRESETS, name)
        panel(page).by_text(description).expect_visible()
        page.expect("the five sliders", lambda: [slider(page, one).value() for one in SLIDERS]).to_equal(
            [f"{value:g}" for value in values]
        )
        page.expect("the link Example still", lambda: still.attribute("href")).to_contain(
            f"?t=2.5&preset={name.lower()}"
        )

    still = page.by_role("link", "Example still", exact=True)
    visit(page, f"{STILL}&preset=nebula")
    expect_preset("Nebula")
    button(page, "Orbit right").click()
    for name in ("Ember", "Aurora"):
        button(page, name).click()
        expect_preset(name)
    expect_readouts(page, Azimuth=15, Time=4)


@check("camera-buttons")
def camera_buttons(page: Page) -> None:
    visit(page, STILL)
    expect_readouts(page, Azimuth=0, Elevation=0, Zoom=100)
    first = picture(page)
    button(page, "Orbit left").click()
    expect_readouts(page, Azimuth=345, Elevation=0, Zoom=100)
    turned = expect_other_picture(page, first)
    for zoom in (80, 60, 60):
        # At its limit the button may be disabled.
        page.click(*button(page, "Zoom out").box().centre)
        expect_readouts(page, Zoom=zoom)
    expect_other_picture(page, turned)
    small = len(hues(page, middle(page, 0.6)))
    button(page, "Zoom in").click()
    expect_readouts(page, Azimuth=345, Zoom=80)
    wait_until_drawn(page)
    page.expect("the lit points around the centre", lambda: len(hues(page, middle(page, 0.6)))).to_satisfy(
        f"more than the {small} before", lambda points: points > small
    )
    button(page, "Reset view").click()
    expect_readouts(page, Azimuth=0, Elevation=0, Zoom=100)
    page.expect("the picture of the shape", lambda: picture(page)).to_equal(first)


@check("camera-gestures")
def camera_gestures(page: Page) -> None:
    visit(page, STILL)
    for key, azimuth, elevation in (("Right", 15, 0), ("Up", 15, 15), ("Left", 0, 15), ("Down", 0, 0)):
        scene(page).press(f"Arrow{key}")
        expect_readouts(page, Azimuth=azimuth, Elevation=elevation)
    x, y = scene(page).box().centre
    page.drag((x, y), (x + 90, y + 60))
    page.expect("the readouts", lambda: readouts(page)).to_satisfy(
        "another azimuth and elevation than 0",
        lambda found: bool(found.get("Azimuth") and found.get("Elevation")),
    )
    page.scroll(-200)
    page.expect("the zoom", lambda: readouts(page).get("Zoom", 0)).to_satisfy(
        "above 100, up to 200", lambda zoom: 100 < zoom <= 200
    )


@check("surface")
def surface(page: Page) -> None:
    visit(page, STILL)
    seen = picture(page)
    for name, value in (
        ("Distortion", "0.85"),
        ("Frequency", "3.30"),
        ("Iridescence", "0.05"),
        ("Rim light", "1.90"),
    ):
        slider(page, name).fill(value)
        panel(page).by_text(value, exact=True).expect_visible()
        seen = expect_other_picture(page, seen)
    expect_chosen(page, PRESETS, "Aurora")
    wireframe = page.by_role("checkbox", "Wireframe", exact=True)
    page.expect("whether Wireframe is ticked", wireframe.is_checked).to_equal(False)
    wireframe.click()
    expect_other_picture(page, seen)


@check("clock")
def clock(page: Page) -> None:
    def time() -> float:
        return readouts(page).get("Time", 0)

    page.viewport(800, 500)  # fewer pixels, for the one check in which the scene moves
    visit(page, "")
    page.expect("the time", time).to_satisfy("above 0", lambda seconds: seconds > 0)
    button(page, "Pause").click()
    button(page, "Resume").expect_visible()
    before, stopped = picture(page), time()
    page.expect("the time", time).to_stay(stopped, frames=10)
    page.expect("the picture of the shape", lambda: picture(page)).to_equal(before)
    button(page, "Resume").click()
    page.expect("the time", time).to_satisfy(
        f"later than {stopped + 0.2:.2f}", lambda seconds: seconds > stopped + 0.2
    )
    button(page, "Pause").click()
    expect_other_picture(page, before)


@check("holds-still")
def holds_still(page: Page) -> None:
    visit(page, STILL)
    expect_readouts(page, Time=4)
    button(page, "Resume").expect_visible()
    first, stage = picture(page), page.screenshot(of=scene(page))
    visit(page, "?t=9.25&preset=plaid")
    expect_readouts(page, Time=9.25)
    expect_chosen(page, PRESETS, "Aurora")
    expect_other_picture(page, first)
    visit(page, STILL)
    page.expect("the picture of the stage", lambda: page.screenshot(of=scene(page))).to_equal(stage)


@check("phone")
def phone(page: Page) -> None:
    page.viewport(390, 844)
    visit(page, STILL)
    stage = page.expect("the stage's box", scene(page).box).to_satisfy(
        "as wide as the window, and about its top 60%",
        lambda box: box.y < 80 and 370 <= box.width <= 391 and 420 <= box.height <= 590,
    )
    page.expect("the panel's box", panel(page).box).to_satisfy(
        "below the stage, within the window's width",
        lambda box: box.y >= stage.y + stage.height - 2 and box.x >= 0 and box.x + box.width <= 391,
    )
    page.expect(
        "the lit points, of 1,600 in the middle of the stage,", lambda: len(hues(page, middle(page, 0.4)))
    ).to_satisfy("480 or more", lambda points: points >= 480)
