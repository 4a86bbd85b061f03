// The table, with its search and its sorting.

import { sparkline } from "./charts.js";
import { formatChange, formatNumber, formatValue } from "./figures.js";

const $ = (selector) => document.querySelector(selector);
const TEXT_COLUMNS = ["name", "region"];
const headers = document.querySelectorAll("th[data-key]");

let sort = { key: "value", ascending: false };
let summary;

function compare(a, b) {
  const { key, ascending } = sort;
  const order = TEXT_COLUMNS.includes(key) ? a[key].localeCompare(b[key], "en") : a[key] - b[key];
  return (ascending ? order : -order) || a.name.localeCompare(b.name, "en");
}

function drawRow(row) {
  const node = document.createElement("tr");
  const cells = [
    [row.name, "country"],
    [row.region, "muted"],
    [`${formatNumber(row.population, 1)} M`, "number"],
    [formatValue(row.value, summary.metric), "number value"],
    [formatChange(row.change), `number ${row.change > 0 ? "rise" : "fall"}`],
    [sparkline(row.series, summary.at), "number"],
  ];
  for (const [content, className] of cells) {
    Object.assign(node.insertCell(), { className }).append(content);
  }
  return node;
}

export function drawExplorer(next = summary) {
  summary = next;
  const query = $("#search").value.trim().toLowerCase();
  const rows = summary.rows.filter((row) => row.name.toLowerCase().includes(query)).sort(compare);
  $("tbody").replaceChildren(...rows.map(drawRow));
  $("#shown").textContent = `Showing ${rows.length} of ${summary.rows.length} countries`;
  $("#no-match").hidden = rows.length > 0;
  $('th[data-key="value"] button').textContent = summary.metric.name;
  for (const header of headers) {
    if (header.dataset.key === sort.key) header.setAttribute("aria-sort", sort.ascending ? "ascending" : "descending");
    else header.removeAttribute("aria-sort");
  }
}

for (const header of headers) {
  const { key } = header.dataset;
  header.querySelector("button").addEventListener("click", () => {
    sort = { key, ascending: key === sort.key ? !sort.ascending : TEXT_COLUMNS.includes(key) };
    drawExplorer();
  });
}
$("#search").addEventListener("input", () => drawExplorer());
$("#reset").addEventListener("click", () => {
  $("#search").value = "";
  $("#search").focus();
  drawExplorer();
});
