"""These assert only what ../prd.md says. Each starts a fresh copy of the app, and so has a new database."""

import json
import re
from itertools import pairwise

from fixloop import Box, Colour, Elements, Page, check

TITLES = [
    "Alice's Adventures in Wonderland",
    "Dracula",
    "Emma",
    "Frankenstein",
    "Great Expectations",
    "Jane Eyre",
    "Moby-Dick",
    "Pride and Prejudice",
    "The Moonstone",
    "The Sign of the Four",
    "The Wonderful Wizard of Oz",
    "Treasure Island",
]
TAGS = {
    "article": "article",
    "button": "button",
    "link": "a[href]",
    "dialog": "dialog",
    "heading": "h1, h2, h3, h4, h5, h6",
    "row": "tr",
    "table": "table",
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


def button(page: Page, name: str) -> Elements:
    return role(page, "button", name)


def book(page: Page, title: str) -> Elements:
    return role(page, "article", title)


def open_page(page: Page, name: str) -> None:
    link = role(page, "link", name)
    link.click()
    page.expect(f"aria-current of the link {name}", lambda: link.attribute("aria-current")).to_equal("page")


def expect_words(page: Page, where: Elements | Page, what: str, *phrases: str) -> None:
    """Each phrase is there as whole words, so that 12 is not found in 112."""
    for phrase in phrases:
        page.expect(what, where.text).to_match(
            rf"(?<![\w.,+-]){re.escape(phrase)}(?!\w|[.,]\d)", f"“{phrase}”"
        )


def expect_books(page: Page, titles: list[str], of: int = 12) -> None:
    role(role(page, "article"), "heading").named("the books' titles").expect_texts(titles)
    expect_words(page, page, "the page", f"Showing {len(titles)} of {of} titles")


def expect_stock(page: Page, title: str, free: int, copies: int) -> None:
    expect_words(page, book(page, title), f"the book {title}", f"{free} of {copies} available")
    page.expect(f"whether Lend {title} is enabled", button(page, f"Lend {title}").is_enabled).to_equal(
        free > 0
    )


def expect_totals(page: Page, *totals: int) -> None:
    for label, total in zip(("Titles", "On loan", "Overdue"), totals, strict=True):
        page.expect(f"the total {label}", role(page, "group", label).number).to_equal(total)


def expect_loans(page: Page, *loans: tuple[str, ...]) -> None:
    rows = role(role(page, "table", "Open loans"), "row")
    rows.expect_count(1 + len(loans))
    for at, cells in enumerate(loans, 1):
        expect_words(page, rows.nth(at), f"loan number {at}", *cells)


def expect_message(page: Page, kind: str, message: str) -> None:
    page.expect(f"the {kind} messages", lambda: " ".join(role(page, kind).texts())).to_contain(message)


def confirm_loan(page: Page, card: str) -> None:
    role(page, "dialog").by_label("Card number", exact=True).fill(card)
    button(page, "Confirm loan").click()


def submit_book(page: Page, **fields: str) -> None:
    for label, text in fields.items():
        page.by_label(label, exact=True).fill(text)
    button(page, "Add to catalogue").click()


def main_colour(page: Page, box: Box) -> Colour:
    """The median over the box, which text and icons do not sway."""
    seen = page.colours([cell.centre for row in box.grid(7, 15) for cell in row])
    return Colour(*(sorted(channel)[len(seen) // 2] for channel in zip(*seen, strict=True)))


def expect_colour(page: Page, what: str, box: Box, code: str, tolerance: float = 5) -> None:
    page.expect(f"the colour of {what}", lambda: main_colour(page, box)).to_be_colour(code, tolerance)


def in_a_row(boxes: list[Box]) -> bool:
    return all(b.x >= a.x + a.width - 1 and abs(a.y - b.y) < 40 for a, b in pairwise(boxes))


@check("catalogue")
def catalogue(page: Page) -> None:
    expect_books(page, TITLES)
    expect_totals(page, 12, 4, 1)
    expect_words(page, page, "the page", "Desk date: 10 March 2025")
    expect_words(page, book(page, "Moby-Dick"), "the book Moby-Dick", "Herman Melville", "1851", "Adventure")
    expect_stock(page, "Moby-Dick", 1, 2)
    expect_stock(page, "Jane Eyre", 2, 2)
    expect_stock(page, "Dracula", 0, 1)


@check("searches-books")
def searches_books(page: Page) -> None:
    search = page.by_label("Search books", exact=True)
    genre = page.by_label("Filter by genre", exact=True)
    search.type("JANE")
    expect_books(page, ["Emma", "Jane Eyre", "Pride and Prejudice"])
    page.by_text("No books match.").expect_hidden()
    genre.choose("Gothic")
    expect_books(page, ["Jane Eyre"])
    genre.choose("Mystery")
    expect_books(page, [])
    page.by_text("No books match.").expect_visible()
    expect_totals(page, 12, 4, 1)
    search.fill("")
    expect_books(page, ["The Moonstone", "The Sign of the Four"])


@check("lends-book")
def lends_book(page: Page) -> None:
    button(page, "Lend The Moonstone").click()
    page.by_role("dialog", "Lend The Moonstone", exact=True).expect_visible()
    confirm_loan(page, " c-1004 ")
    role(page, "dialog").expect_hidden()
    expect_message(page, "status", "Lent The Moonstone to C-1004. Due 31 March 2025.")
    expect_stock(page, "The Moonstone", 0, 1)
    expect_totals(page, 12, 5, 1)
    page.reload()
    expect_stock(page, "The Moonstone", 0, 1)
    open_page(page, "Loans")
    new = ("The Moonstone", "C-1004", "10 March 2025", "31 March 2025", "On time")
    expect_loans(page, ("Dracula",), ("Moby-Dick",), ("Pride and Prejudice",), ("Treasure Island",), new)


@check("lending-rules")
def lending_rules(page: Page) -> None:
    button(page, "Lend Moby-Dick").click()
    confirm_loan(page, "")
    expect_message(page, "alert", "No card has that number.")
    confirm_loan(page, "C-1002")
    expect_message(page, "alert", "That card already has this book.")
    confirm_loan(page, "' OR ''='")
    expect_message(page, "alert", "No card has that number.")
    button(page, "Cancel").click()
    role(page, "dialog").expect_hidden()
    button(page, "Lend Jane Eyre").click()
    page.by_label("Card number", exact=True).expect_value("")
    confirm_loan(page, "C-1002")
    expect_message(page, "alert", "That card already has 3 books on loan.")
    page.reload()
    expect_totals(page, 12, 4, 1)


@check("returns-book")
def returns_book(page: Page) -> None:
    late = ("Dracula", "Bram Stoker", "C-1001", "10 February 2025", "3 March 2025", "Overdue")
    whale = ("Moby-Dick", "C-1002", "24 February 2025", "17 March 2025", "On time")
    others = ("Pride and Prejudice", "20 March 2025"), ("Treasure Island", "26 March 2025")
    open_page(page, "Loans")
    expect_loans(page, late, whale, *others)
    button(page, "Return Moby-Dick from C-1002").click()
    expect_message(page, "status", "Returned Moby-Dick from C-1002.")
    expect_loans(page, late, *others)
    expect_totals(page, 12, 3, 1)
    page.reload()
    open_page(page, "Catalogue")
    expect_stock(page, "Moby-Dick", 2, 2)


@check("adds-book")
def adds_book(page: Page) -> None:
    title = "Kidnapped <i>again</i>"
    page.by_label("Search books", exact=True).fill("Emma")
    open_page(page, "Add a book")
    page.by_label("Copies", exact=True).expect_value("1")
    page.by_label("Genre", exact=True).choose("Mystery")
    submit_book(page, Title=f" {title} ", Author="O'Brien & Sons", Year="1450", Copies="20")
    expect_message(page, "status", f"Added {title}.")
    expect_books(page, sorted([*TITLES, title]), of=13)
    expect_totals(page, 13, 4, 1)
    page.reload()
    open_page(page, "Catalogue")
    expect_words(page, book(page, title), "the new book", "O'Brien & Sons", "1450", "Mystery")
    expect_stock(page, title, 20, 20)


@check("adding-rules")
def adding_rules(page: Page) -> None:
    open_page(page, "Add a book")
    year, copies = (
        "Year must be a whole number from 1450 to 2025.",
        "Copies must be a whole number from 1 to 20.",
    )
    # No message follows itself, so none can be left over from the try before.
    for fields, message in (
        ({"Title": "  ", "Author": "bram stoker"}, "Enter a title and an author."),
        ({"Title": "x" * 121}, "Keep the title and the author to 120 characters each."),
        ({"Title": "DRACULA", "Year": "1449", "Copies": "0"}, year),
        ({"Year": "2025"}, copies),
        ({"Year": "2026"}, year),
        ({"Year": "1897", "Copies": "21"}, copies),
        ({"Copies": "1"}, "That book is already in the catalogue."),
    ):
        submit_book(page, **fields)
        expect_message(page, "alert", message)
    page.by_label("Title", exact=True).expect_value("DRACULA")
    page.reload()
    expect_totals(page, 12, 4, 1)


@check("looks-right")
def looks_right(page: Page) -> None:
    first = page.expect(
        "the first four books' boxes", lambda: [book(page, one).box() for one in TITLES[:4]]
    ).to_satisfy(
        "three in a row, and the fourth below the first",
        lambda boxes: in_a_row(boxes[:3]) and boxes[3].y > boxes[0].y and abs(boxes[3].x - boxes[0].x) < 4,
    )[0]
    expect_colour(page, "the header", Box(0, 0, 1440, 36), "#1f4a3a")
    expect_colour(page, "the page", Box(0, 300, 8, 300), "#f7f2e6", 3)
    beside_cover = Box(first.centre[0], first.y, first.width / 2, first.height)
    expect_colour(page, "a book's panel", beside_cover, "#fffdf8", 3)
