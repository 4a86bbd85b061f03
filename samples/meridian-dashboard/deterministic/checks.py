"""These assert only what ../prompt.txt says. The figures are worked out from resources/emissions.json."""

import json
import re
from itertools import pairwise

from fixloop import Box, Colour, Elements, Page, check

FIGURES = ("Combined emissions", "Change since 1990", "Highest emitter", "Peak year")
ISLES = ["Pelagora", "Rosmarin", "Quillay", "Selkirra", "Tamarind Keys"]  # by total CO2, from the top
TAGS = {
    "button": "button",
    "link": "a[href]",
    "row": "tr",
    "table": "table",
    "status": "output",
    "columnheader": "th",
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


def button(page: Page, name: str) -> Elements:
    return role(page, "button", name)


def select(page: Page, label: str) -> Elements:
    return page.by_label(label, exact=True)


def choose(page: Page, **choices: str) -> None:
    for label, choice in choices.items():
        select(page, label).choose(choice)


def figure(page: Page, label: str) -> Elements:
    return role(page, "group", label)


def table(page: Page) -> Elements:
    return role(page, "table", "Countries")


def search(page: Page) -> Elements:
    return page.by_label("Search countries", exact=True)


def open_view(page: Page, name: str) -> None:
    link = role(page, "link", name)
    link.click()
    page.find("h1, [role=heading][aria-level='1']").having(name).named(f"the heading {name}").expect_visible()
    page.expect(f"aria-current of the link {name}", lambda: link.attribute("aria-current")).to_equal("page")


def expect_words(page: Page, where: Elements | Page, what: str, *phrases: str) -> None:
    """Each phrase is there as whole words, so that 12 is not found in 112."""
    for phrase in phrases:
        page.expect(what, where.text).to_match(
            rf"(?<![\w.,+-]){re.escape(phrase)}(?!\w|[.,]\d)", f"“{phrase}”"
        )


def expect_figures(page: Page, *figures: tuple[str, str]) -> None:
    for label, phrases in zip(FIGURES, figures, strict=True):
        expect_words(page, figure(page, label), f"the figure {label}", *phrases)


def expect_rows(page: Page, names: list[str]) -> None:
    page.expect("the table's rows", lambda: role(table(page), "row").texts()[1:]).to_satisfy(
        f"one each for {', '.join(names) or 'no country'}, in this order",
        lambda rows: len(rows) == len(names) and all(map(str.startswith, rows, names)),
    )


def expect_status(page: Page, shown: int, of: int) -> None:
    role(page, "status").having(f"Showing {shown} of {of} countries").expect_visible()


def expect_sorted(page: Page, column: str, direction: str) -> None:
    header = role(table(page), "columnheader").having(column)
    page.expect(f"aria-sort of the header {column}", lambda: header.attribute("aria-sort")).to_equal(
        direction
    )


def sort_by(page: Page, column: str) -> None:
    role(role(table(page), "columnheader").having(column), "button").named(f"the {column} button").click()


def main_colour(page: Page, box: Box) -> Colour:
    """The median over the box, which text and icons do not sway."""
    seen = page.colours([cell.centre for row in box.grid(7, 15) for cell in row])
    return Colour(*(sorted(channel)[len(seen) // 2] for channel in zip(*seen, strict=True)))


def expect_colour(page: Page, what: str, box: Box, code: str, tolerance: float = 5) -> None:
    page.expect(f"the colour of {what}", lambda: main_colour(page, box)).to_be_colour(code, tolerance)


def in_a_row(boxes: list[Box]) -> bool:
    return all(b.x >= a.x + a.width - 1 and abs(a.y - b.y) < 40 for a, b in pairwise(boxes))


@check("key-figures")
def key_figures(page: Page) -> None:
    for label, first in (("Region", "All regions"), ("Year", "2023"), ("Metric", "Total CO2")):
        select(page, label).expect_text(first)
    choose(page, Year="2005")
    expect_figures(
        page,
        ("7,145.4 Mt", "Across 20 countries"),
        ("+45.8%", "From 4,901.0 Mt"),
        ("Aldermark", "1,438.8 Mt"),
        ("2005", "At 7,145.4 Mt"),
    )
    choose(page, Region="Western Isles")
    expect_figures(
        page,
        ("691.6 Mt", "Across 5 countries"),
        ("+17.6%", "From 588.0 Mt"),
        ("Pelagora", "357.9 Mt"),
        ("2003", "At 699.0 Mt"),
    )


@check("ratio-metrics")
def ratio_metrics(page: Page) -> None:
    choose(page, Region="Western Isles", Year="2016", Metric="CO2 per dollar")
    expect_figures(
        page,
        ("0.168 kg", "Across 5 countries"),
        ("-47.7%", "From 0.322 kg"),
        ("Pelagora", "0.180 kg"),
        ("1990", "At 0.322 kg"),
    )
    choose(page, Region="Eastern Rim", Year="1990", Metric="CO2 per person")
    expect_figures(
        page,
        ("3.24 t", "Across 5 countries"),
        ("0.0%", "From 3.24 t"),
        ("Orrin Bay", "8.82 t"),
        ("1990", "At 3.24 t"),
    )


@check("charts")
def charts(page: Page) -> None:
    choose(page, Year="2005")
    line = role(page, "img", "Line chart: Total CO2, All regions")
    expect_words(page, line, "the line chart", "2005: 7,145.4 Mt")
    bars = role(page, "img", "Bar chart: Total CO2, All regions, 2005")
    expect_words(page, bars, "the bar chart", "Aldermark", "1,438.8 Mt", "Faloria", "251.1 Mt")
    page.expect("the bar chart, which ends at the eighth country,", bars.text).not_to_contain("Ghazmir")
    choose(page, Region="Eastern Rim", Year="2015", Metric="CO2 per person")
    line = role(page, "img", "Line chart: CO2 per person, Eastern Rim")
    expect_words(page, line, "the line chart", "2015: 6.23 t")
    bars = role(page, "img", "Bar chart: CO2 per person, Eastern Rim, 2015")
    ranking = ["Orrin Bay", "Lumeria", "Norashi", "Kestrana", "Mirevia"]
    page.expect(
        "the bars, from the top,",
        lambda: sorted(sorted(ranking), key=lambda name: bars.by_text(name).box().y),
    ).to_equal(ranking)


@check("explorer-table")
def explorer_table(page: Page) -> None:
    choose(page, Region="Western Isles", Year="2005")
    open_view(page, "Explorer")
    figure(page, "Peak year").expect_hidden()
    expect_rows(page, ISLES)
    expect_status(page, 5, 5)
    row = role(table(page), "row").having("Rosmarin")
    expect_words(page, row, "the row of Rosmarin", "Western Isles", "26.9 M", "228.2 Mt", "+2.7%")
    choose(page, Year="2015", Metric="CO2 per person")
    expect_rows(page, ["Rosmarin", "Pelagora", "Selkirra", "Quillay", "Tamarind Keys"])
    expect_words(page, row, "the row of Rosmarin", "28.3 M", "6.62 t", "-25.5%")
    expect_sorted(page, "CO2 per person", "descending")
    open_view(page, "Overview")
    table(page).expect_hidden()
    expect_words(page, figure(page, FIGURES[0]), f"the figure {FIGURES[0]}", "5.86 t")


@check("sorts-table")
def sorts_table(page: Page) -> None:
    open_view(page, "Explorer")
    choose(page, Region="Western Isles", Year="2005")
    by_change = ["Tamarind Keys", "Quillay", "Pelagora", "Selkirra", "Rosmarin"]
    for column, direction, names in (
        ("Country", "ascending", sorted(ISLES)),
        ("Country", "descending", sorted(ISLES, reverse=True)),
        ("Change since 1990", "descending", by_change),
        ("Change since 1990", "ascending", by_change[::-1]),
        ("Population", "descending", ISLES),
        ("Region", "ascending", sorted(ISLES)),
    ):
        sort_by(page, column)
        expect_rows(page, names)
        expect_sorted(page, column, direction)


@check("searches-table")
def searches_table(page: Page) -> None:
    open_view(page, "Explorer")
    search(page).type(" OR ")
    expect_rows(page, ["Faloria", "Corvania", "Norashi", "Pelagora", "Jorvessa", "Orrin Bay"])
    expect_status(page, 6, 20)
    choose(page, Region="Sunbelt")
    expect_rows(page, ["Faloria", "Jorvessa"])
    expect_status(page, 2, 5)
    button(page, "Reset search").expect_hidden()


@check("resets-search")
def resets_search(page: Page) -> None:
    message = page.by_text("No countries match your search.")
    open_view(page, "Explorer")
    choose(page, Region="Western Isles", Year="2005")
    sort_by(page, "Country")
    search(page).fill("Kestrana")
    message.expect_visible()
    expect_rows(page, [])
    expect_status(page, 0, 5)
    button(page, "Reset search").click()
    search(page).expect_value("")
    message.expect_hidden()
    expect_rows(page, sorted(ISLES))
    select(page, "Year").expect_text("2005")


@check("looks-right")
def looks_right(page: Page) -> None:
    line, bars = (
        role(page, "img", "Line chart: Total CO2, All regions"),
        role(page, "img", "Bar chart: Total CO2, All regions, 2023"),
    )
    cards = page.expect(
        "the key figures' boxes", lambda: [figure(page, one).box() for one in FIGURES]
    ).to_satisfy("in a row", in_a_row)
    page.expect("the charts' boxes", lambda: (line.box(), bars.box())).to_satisfy(
        "below the key figures, with the wider line chart on the left",
        lambda pair: (
            pair[0].y > cards[0].y
            and pair[0].x + pair[0].width <= pair[1].x
            and pair[0].width > pair[1].width
        ),
    )
    expect_colour(page, "the sidebar", Box(0, 0, 180, 900), "#0e2a30")
    expect_colour(page, "the page", Box(1432, 200, 8, 500), "#f2f6f5", 3)
    expect_colour(page, "the first key figure", cards[0], "#0b7a75", 12)
    expect_colour(page, "the second key figure", cards[1], "#ffffff", 3)
    bars.scroll_into_view()

    def orange_points() -> int:
        x, y, width, height = bars.box()
        seen = page.colours(
            [cell.centre for row in Box(x, y, width, height / 5).grid(30, 10) for cell in row]
        )
        return sum(colour.distance("#e8833a") < 10 for colour in seen)

    page.expect("the orange points, of 300 at the top of the bar chart,", orange_points).to_satisfy(
        "5 or more", lambda points: points >= 5
    )
