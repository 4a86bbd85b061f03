const SIZE = 4;
const INDEXES = [...Array(SIZE).keys()];

// For each key: the cell that is `step` places from the wall that tiles slide to, in a given line.
const DIRECTIONS = {
  ArrowLeft: (line, step) => [line, step],
  ArrowRight: (line, step) => [line, SIZE - 1 - step],
  ArrowUp: (line, step) => [step, line],
  ArrowDown: (line, step) => [SIZE - 1 - step, line],
};

let board;
let score;

function collapse(values) {
  const waiting = values.filter(Boolean);
  const tiles = [];
  let points = 0;
  while (waiting.length) {
    let tile = waiting.shift();
    if (tile === waiting[0]) {
      tile = waiting.shift();
      points += tile;
    }
    tiles.push(tile);
  }
  return { tiles, points };
}

function moved(cellAt) {
  const next = board.map((row) => [...row]);
  let gained = 0;
  for (const line of INDEXES) {
    const cells = INDEXES.map((step) => cellAt(line, step));
    const { tiles, points } = collapse(cells.map(([row, column]) => board[row][column]));
    cells.forEach(([row, column], step) => (next[row][column] = tiles[step] ?? 0));
    gained += points;
  }
  return String(next) === String(board) ? null : { next, gained };
}

function addTile() {
  const empty = INDEXES.flatMap((row) => INDEXES.filter((column) => !board[row][column]).map((column) => [row, column]));
  const [row, column] = empty[Math.floor(Math.random() * empty.length)];
  board[row][column] = Math.random() < 0.9 ? 2 : 4;
}

function draw() {
  const cells = board.flat().map((value) => {
    const cell = document.createElement("div");
    cell.className = value > 999 ? "cell long" : "cell";
    if (value) cell.textContent = cell.dataset.value = value;
    return cell;
  });
  const stuck = board.flat().every(Boolean) && !Object.values(DIRECTIONS).some(moved);
  document.querySelector(".board").replaceChildren(...cells);
  document.querySelector("output").textContent = score;
  document.querySelector(".status").textContent = stuck ? "No moves left." : "Slide with the arrow keys.";
}

function begin(rows) {
  board = INDEXES.map((row) => INDEXES.map((column) => rows?.[row][column] ?? 0));
  score = 0;
  if (!rows) [1, 2].forEach(addTile);
  draw();
}

addEventListener("keydown", (event) => {
  if (!(event.key in DIRECTIONS)) return;
  event.preventDefault();
  const move = moved(DIRECTIONS[event.key]);
  if (!move) return;
  board = move.next;
  score += move.gained;
  addTile();
  draw();
});
document.querySelector("button").addEventListener("click", () => begin());

window.__bench = { state: () => ({ board, score }), setBoard: begin };
begin();
