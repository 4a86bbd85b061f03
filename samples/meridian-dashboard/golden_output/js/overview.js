// The four key figures and the two charts.

import { barChart, lineChart } from "./charts.js";
import { formatChange, formatValue } from "./figures.js";

const root = document.querySelector("#overview");

function setFigure(id, value, detail) {
  root.querySelector(`#${id} strong`).textContent = value;
  root.querySelector(`#${id} p`).textContent = detail;
}

export function drawOverview(summary) {
  const { metric, year, rows, combined, peak } = summary;
  setFigure("combined", formatValue(combined.value, metric), `Across ${rows.length} countries`);
  setFigure("change", formatChange(combined.change), `From ${formatValue(combined.series[0], metric)}`);
  setFigure("highest", rows[0].name, formatValue(rows[0].value, metric));
  setFigure("peak", peak.year, `At ${formatValue(peak.value, metric)}`);

  const [trendUnit, rankingUnit] = root.querySelectorAll(".unit");
  trendUnit.textContent = metric.about;
  rankingUnit.textContent = `Highest first, in ${year}`;
  for (const [id, draw] of [["#trend", lineChart], ["#ranking", barChart]]) {
    const holder = root.querySelector(id);
    holder.replaceChildren(draw(summary, holder.clientWidth));
  }
}
