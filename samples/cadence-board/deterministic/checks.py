"""These assert only what ../prompt.txt says."""

import json
import re
from collections.abc import Iterable
from itertools import pairwise

from fixloop import Box, Colour, Elements, Page, check

SKETCH, CACHE, COMPARE, DRAFT = BACKLOG = [
    "Sketch the empty states",
    "Cache map tiles offline",
    "Compare elevation sources",
    "Draft the release notes",
]
FIX, REDRAW, WRITE = IN_PROGRESS = [
    "Fix the compass drift",
    "Redraw the trail icons",
    "Write the safety guide",
]
CHOOSE, BUILDS = DONE = ["Choose a colour palette", "Set up nightly builds"]
COLUMNS = ("Backlog", "In Progress", "Done")
FILTERS = ("All", "Design", "Engineering", "Research", "Writing")
TAGS = {
    "article": "article",
    "button": "button",
    "region": "section",
    "dialog": "dialog",
    "heading": "h1, h2, h3, h4, h5, h6",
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


def button(page: Page, name: str) -> Elements:
    return role(page, "button", name)


def column(page: Page, name: str) -> Elements:
    return role(page, "region", name)


def card(page: Page, title: str) -> Elements:
    return role(page, "article", title)


def field(page: Page, label: str) -> Elements:
    return role(page, "dialog").by_label(label, exact=True)


def expect_words(page: Page, where: Elements | Page, what: str, *phrases: str) -> None:
    """Each phrase is there as whole words, so that 12 is not found in 112."""
    for phrase in phrases:
        page.expect(what, where.text).to_match(
            rf"(?<![\w.,+-]){re.escape(phrase)}(?!\w|[.,]\d)", f"“{phrase}”"
        )


def expect_board(page: Page, *columns: list[str]) -> None:
    for name, titles in zip(COLUMNS, columns, strict=True):
        here = column(page, name)
        role(role(here, "article"), "heading").named(f"the cards in {name}").expect_texts(titles)
        count = "1 card" if len(titles) == 1 else f"{len(titles)} cards"
        expect_words(page, here, f"the column {name}", count)
        here.by_text("No cards here").expect_count(0 if titles else 1)


def expect_progress(page: Page, done: int, cards: int) -> None:
    expect_words(page, page, "the progress", f"{done} of {cards} done")


def expect_form(page: Page, name: str, title: str, notes: str, *choices: str) -> None:
    dialog_named(page, name).expect_visible()
    field(page, "Title").expect_value(title)
    field(page, "Notes").expect_value(notes)
    for label, choice in zip(("Urgency", "Tag", "Column"), choices, strict=True):
        field(page, label).expect_text(choice)


def save(page: Page, title: str, **choices: str) -> None:
    field(page, "Title").fill(title)
    for label, choice in choices.items():
        field(page, label).choose(choice)
    button(page, "Save card").click()
    role(page, "dialog").expect_hidden()


def expect_chosen(page: Page, names: Iterable[str], chosen: str) -> None:
    def pressed() -> list[str]:
        return [name for name in names if button(page, name).attribute("aria-pressed") == "true"]

    page.expect("the buttons with aria-pressed", pressed).to_equal([chosen])


def main_colour(page: Page, box: Box) -> Colour:
    """The median over the box, which text and icons do not sway."""
    seen = page.colours([cell.centre for row in box.grid(7, 15) for cell in row])
    return Colour(*(sorted(channel)[len(seen) // 2] for channel in zip(*seen, strict=True)))


def expect_colour(page: Page, what: str, box: Box, code: str, tolerance: float = 5) -> None:
    page.expect(f"the colour of {what}", lambda: main_colour(page, box)).to_be_colour(code, tolerance)


def in_a_row(boxes: list[Box]) -> bool:
    return all(b.x >= a.x + a.width - 1 and abs(a.y - b.y) < 40 for a, b in pairwise(boxes))


def stacked(boxes: list[Box]) -> bool:
    return all(b.y >= a.y + a.height - 1 and abs(a.x - b.x) < 40 for a, b in pairwise(boxes))


@check("starting-cards")
def starting_cards(page: Page) -> None:
    expect_board(page, BACKLOG, IN_PROGRESS, DONE)
    expect_progress(page, 2, 9)
    expect_words(page, card(page, COMPARE), f"the card {COMPARE}", "Low", "Research", "Check resolution")
    expect_words(page, card(page, FIX), f"the card {FIX}", "High", "Engineering", "The needle wanders")
    expect_words(page, card(page, WRITE), f"the card {WRITE}", "Medium", "Writing", "what to pack")


@check("adds-card")
def adds_card(page: Page) -> None:
    title, notes = "Label the <i>ford</i> & bridge", "Use <u>both</u> names"
    button(page, "Add card").click()
    expect_form(page, "New card", "", "", "Medium", "Design", "Backlog")
    field(page, "Notes").fill(notes)
    save(page, title, Urgency="Low", Tag="Writing", Column="Done")
    expect_board(page, BACKLOG, IN_PROGRESS, [*DONE, title])
    expect_words(page, card(page, title), "the new card", notes, "Low", "Writing")
    expect_progress(page, 3, 10)
    button(page, "Add card").click()
    expect_form(page, "New card", "", "", "Medium", "Design", "Backlog")


@check("refuses-or-cancels")
def refuses_or_cancels(page: Page) -> None:
    button(page, "Add card").click()
    field(page, "Title").fill("   ")
    button(page, "Save card").click()
    role(role(page, "dialog"), "alert").having("Enter a title.").expect_visible()
    field(page, "Title").fill("Never saved")
    button(page, "Cancel").click()
    role(page, "dialog").expect_hidden()
    button(page, f"Edit {FIX}").click()
    field(page, "Title").fill("Never renamed")
    page.press("Escape")
    role(page, "dialog").expect_hidden()
    expect_board(page, BACKLOG, IN_PROGRESS, DONE)


@check("moves-card")
def moves_card(page: Page) -> None:
    for title, moves in ((SKETCH, 1), (REDRAW, 2), (CHOOSE, 1)):
        card(page, title).by_role("button", f"Move {title} to").expect_count(moves)
    button(page, f"Move {FIX} to Done").click()
    expect_board(page, BACKLOG, [REDRAW, WRITE], [*DONE, FIX])
    expect_progress(page, 3, 9)
    button(page, f"Move {REDRAW} to Backlog").click()
    button(page, f"Move {SKETCH} to In Progress").click()
    button(page, f"Move {CHOOSE} to In Progress").click()
    expect_board(page, [CACHE, COMPARE, DRAFT, REDRAW], [WRITE, SKETCH, CHOOSE], [BUILDS, FIX])
    expect_progress(page, 2, 9)


@check("edits-card")
def edits_card(page: Page) -> None:
    button(page, f"Edit {FIX}").click()
    notes = "The needle wanders after the screen wakes from sleep."
    expect_form(page, "Edit card", FIX, notes, "High", "Engineering", "In Progress")
    save(page, "Calm the needle", Urgency="Low", Tag="Research")
    expect_board(page, BACKLOG, ["Calm the needle", REDRAW, WRITE], DONE)
    expect_words(page, card(page, "Calm the needle"), "the edited card", "Low", "Research", notes)
    button(page, f"Edit {SKETCH}").click()
    save(page, SKETCH, Column="Done")
    expect_board(page, BACKLOG[1:], ["Calm the needle", REDRAW, WRITE], [*DONE, SKETCH])


@check("deletes-card")
def deletes_card(page: Page) -> None:
    question = dialog_named(page, "Delete this card?")
    for answer, left in (("Keep card", BACKLOG), ("Delete card", [SKETCH, CACHE, DRAFT])):
        button(page, f"Delete {COMPARE}").click()
        role(question, "button", answer).click()
        question.expect_hidden()
        expect_board(page, left, IN_PROGRESS, DONE)
    expect_progress(page, 2, 8)


@check("filters-by-tag")
def filters_by_tag(page: Page) -> None:
    expect_chosen(page, FILTERS, "All")
    button(page, "Engineering").click()
    expect_board(page, [CACHE], [FIX], [BUILDS])
    button(page, "Research").click()
    expect_board(page, [COMPARE], [], [])
    expect_chosen(page, FILTERS, "Research")
    expect_progress(page, 2, 9)
    button(page, "Add card").click()
    save(page, "Pick a typeface", Tag="Design")
    expect_chosen(page, FILTERS, "All")
    expect_board(page, [*BACKLOG, "Pick a typeface"], IN_PROGRESS, DONE)


@check("survives-reload")
def survives_reload(page: Page) -> None:
    button(page, "Add card").click()
    save(page, "Pick a typeface", Urgency="High")
    button(page, f"Move {WRITE} to Done").click()
    button(page, f"Delete {SKETCH}").click()
    button(page, "Delete card").click()
    button(page, "Design").click()
    page.reload()
    expect_board(page, [CACHE, COMPARE, DRAFT, "Pick a typeface"], [FIX, REDRAW], [*DONE, WRITE])
    expect_words(page, card(page, "Pick a typeface"), "the added card", "High", "Design")
    expect_chosen(page, FILTERS, "All")


@check("looks-right")
def looks_right(page: Page) -> None:
    def columns() -> list[Box]:
        return [column(page, name).box() for name in COLUMNS]

    page.expect("the columns' boxes", columns).to_satisfy(
        "equally wide, side by side",
        lambda boxes: in_a_row(boxes) and all(abs(b.width - boxes[0].width) < 4 for b in boxes),
    )
    expect_colour(page, "the header", Box(0, 0, 1440, 40), "#1e1a4b", 10)
    expect_colour(page, "the page", Box(0, 300, 8, 300), "#f7f6fc", 3)
    expect_colour(page, "a card", card(page, SKETCH).box(), "#ffffff", 3)
    expect_colour(page, "the button Add card", button(page, "Add card").box(), "#ffc25e", 8)
    page.viewport(420, 800)
    page.expect("the columns' boxes", columns).to_satisfy(
        "stacked, within the window",
        lambda boxes: stacked(boxes) and all(b.x + b.width <= 421 for b in boxes),
    )
