"""The library's rules, over SQLite."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
GENRES = ("Adventure", "Fantasy", "Gothic", "Mystery", "Society")
LOAN_PERIOD = timedelta(days=21)
LOANS_PER_CARD = 3
MAX_TEXT = 120
MAX_COPIES = 20
FIRST_YEAR = 1450

Fields = Mapping[str, object]
Record = dict[str, Any]


class RefusedError(Exception):
    """A request that breaks a rule. Its message is written for the librarian."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        """Keep the message, and the status to answer with."""
        super().__init__(message)
        self.status = status


def _text(fields: Fields, name: str) -> str:
    value = fields.get(name)
    return " ".join(value.split()) if isinstance(value, str) else ""


def _whole(fields: Fields, name: str, low: int, high: int) -> int:
    problem = RefusedError(f"{name.capitalize()} must be a whole number from {low} to {high}.")
    try:
        value = int(str(fields.get(name)))
    except ValueError:
        raise problem from None
    if not low <= value <= high:
        raise problem
    return value


def _insert_book(db: sqlite3.Connection, book: Fields) -> None:
    db.execute(
        "INSERT INTO books (title, author, year, genre, copies)"
        " VALUES (:title, :author, :year, :genre, :copies)",
        book,
    )


def _insert_loan(db: sqlite3.Connection, book_id: int, card: str, lent: date) -> str:
    due = (lent + LOAN_PERIOD).isoformat()
    db.execute(
        "INSERT INTO loans (book_id, card, lent, due) VALUES (?, ?, ?, ?)",
        (book_id, card, lent.isoformat(), due),
    )
    return due


class Library:
    """One library's books, cards and loans. Safe to share between threads."""

    def __init__(self, database: Path) -> None:
        """Open the database, and create and fill it on the first start."""
        self._database = database
        seed = json.loads((HERE / "data" / "library.json").read_text(encoding="utf-8"))
        self._today = date.fromisoformat(seed["today"])
        with closing(sqlite3.connect(database)) as db:
            db.executescript((HERE / "schema.sql").read_text(encoding="utf-8"))
        with self._transaction() as db:
            if db.execute("SELECT 1 FROM cards").fetchone():
                return
            db.executemany("INSERT INTO cards VALUES (?)", [(card,) for card in seed["cards"]])
            for book in seed["books"]:
                _insert_book(db, book)
            ids = dict(db.execute("SELECT title, id FROM books"))
            for loan in seed["loans"]:
                _insert_loan(db, ids[loan["title"]], loan["card"], date.fromisoformat(loan["lent"]))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # The lock is taken before any check, so two desks cannot both lend the last copy.
        with closing(sqlite3.connect(self._database)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE")
            yield db

    def snapshot(self) -> Record:
        """Return the catalogue and the open loans, as of one moment."""
        today = self._today.isoformat()
        with self._transaction() as db:
            books = db.execute("SELECT * FROM catalogue ORDER BY title COLLATE NOCASE, id")
            loans = db.execute("SELECT *, due < ? AS overdue FROM open_loans ORDER BY due, id", (today,))
            return {
                "today": today,
                "genres": GENRES,
                "books": [dict(row) for row in books],
                "loans": [dict(row) for row in loans],
            }

    def add_book(self, fields: Fields) -> Record:
        """Add a title that the catalogue does not have yet."""
        title, author, genre = (_text(fields, name) for name in ("title", "author", "genre"))
        if not title or not author:
            raise RefusedError("Enter a title and an author.")
        if max(len(title), len(author)) > MAX_TEXT:
            raise RefusedError(f"Keep the title and the author to {MAX_TEXT} characters each.")
        if genre not in GENRES:
            raise RefusedError("Choose a genre from the list.")
        book = {
            "title": title,
            "author": author,
            "genre": genre,
            "year": _whole(fields, "year", FIRST_YEAR, self._today.year),
            "copies": _whole(fields, "copies", 1, MAX_COPIES),
        }
        with self._transaction() as db:
            # Compared here because SQLite folds the case of ASCII letters only.
            known = db.execute("SELECT title, author FROM books").fetchall()
            key = (title.casefold(), author.casefold())
            if any((row["title"].casefold(), row["author"].casefold()) == key for row in known):
                raise RefusedError("That book is already in the catalogue.", HTTPStatus.CONFLICT)
            _insert_book(db, book)
        return book

    def lend(self, book_id: int, fields: Fields) -> Record:
        """Lend one copy of a book to a card."""
        card = _text(fields, "card").upper()
        with self._transaction() as db:
            book = db.execute("SELECT * FROM catalogue WHERE id = ?", (book_id,)).fetchone()
            if book is None:
                raise RefusedError("That book is not in the catalogue.", HTTPStatus.NOT_FOUND)
            if not db.execute("SELECT 1 FROM cards WHERE number = ?", (card,)).fetchone():
                raise RefusedError("No card has that number.")
            rows = db.execute("SELECT book_id FROM open_loans WHERE card = ?", (card,))
            held = [row["book_id"] for row in rows]
            if book_id in held:
                raise RefusedError("That card already has this book.", HTTPStatus.CONFLICT)
            if len(held) >= LOANS_PER_CARD:
                message = f"That card already has {LOANS_PER_CARD} books on loan."
                raise RefusedError(message, HTTPStatus.CONFLICT)
            if not book["available"]:
                raise RefusedError("No copies are available.", HTTPStatus.CONFLICT)
            due = _insert_loan(db, book_id, card, self._today)
        return {"title": book["title"], "card": card, "due": due}

    def take_back(self, loan_id: int) -> Record:
        """Close an open loan."""
        with self._transaction() as db:
            loan = db.execute("SELECT * FROM open_loans WHERE id = ?", (loan_id,)).fetchone()
            if loan is None:
                raise RefusedError("That loan is no longer open.", HTTPStatus.NOT_FOUND)
            today = self._today.isoformat()
            db.execute("UPDATE loans SET returned = ? WHERE id = ?", (today, loan_id))
        return dict(loan)
