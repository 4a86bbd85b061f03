// The card form and the question before a delete.

import { COLUMNS, TAGS, URGENCIES } from "./store.js";

const editor = document.querySelector("#editor");
const confirmation = document.querySelector("#confirm");
const form = editor.querySelector("form");
const fields = form.elements;
const BLANK = { title: "", notes: "", urgency: "Medium", tag: TAGS[0], column: COLUMNS[0] };

for (const [name, values] of Object.entries({ urgency: URGENCIES, tag: TAGS, column: COLUMNS })) {
  fields[name].append(...values.map((value) => new Option(value)));
}
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
fields.title.addEventListener("input", () => showTitleError(""));

function showTitleError(message) {
  document.querySelector("#title-error").textContent = message;
  fields.title.setAttribute("aria-invalid", String(message !== ""));
}

/** Open the form on a card, or on a blank one if `card` is null. */
export function editCard(card, onSave) {
  document.querySelector("#editor-heading").textContent = card ? "Edit card" : "New card";
  for (const name of Object.keys(BLANK)) fields[name].value = (card ?? BLANK)[name];
  showTitleError("");
  form.onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
    if (!values.title) {
      showTitleError("Enter a title.");
      fields.title.focus();
      return;
    }
    editor.close();
    onSave(values);
  };
  editor.showModal();
}

export function confirmDelete(card, onDelete) {
  document.querySelector("#confirm-title").textContent = `“${card.title}” will be removed for good.`;
  document.querySelector("#confirm-delete").onclick = () => {
    confirmation.close();
    onDelete();
  };
  confirmation.showModal();
}
