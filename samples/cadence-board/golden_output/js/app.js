// Draws the board from the store and wires up its controls.

import { confirmDelete, editCard } from "./dialogs.js";
import { COLUMNS, Store, TAGS } from "./store.js";

const ALL = "All";
const $ = (selector, root = document) => root.querySelector(selector);
const clone = (template) => $(template).content.firstElementChild.cloneNode(true);

const store = new Store();
let filter = ALL;

/** Drawing replaces the cards, so hand the keyboard back to the one that was in use. */
function refocus(card, action) {
  const node = $(`.card[data-id="${card.id}"]`);
  const button = node && ($(`[data-action="${action}"]`, node) ?? $("button", node));
  (button ?? $("#add")).focus();
}

/** Lift the filter when it would hide the card that has just been saved. */
function reveal({ tag }) {
  if (tag !== filter) filter = ALL;
}

function drawCard(card) {
  const node = clone("#card-template");
  node.dataset.id = card.id;
  node.setAttribute("aria-label", card.title);
  $("h3", node).textContent = card.title;
  $(".notes", node).textContent = card.notes;
  for (const field of ["urgency", "tag"]) {
    const badge = $(`.${field}`, node);
    badge.textContent = badge.dataset[field] = card[field];
  }

  const bind = (action, name, handler) => {
    const button = $(`[data-action="${action}"]`, node);
    button.title = name;
    button.setAttribute("aria-label", name);
    button.addEventListener("click", handler);
  };
  for (const [action, step] of [["back", -1], ["forward", 1]]) {
    const column = COLUMNS[COLUMNS.indexOf(card.column) + step];
    if (!column) {
      $(`[data-action="${action}"]`, node).remove();
      continue;
    }
    bind(action, `Move ${card.title} to ${column}`, () => {
      store.update(card.id, { column });
      refocus(card, action);
    });
  }
  bind("edit", `Edit ${card.title}`, () =>
    editCard(card, (fields) => {
      reveal(fields);
      store.update(card.id, fields);
      refocus(card, "edit");
    }),
  );
  bind("delete", `Delete ${card.title}`, () =>
    confirmDelete(card, () => {
      store.remove(card.id);
      refocus(card, "delete");
    }),
  );
  return node;
}

function drawColumn(name) {
  const cards = store.cards.filter((card) => card.column === name && [ALL, card.tag].includes(filter));
  const node = clone("#column-template");
  node.setAttribute("aria-label", name);
  $("h2", node).textContent = name;
  $(".count", node).textContent = `${cards.length} ${cards.length === 1 ? "card" : "cards"}`;
  $(".cards", node).append(...cards.map(drawCard));
  if (cards.length) $(".empty", node).remove();
  return node;
}

function draw() {
  const done = store.cards.filter((card) => card.column === "Done").length;
  $("#board").replaceChildren(...COLUMNS.map(drawColumn));
  $("#progress-text").textContent = `${done} of ${store.cards.length} done`;
  Object.assign($("#progress"), { max: store.cards.length || 1, value: done });
  for (const button of $("#filters").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", String(button.dataset.tag === filter));
  }
}

for (const tag of [ALL, ...TAGS]) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = button.dataset.tag = tag;
  button.addEventListener("click", () => {
    filter = tag;
    draw();
  });
  $("#filters").append(button);
}

$("#add").addEventListener("click", () =>
  editCard(null, (fields) => {
    reveal(fields);
    store.add(fields);
  }),
);
store.addEventListener("change", () => {
  $("#problem").textContent = "";
  draw();
});
store.addEventListener("unsaved", () => {
  $("#problem").textContent = "This browser would not save the board, so a reload will lose your changes.";
});
window.addEventListener("storage", () => store.load()); // Another tab changed the board.

store.load().catch(() => {
  $("#problem").textContent = "The example cards could not be loaded.";
  draw();
});
