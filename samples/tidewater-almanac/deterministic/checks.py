"""These assert only what the prototypes show. They go by words and pixels, since no markup is prescribed."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from fixloop import Box, Colour, Page, check

LINKS = ("Today", "This week", "Moon")
TURNS = ("04:12", "10:24", "16:37", "22:49")
PHASES = ("New moon", "First quarter", "Full moon", "Last quarter")
NOTES = ("The curlews are back", "Count a cockle", "Samphire turns to rust")
TODAY, WEEK, MOON, SHORE = "Today at the quay", "The week ahead", "The moon", "What the ebb uncovers"
FOOTER = "The harbour and its tides are invented."


def plain(text: str) -> str:
    """A picture does not tell which dot or apostrophe was typed, nor whether capitals come from a style."""
    return " ".join(re.findall(r"[a-z]+|\d+", text.lower()))


def place(page: Page, text: str) -> Box:
    """Where the topmost words that begin with this text are."""
    found = [words.box for words in page.words() if f"{plain(words.text)} ".startswith(f"{plain(text)} ")]
    return min(found, key=lambda box: box.y) if found else page.by_text(text).box()


def expect_words(page: Page, what: str, read: Callable[[], str], *phrases: str) -> None:
    for phrase in phrases:
        page.expect(what, read).to_satisfy(
            f"“{phrase}”", lambda text, phrase=phrase: f" {plain(phrase)} " in f" {plain(text)} "
        )


def level_with(page: Page, text: str) -> str:
    """The words on the same line as this text, from it rightwards."""
    start = place(page, text)
    line = page.words(Box(start.x, start.y - 8, 1440, start.height + 16))
    return " ".join(words.text for words in sorted(line, key=lambda words: words.box.x))


def in_a_row(boxes: list[Box]) -> bool:
    return all(b.x >= a.x + a.width - 1 and abs(a.y - b.y) < 60 for a, b in pairwise(boxes))


def stacked(boxes: list[Box]) -> bool:
    return all(b.y >= a.y + a.height - 1 and abs(a.x - b.x) < 60 for a, b in pairwise(boxes))


def in_a_square(boxes: list[Box]) -> bool:
    return in_a_row(boxes[:2]) and in_a_row(boxes[2:]) and stacked(boxes[::2])


def expect_layout(page: Page, texts: Sequence[str], arranged: Callable[[list[Box]], bool]) -> None:
    meaning = {in_a_row: "side by side", stacked: "one below the other", in_a_square: "two by two"}[arranged]
    what = "the boxes of " + ", ".join(f"“{text}”" for text in texts)
    page.expect(what, lambda: [place(page, text) for text in texts]).to_satisfy(meaning, arranged)


@check("wording")
def wording(page: Page) -> None:
    expect_words(
        page,
        "the page",
        page.text,
        "Tidewater Almanac",
        "Today This week Moon Shore notes",
        "Curlew Haven · September",
        "Keep time by the water.",
        "Tides, moons and small news from one quiet estuary, for anyone who walks, rows or simply waits",
        "See today’s tides",
        "Read the shore",
        *(TODAY, WEEK, MOON, SHORE),
        *NOTES,
        "You will hear them before you see them.",
        "Growth slows in the cold and leaves a ring across the ribs.",
        "until the whole saltmarsh glows at dusk.",
        f"{FOOTER} Not for navigation.",
    )


@check("tide-data")
def tide_data(page: Page) -> None:
    expect_words(
        page,
        "the page",
        page.text,
        "Monday 14 September",
        "04:12 4.8 m",
        "10:24 0.7 m",
        "16:37 4.6 m",
        "22:49 0.6 m",
    )
    for day, figures in {
        "Mon 14": "04:12 · 16:37 10:24 · 22:49 4.2 m",
        "Tue 15": "05:02 · 17:27 11:15 · 23:40 4.3 m",
        "Wed 16": "05:52 · 18:17 12:05 4.3 m",
        "Thu 17": "06:43 · 19:08 00:30 · 12:55 4.3 m",
        "Fri 18": "07:33 · 19:58 01:21 · 13:46 4.1 m",
        "Sat 19": "08:24 · 20:49 02:11 · 14:36 4.0 m",
        "Sun 20": "09:14 · 21:39 03:01 · 15:26 3.7 m",
    }.items():
        expect_words(page, f"the row of {day}", lambda day=day: level_with(page, day), f"{day} {figures}")
    dates = ("14 September · springs", "21 September · neaps", "29 September · springs", "6 October · neaps")
    expect_words(
        page,
        "the page",
        page.text,
        *(f"{phase} {date} follow" for phase, date in zip(PHASES, dates, strict=True)),
    )


@check("colours")
def colours(page: Page) -> None:
    for text, code in ((WEEK, "#f8f1e3"), (TODAY, "#14323f"), (MOON, "#efe2c8"), (FOOTER, "#0e2530")):

        def behind(text: str = text) -> Colour:
            box = place(page, text)
            return page.colour(box.x - 8, box.centre[1])

        page.by_text(text).scroll_into_view()
        page.expect(f"the colour behind “{text}”", behind).to_be_colour(code, 5)


@check("hero-picture")
def hero_picture(page: Page) -> None:
    page.looks_like("hero-picture", of=Box(716, 116, 640, 560), colour=8, position=24, size=24)


@check("desktop-layout")
def desktop_layout(page: Page) -> None:
    expect_layout(page, ("Keep time by", TODAY, WEEK, SHORE), stacked)
    for row in (("Tidewater Almanac", *LINKS), TURNS, (WEEK, MOON), NOTES):
        expect_layout(page, row, in_a_row)
    expect_layout(page, PHASES, stacked)
    page.expect("the left edge of the content", lambda: place(page, TODAY).x).to_be_near(120, 24)


@check("tablet-layout")
def tablet_layout(page: Page) -> None:
    page.viewport(768, 1024)
    expect_layout(page, (TODAY, WEEK, MOON, SHORE), stacked)
    expect_layout(page, TURNS, in_a_row)
    expect_layout(page, PHASES, in_a_square)
    expect_layout(page, NOTES, stacked)
    page.expect(
        "the left edge of the notes' text, beside their pictures,", lambda: place(page, NOTES[0]).x
    ).to_be_near(338, 60)


@check("phone-layout")
def phone_layout(page: Page) -> None:
    page.viewport(390, 844)
    expect_layout(page, LINKS, in_a_row)
    expect_layout(page, TURNS, in_a_square)
    expect_layout(page, (TODAY, WEEK, MOON, SHORE, *NOTES), stacked)
    expect_layout(page, PHASES, stacked)
    page.expect("the row of Sun 20", lambda: plain(level_with(page, "Sun 20"))).to_equal(
        plain("Sun 20 09:14 · 21:39 03:01 · 15:26")
    )
    page.expect(
        "the text that passes the window's edge",
        lambda: [words.text for words in page.words() if words.box.x + words.box.width > 391],
    ).to_equal([])
