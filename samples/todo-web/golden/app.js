const STORE = "todo-web";
const FILTERS = { "#/": () => true, "#/active": (todo) => !todo.done, "#/completed": (todo) => todo.done };
const part = (selector, root = document) => root.querySelector(selector);

let todos = JSON.parse(localStorage.getItem(STORE) ?? "[]");

function save(next) {
  todos = next;
  localStorage.setItem(STORE, JSON.stringify(todos));
  draw();
}

const amend = (todo, changes) => save(todos.map((one) => (one === todo ? { ...one, ...changes } : one)));
const discard = (todo) => save(todos.filter((one) => one !== todo));

function row(todo) {
  const item = part("template").content.firstElementChild.cloneNode(true);
  const editor = part(".edit", item);
  item.classList.toggle("completed", todo.done);
  part("label", item).textContent = todo.title;
  part(".toggle", item).checked = todo.done;
  part(".toggle", item).onchange = () => amend(todo, { done: !todo.done });
  part(".destroy", item).onclick = () => discard(todo);
  part("label", item).ondblclick = () => {
    item.classList.add("editing");
    editor.value = todo.title;
    editor.focus();
  };
  editor.onkeydown = (event) => {
    if (event.key === "Escape") editor.value = todo.title;
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) editor.blur();
  };
  editor.onblur = () => (editor.value.trim() ? amend(todo, { title: editor.value.trim() }) : discard(todo));
  return item;
}

function draw() {
  const filter = location.hash in FILTERS ? location.hash : "#/";
  const left = todos.filter(FILTERS["#/active"]).length;
  part(".todo-list").replaceChildren(...todos.filter(FILTERS[filter]).map(row));
  part(".todo-count").textContent = `${left} ${left === 1 ? "item" : "items"} left`;
  part(".toggle-all").checked = todos.length > 0 && left === 0;
  part(".toggle-all").disabled = part(".footer").hidden = todos.length === 0;
  part(".clear-completed").style.visibility = left < todos.length ? "" : "hidden";
  for (const link of part(".filters").children) link.classList.toggle("selected", link.hash === filter);
}

part(".new-todo").onkeydown = ({ key, isComposing, target }) => {
  const title = target.value.trim();
  if (key !== "Enter" || isComposing || !title) return;
  target.value = "";
  save([...todos, { title, done: false }]);
};
part(".toggle-all").onchange = ({ target }) => save(todos.map((todo) => ({ ...todo, done: target.checked })));
part(".clear-completed").onclick = () => save(todos.filter(FILTERS["#/active"]));
addEventListener("hashchange", draw);
draw();
