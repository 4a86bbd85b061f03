const host = acquireVsCodeApi();
const TYPES = {
  text: "Short text",
  paragraph: "Paragraph",
  email: "Email",
  number: "Number",
  date: "Date",
  choice: "Single choice",
  checkbox: "Checkbox",
};

let form;
let selected; // a field's id; without one, the form itself

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function button(textContent, act, disabled = false) {
  const onclick = (event) => {
    event.stopPropagation();
    act();
    commit();
    drawProperties();
    document.querySelector("aside input").select();
  };
  return element("button", { textContent, onclick, disabled });
}

function commit() {
  host.postMessage({ kind: "edit", text: `${JSON.stringify(form, null, 2)}\n` });
  drawCanvas();
}

function add(type) {
  selected = Math.max(0, ...form.fields.map((field) => field.id)) + 1;
  const field = { id: selected, type, label: "Untitled", required: false };
  form.fields.push(type === "choice" ? { ...field, options: [] } : field);
}

function remove(field) {
  form.fields = form.fields.filter((other) => other !== field);
  for (const other of form.fields) if (other.shownIf === field.id) delete other.shownIf;
}

function move(from, to) {
  selected = form.fields[from].id;
  form.fields.splice(to, 0, ...form.fields.splice(from, 1));
}

function card(id, ...children) {
  const onclick = () => {
    selected = id;
    drawCanvas();
    drawProperties();
  };
  return element("div", { className: id === selected ? "card selected" : "card", onclick }, ...children);
}

function fieldCard(field, position) {
  const condition = form.fields.find((other) => other.id === field.shownIf);
  const choices = field.options?.map((option) => `○ ${option}`).join("\u2003");
  const looks = { choice: choices || "No options yet", checkbox: "☐" }[field.type] ?? TYPES[field.type];
  return card(
    field.id,
    element("strong", {}, field.label, field.required && " *"),
    element(
      "span",
      { className: "tools" },
      button("Up", () => move(position, position - 1), position === 0),
      button("Down", () => move(position, position + 1), position === form.fields.length - 1),
      button("Delete", () => remove(field)),
    ),
    element("div", { className: `control ${field.type}` }, looks),
    condition && element("div", { className: "note" }, `Shown only if “${condition.label}” is ticked`),
  );
}

function drawCanvas() {
  const title = card(undefined, element("h1", {}, form.title));
  const submit = card(undefined, element("button", {}, form.submit));
  document.getElementById("canvas").replaceChildren(title, ...form.fields.map(fieldCard), submit);
}

function property(caption, control, store) {
  control.oninput = () => {
    store(control);
    commit();
  };
  return element("label", {}, ...(control.type === "checkbox" ? [control, ` ${caption}`] : [caption, control]));
}

function textProperty(caption, owner, key) {
  const input = element("input", { type: "text", value: owner[key] });
  return property(caption, input, ({ value }) => (owner[key] = value));
}

function fieldProperties(field) {
  const required = element("input", { type: "checkbox", checked: field.required });
  const options = element("textarea", { rows: 6, value: field.options?.join("\n") });
  const boxes = form.fields.filter((other) => other.type === "checkbox" && other !== field);
  const conditions = boxes.map(({ id, label }) => new Option(`If “${label}” is ticked`, id, false, id === field.shownIf));
  return [
    element("h2", {}, TYPES[field.type]),
    textProperty("Label", field, "label"),
    property("Required", required, ({ checked }) => (field.required = checked)),
    field.type === "choice" &&
      property("Options, one a line", options, ({ value }) => {
        field.options = value.split("\n").map((line) => line.trim()).filter(Boolean);
      }),
    property("Shown", element("select", {}, new Option("Always", ""), ...conditions), ({ value }) => {
      field.shownIf = Number(value) || undefined;
    }),
  ];
}

function drawProperties() {
  const field = form.fields.find(({ id }) => id === selected);
  const own = [element("h2", {}, "Form"), textProperty("Title", form, "title"), textProperty("Button", form, "submit")];
  document.getElementById("properties").replaceChildren(...(field ? fieldProperties(field) : own).filter(Boolean));
}

window.addEventListener("message", ({ data }) => {
  try {
    form = { title: "Untitled form", submit: "Submit", fields: [], ...JSON.parse(data.trim() || "{}") };
    drawCanvas();
    drawProperties();
  } catch (error) {
    form = undefined;
    document.getElementById("canvas").replaceChildren(`This file is not a form: ${error.message}`);
    document.getElementById("properties").replaceChildren();
  }
});

for (const [type, name] of Object.entries(TYPES)) {
  document.getElementById("palette").append(button(name, () => add(type)));
}
document.getElementById("save").onclick = () => host.postMessage({ kind: "save" });
host.postMessage({ kind: "ready" });
