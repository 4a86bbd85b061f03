// Loads the data, fills the three selects and shows the view that the address names.

import { drawExplorer } from "./explorer.js";
import { ALL_REGIONS, METRICS, summarise } from "./figures.js";
import { drawOverview } from "./overview.js";

const $ = (selector) => document.querySelector(selector);

const VIEWS = [
  { hash: "#overview", title: "Overview", draw: drawOverview },
  { hash: "#explorer", title: "Explorer", draw: drawExplorer },
];

function draw(data) {
  const current = VIEWS.find((view) => view.hash === location.hash) ?? VIEWS[0];
  for (const view of VIEWS) {
    $(view.hash).hidden = view !== current;
    $(`nav a[href="${view.hash}"]`).ariaCurrent = view === current ? "page" : null;
  }
  const choice = {
    region: $("#region").value,
    year: Number($("#year").value),
    metric: METRICS[$("#metric").selectedIndex],
  };
  $("h1").textContent = current.title;
  $("#scope").textContent = `${choice.metric.name} · ${choice.region} · ${choice.year}`;
  current.draw(summarise(data, choice));
}

async function start() {
  const data = await (await fetch("data/emissions.json")).json();
  const regions = [...new Set(data.countries.map((country) => country.region))].sort();
  const options = {
    "#region": [ALL_REGIONS, ...regions],
    "#year": [...data.years].reverse(),
    "#metric": METRICS.map((metric) => metric.name),
  };
  for (const [id, values] of Object.entries(options)) {
    $(id).append(...values.map((value) => new Option(value)));
    $(id).addEventListener("change", () => draw(data));
  }
  // Switch views in the click itself, and without the jump to an anchor.
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (link.hash !== location.hash) history.pushState(null, "", link.hash);
      draw(data);
    });
  }
  window.addEventListener("hashchange", () => draw(data));
  window.addEventListener("resize", () => draw(data));
  draw(data);
}

start().catch((error) => {
  $("#problem").hidden = false;
  console.error(error);
});
