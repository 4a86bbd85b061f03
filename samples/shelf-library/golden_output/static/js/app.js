// The three pages and their forms. The server holds all the data and applies all the rules.

import * as api from "./api.js";
import { $, bookCard, formatDate, loanRow } from "./views.js";

const PAGES = [
  { name: "catalogue", title: "Catalogue", lead: "Old favourites, free to borrow for three weeks." },
  { name: "loans", title: "Loans", lead: "Every book that is out, earliest due date first." },
  { name: "add", title: "Add a book", lead: "Make room on the shelf for a new title." },
];

let library = { books: [], loans: [], genres: [] };
let latestRefresh = 0;
let lending;

function drawCatalogue() {
  const query = $("#search").value.trim().toLowerCase();
  const genre = $("#genre-filter");
  const books = library.books.filter(
    (book) =>
      (genre.selectedIndex === 0 || book.genre === genre.value) &&
      [book.title, book.author].some((text) => text.toLowerCase().includes(query)),
  );
  $("#books").replaceChildren(...books.map((book) => bookCard(book, startLoan)));
  $("#shown").textContent = `Showing ${books.length} of ${library.books.length} titles`;
  $("#no-books").hidden = books.length > 0;
}

function draw() {
  const { today, books, loans, genres } = library;
  if ($("#genre").length === 0) {
    for (const id of ["#genre", "#genre-filter"]) $(id).append(...genres.map((genre) => new Option(genre)));
  }
  if (today) $("#today").textContent = `Desk date: ${formatDate(today)}`;
  $("#total-titles").textContent = books.length;
  $("#total-loans").textContent = loans.length;
  $("#total-overdue").textContent = loans.filter((loan) => loan.overdue).length;
  $("tbody").replaceChildren(...loans.map((loan) => loanRow(loan, endLoan)));
  $("#no-loans").hidden = loans.length > 0;
  drawCatalogue();
}

/** Fetch the library and redraw it. An answer that a newer request has overtaken is dropped. */
async function refresh() {
  const turn = ++latestRefresh;
  try {
    const next = await api.getLibrary();
    if (turn !== latestRefresh || JSON.stringify(next) === JSON.stringify(library)) return;
    library = next;
    draw();
  } catch (error) {
    $("#problem").textContent = error.message;
  }
}

function clearMessages() {
  for (const node of document.querySelectorAll(".notice, .error")) node.textContent = "";
}

async function announce(message) {
  await refresh();
  $("#notice").textContent = message;
  $("#notice").focus();
}

function showPage() {
  const current = PAGES.find((page) => `#${page.name}` === location.hash) ?? PAGES[0];
  for (const page of PAGES) {
    $(`[data-page="${page.name}"]`).hidden = page !== current;
    $(`nav a[href="#${page.name}"]`).ariaCurrent = page === current ? "page" : null;
  }
  $("h1").textContent = current.title;
  $("#lead").textContent = current.lead;
  clearMessages();
}

function startLoan(book) {
  lending = book;
  clearMessages();
  $("#lend-heading").textContent = `Lend ${book.title}`;
  $("#lend-form").reset();
  $("dialog").showModal();
}

async function endLoan(loan) {
  clearMessages();
  try {
    await api.takeBack(loan);
    await announce(`Returned ${loan.title} from ${loan.card}.`);
  } catch (error) {
    $("#problem").textContent = error.message;
    draw();
    await refresh();
  }
}

/** Send a form once at a time, and show a refusal inside it. */
function onSubmit(form, send) {
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    clearMessages();
    try {
      await send(Object.fromEntries(new FormData(form)));
    } catch (error) {
      $(".error", form).textContent = error.message;
    } finally {
      busy = false;
    }
  });
}

onSubmit($("#lend-form"), async (fields) => {
  const loan = await api.lend(lending, fields);
  $("dialog").close();
  await announce(`Lent ${loan.title} to ${loan.card}. Due ${formatDate(loan.due)}.`);
});

onSubmit($("#book-form"), async (fields) => {
  const book = await api.addBook(fields);
  $("#book-form").reset();
  $("#search").value = "";
  $("#genre-filter").selectedIndex = 0;
  history.pushState(null, "", "#catalogue");
  showPage();
  await announce(`Added ${book.title}.`);
});

$("#cancel").addEventListener("click", () => $("dialog").close());
$("#search").addEventListener("input", drawCatalogue);
$("#genre-filter").addEventListener("change", drawCatalogue);
window.addEventListener("hashchange", () => {
  showPage();
  refresh();
});

showPage();
refresh();
