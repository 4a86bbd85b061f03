CREATE TABLE IF NOT EXISTS books (
    id     INTEGER PRIMARY KEY,
    title  TEXT NOT NULL,
    author TEXT NOT NULL,
    year   INTEGER NOT NULL,
    genre  TEXT NOT NULL,
    copies INTEGER NOT NULL CHECK (copies > 0)
);

CREATE TABLE IF NOT EXISTS cards (
    number TEXT PRIMARY KEY
);

-- Dates are ISO text. A loan is open until `returned` is set.
CREATE TABLE IF NOT EXISTS loans (
    id       INTEGER PRIMARY KEY,
    book_id  INTEGER NOT NULL REFERENCES books (id),
    card     TEXT NOT NULL REFERENCES cards (number),
    lent     TEXT NOT NULL,
    due      TEXT NOT NULL,
    returned TEXT
);

CREATE UNIQUE INDEX IF NOT EXISTS one_copy_per_card ON loans (book_id, card) WHERE returned IS NULL;

CREATE VIEW IF NOT EXISTS open_loans AS
SELECT loans.id, book_id, title, author, genre, card, lent, due
FROM loans JOIN books ON books.id = book_id
WHERE returned IS NULL;

CREATE VIEW IF NOT EXISTS catalogue AS
SELECT books.*, copies - (SELECT count(*) FROM open_loans WHERE book_id = books.id) AS available
FROM books;
