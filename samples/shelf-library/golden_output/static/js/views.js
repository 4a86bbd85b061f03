// Turns the server's records into elements.

export const $ = (selector, root = document) => root.querySelector(selector);

const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });
export const formatDate = (iso) => DATE.format(new Date(iso));

/** Copy a template, set the text of its parts, and dress its cover for the book. */
function fill(template, { title, genre }, texts) {
  const node = $(template).content.firstElementChild.cloneNode(true);
  for (const [selector, text] of Object.entries(texts)) $(selector, node).textContent = text;
  const [initial] = title.replace(/^(the|an?) /i, "");
  Object.assign($(".cover", node).dataset, { genre, initial });
  return node;
}

export function bookCard(book, onLend) {
  const node = fill("#book-template", book, {
    h2: book.title,
    ".author": book.author,
    ".facts": `${book.genre} · ${book.year}`,
    ".stock": `${book.available} of ${book.copies} available`,
  });
  node.setAttribute("aria-label", book.title);
  node.classList.toggle("out", book.available === 0);
  const button = $("button", node);
  button.setAttribute("aria-label", `Lend ${book.title}`);
  button.disabled = book.available === 0;
  button.addEventListener("click", () => onLend(book));
  return node;
}

export function loanRow(loan, onReturn) {
  const node = fill("#loan-template", loan, {
    strong: loan.title,
    ".author": loan.author,
    ".card-number": loan.card,
    ".lent": formatDate(loan.lent),
    ".due": formatDate(loan.due),
    ".badge": loan.overdue ? "Overdue" : "On time",
  });
  node.classList.toggle("overdue", Boolean(loan.overdue));
  const button = $("button", node);
  button.setAttribute("aria-label", `Return ${loan.title} from ${loan.card}`);
  button.addEventListener("click", () => {
    button.disabled = true;
    onReturn(loan);
  });
  return node;
}
