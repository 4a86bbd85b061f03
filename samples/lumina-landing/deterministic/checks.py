"""These assert only what ../prompt.txt and resources/copy.json say."""

import json
import re
from collections.abc import Iterable
from colorsys import rgb_to_hsv
from itertools import pairwise

from fixloop import Box, Colour, Elements, Page, check

STILL = "?frame=45"
SKY = Box(0, 100, 1280, 500)
FIGURES = ("12 ms", "48,000", "99.98%", "140")
FEATURES = (
    "One runtime",
    "Live traces",
    "Drift alerts",
    "Staged rollouts",
    "Offline first",
    "Private by design",
)
PLANS = ("Starter", "Team", "Scale")
SECTIONS = {
    "Features": "Everything your fleet needs",
    "How it works": "From model to fleet in three steps",
    "Pricing": "Pricing that grows with your fleet",
    "Get started": "Light up your first device",
}
TAGS = {
    "article": "article",
    "button": "button",
    "link": "a[href]",
    "heading": "h1, h2, h3, h4, h5, h6",
    "status": "output",
}


def role(where: Elements | Page, kind: str, name: str | None = None) -> Elements:
    """`by_role` with an exact name. That is slow on a large page, so the usual markup is tried first."""
    tags = f":is({TAGS[kind]}, [role={kind}])" if kind in TAGS else f"[role={kind}]"
    if name is None:
        return where.find(tags).named(f"the {kind}")
    usual = where.find(f"{tags}[aria-label={json.dumps(name)}]")
    if not usual.count():
        usual = where.find(f"{tags}:not([aria-label])").having(name)
        if usual.texts() != [name]:
            return where.by_role(kind, name, exact=True)
    return usual.named(f'the "{name}" {kind}')


def dialog_named(page: Page, name: str) -> Elements:
    return page.by_label(name, exact=True).named(f'the "{name}" dialog')


def banner(page: Page) -> Elements:
    return page.find("header, [role=banner]").nth(0).named("the header")


def button(page: Page, name: str) -> Elements:
    return role(page, "button", name)


def link(where: Elements | Page, name: str) -> Elements:
    return role(where, "link", name)


def heading(page: Page, text: str) -> Elements:
    return role(page, "heading", text)


def plan(page: Page, name: str) -> Elements:
    return role(page, "article", name)


def wait_until_drawn(page: Page) -> None:
    root = page.find("html")
    page.expect("data-ready on the html element", lambda: root.attribute("data-ready")).within(30).to_equal(
        "true"
    )


def visit(page: Page, query: str) -> None:
    page.goto(f"/{query}")
    wait_until_drawn(page)


def expect_words(page: Page, where: Elements | Page, what: str, *phrases: str) -> None:
    """Each phrase is there as whole words, so that 12 is not found in 112."""
    for phrase in phrases:
        page.expect(what, where.text).to_match(
            rf"(?<![\w.,+-]){re.escape(phrase)}(?!\w|[.,]\d)", f"“{phrase}”"
        )


def expect_chosen(page: Page, names: Iterable[str], chosen: str) -> None:
    def pressed() -> list[str]:
        return [name for name in names if button(page, name).attribute("aria-pressed") == "true"]

    page.expect("the buttons with aria-pressed", pressed).to_equal([chosen])


def expect_in_view(page: Page, text: str, height: int = 720) -> None:
    header = banner(page)
    page.expect(
        f"the boxes of the header and of “{text}”", lambda: (header.box(), heading(page, text).box())
    ).to_satisfy(
        "the header at the top of the window, and the heading in view below it",
        lambda pair: -1 <= pair[0].y < 30 and pair[0].y + pair[0].height - 1 <= pair[1].y < height - 20,
    )


def main_colour(page: Page, box: Box) -> Colour:
    """The median over the box, which text and icons do not sway."""
    seen = page.colours([cell.centre for row in box.grid(7, 15) for cell in row])
    return Colour(*(sorted(channel)[len(seen) // 2] for channel in zip(*seen, strict=True)))


def expect_colour(page: Page, what: str, box: Box, code: str, tolerance: float = 5) -> None:
    page.expect(f"the colour of {what}", lambda: main_colour(page, box)).to_be_colour(code, tolerance)


def hues(page: Page, box: Box) -> list[float]:
    """In degrees, of those among 1,600 points of the box that are lit and not grey."""
    seen = page.colours([cell.centre for row in box.grid(40, 40) for cell in row])
    shades = (rgb_to_hsv(*(channel / 255 for channel in colour)) for colour in seen)
    return [360 * hue for hue, saturation, value in shades if saturation > 0.25 and value > 0.22]


def per_cent_between(found: list[float], first: float, last: float) -> int:
    return 100 * sum((hue - first) % 360 <= (last - first) % 360 for hue in found) // max(len(found), 1)


def in_a_row(boxes: list[Box]) -> bool:
    return all(b.x >= a.x + a.width - 1 and abs(a.y - b.y) < 40 for a, b in pairwise(boxes))


def stacked(boxes: list[Box]) -> bool:
    return all(b.y >= a.y + a.height - 1 and abs(a.x - b.x) < 40 for a, b in pairwise(boxes))


@check("shows-copy")
def shows_copy(page: Page) -> None:
    visit(page, STILL)
    page.find("h1, [role=heading][aria-level='1']").named("the level 1 headings").expect_texts(
        ["Run AI at the edge. See everything."]
    )
    for text in (*SECTIONS.values(), *FEATURES, "Package", "Deploy", "Observe"):
        page.by_text(text).expect_visible()
    expect_words(
        page,
        page,
        "the page",
        "The runtime and observatory for edge AI",
        "Lumina ships your models to every device you own",
        "Follow each inference from sensor to decision",
        "Choose a fleet and a pace.",
        "quay-cranes",
        "Lumina is a fictional product.",
    )
    page.expect(
        "the boxes of the features' headings", lambda: [heading(page, one).box() for one in FEATURES]
    ).to_satisfy(
        "two rows of three", lambda boxes: in_a_row(boxes[:3]) and in_a_row(boxes[3:]) and stacked(boxes[::3])
    )


@check("night-sky")
def night_sky(page: Page) -> None:
    visit(page, STILL)
    page.expect("the aurora's box", role(page, "img", "Aurora").box).to_satisfy(
        "most of the first screen", lambda box: box.y < 120 and box.width > 1200 and box.height > 570
    )
    page.expect("the lit points, of 1,600 in the sky,", lambda: len(hues(page, SKY))).to_satisfy(
        "160 or more", lambda points: points >= 160
    )

    def shares() -> dict[str, int]:
        found = hues(page, SKY)
        ranges = {"green": (90, 180), "blue": (180, 245), "violet": (245, 320)}
        return {name: per_cent_between(found, *ends) for name, ends in ranges.items()}

    # One frame need not show all three.
    page.expect("the aurora's hues, in per cent,", shares).to_satisfy(
        "nearly all green, blue and violet, and more than one of them",
        lambda found: sum(found.values()) >= 85 and sorted(found.values())[1] >= 3,
    )
    expect_colour(page, "the link Start free", link(page, "Start free").box(), "#5ef2c0", 15)
    link(banner(page), "Features").click()
    expect_in_view(page, SECTIONS["Features"])
    expect_colour(page, "the page", Box(0, 400, 20, 300), "#050913", 8)


@check("navigates")
def navigates(page: Page) -> None:
    visit(page, STILL)
    link(page, "Start free").click()
    expect_in_view(page, SECTIONS["Get started"])
    for name in ("Features", "Pricing", "How it works", "Get started"):
        link(banner(page), name).click()
        expect_in_view(page, SECTIONS[name])
    button(page, "Open menu").expect_hidden()


@check("switches-billing")
def switches_billing(page: Page) -> None:
    def expect_period(period: str, *prices: str) -> None:
        expect_chosen(page, ("Monthly", "Yearly"), period)
        for name, price in zip(PLANS, prices, strict=True):
            text = plan(page, name).text
            page.expect(
                f"the prices in the plan {name}",
                lambda text=text: re.findall(r"\$\d+", text().replace("$ ", "$")),
            ).to_equal([price])
            if period == "Yearly":
                page.expect(f"the plan {name}", text).to_contain("per month, billed yearly")
            else:
                page.expect(f"the plan {name}", text).to_match("per month(?!, billed)", "just “per month”")

    visit(page, STILL)
    expect_period("Monthly", "$0", "$50", "$250")
    button(page, "Yearly").click()
    expect_period("Yearly", "$0", "$40", "$200")
    button(page, "Monthly").click()
    expect_period("Monthly", "$0", "$50", "$250")
    page.by_text("Most popular").expect_count(1)
    plan(page, "Team").by_text("Most popular").expect_visible()


@check("signs-up")
def signs_up(page: Page) -> None:
    visit(page, STILL)
    field = page.by_label("Work email", exact=True)
    refusal = role(page, "alert").having("Enter a valid email address.")
    for bad, good in (("", "edge@example.org"), ("fleet@example", "a.b@mail.example.net")):
        field.fill(bad)
        button(page, "Request access").click()
        refusal.expect_visible()
        page.by_text("is on the list").expect_hidden()
        field.fill(good)
        button(page, "Request access").click()
        role(page, "status").having(f"Thanks! {good} is on the list.").expect_visible()
        refusal.expect_hidden()
        field.expect_value("")


@check("moves")
def moves(page: Page) -> None:
    # With the clock in hand, a count is seen under way however slow the machine is.
    page.clock.freeze()
    aurora = role(page, "img", "Aurora")
    aurora.expect_visible()
    page.clock.advance(0.1)
    before = page.screenshot(of=SKY)
    page.clock.advance(0.4)
    page.expect("the picture of the sky", lambda: page.screenshot(of=SKY)).not_to_equal(before)
    heading(page, SECTIONS["Get started"]).expect_hidden()
    page.scroll(500)
    page.expect("the aurora's top", lambda: aurora.box().y).to_satisfy("scrolled away", lambda y: y < -350)
    page.clock.advance(0.2)
    page.by_text("Devices online").expect_visible()
    page.expect("the page, just as the figures begin to count,", page.text).not_to_contain("48,000")
    link(banner(page), "Get started").click()
    page.clock.advance(0.1)
    page.expect("the aurora's top", lambda: aurora.box().y).to_satisfy(
        "out of the window", lambda y: y < -2000
    )
    page.clock.advance(2.2)
    heading(page, SECTIONS["Get started"]).expect_visible()
    expect_words(page, page, "the page", *FIGURES)


@check("holds-still")
def holds_still(page: Page) -> None:
    def sky() -> str:
        return page.screenshot(of=SKY)

    visit(page, STILL)
    first = sky()
    expect_words(page, page, "the page", *FIGURES)
    link(page, "Animated version").expect_visible()
    link(page, "Still version").expect_hidden()
    visit(page, "?frame=500")
    page.expect("the picture of the sky", sky).not_to_equal(first)
    visit(page, STILL)
    page.expect("the picture of the sky", sky).to_stay(first, frames=2)
    page.goto("/?frame=soon")
    page.expect("the link Still version", lambda: link(page, "Still version").attribute("href")).to_contain(
        "?frame=120"
    )


@check("phone-drawer")
def phone_drawer(page: Page) -> None:
    page.viewport(390, 844)
    visit(page, STILL)
    drawer = dialog_named(page, "Menu")
    link(banner(page), "Pricing").expect_hidden()
    page.expect("the plans' boxes", lambda: [plan(page, name).box() for name in PLANS]).to_satisfy(
        "one column, within the window",
        lambda boxes: stacked(boxes) and all(b.x + b.width <= 391 for b in boxes),
    )
    for close in (
        button(page, "Close menu").click,
        lambda: page.press("Escape"),
        lambda: page.click(4, 500),
        lambda: link(drawer, "How it works").click(),
    ):
        button(page, "Open menu").click()
        for name in SECTIONS:
            link(drawer, name).expect_visible()
        close()
        drawer.expect_hidden()
    expect_in_view(page, SECTIONS["How it works"], 844)
