// The board's cards, and their copy in localStorage.

export const COLUMNS = ["Backlog", "In Progress", "Done"];
export const URGENCIES = ["Low", "Medium", "High"];
export const TAGS = ["Design", "Engineering", "Research", "Writing"];

const KEY = "cadence.cards.v1";

function isCard(card) {
  return (
    Number.isInteger(card?.id) &&
    typeof card.title === "string" &&
    typeof card.notes === "string" &&
    URGENCIES.includes(card.urgency) &&
    TAGS.includes(card.tag) &&
    COLUMNS.includes(card.column)
  );
}

/** The saved cards, or null if there are none to trust. An empty board is a saved board. */
function readSaved() {
  try {
    const cards = JSON.parse(localStorage.getItem(KEY));
    return Array.isArray(cards) && cards.every(isCard) ? cards : null;
  } catch {
    return null;
  }
}

async function readExamples() {
  const response = await fetch("data/cards.json");
  return (await response.json()).map((card, index) => ({ id: index + 1, ...card }));
}

/** Fires "change" after every edit, and "unsaved" when the browser refuses to store it. */
export class Store extends EventTarget {
  cards = [];

  async load() {
    this.cards = readSaved() ?? (await readExamples());
    this.dispatchEvent(new Event("change"));
  }

  add(fields) {
    const id = Math.max(0, ...this.cards.map((card) => card.id)) + 1;
    this.#commit([...this.cards, { ...fields, id }]);
  }

  /** A card keeps its place unless it changes column, where it goes last. */
  update(id, fields) {
    const before = this.cards.find((card) => card.id === id);
    if (!before) return;
    const after = { ...before, ...fields };
    this.#commit(
      after.column === before.column
        ? this.cards.map((card) => (card === before ? after : card))
        : [...this.cards.filter((card) => card !== before), after],
    );
  }

  remove(id) {
    this.#commit(this.cards.filter((card) => card.id !== id));
  }

  #commit(cards) {
    this.cards = cards;
    this.dispatchEvent(new Event("change"));
    try {
      localStorage.setItem(KEY, JSON.stringify(cards));
    } catch {
      this.dispatchEvent(new Event("unsaved"));
    }
  }
}
