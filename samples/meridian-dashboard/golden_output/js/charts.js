// The line chart, the bar chart and the table's sparklines, as SVG.

import { formatNumber, formatValue } from "./figures.js";

const HEIGHT = 440;
const BARS = 8;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const chart = (width, name) => svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name });
const path = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;

/** Round axis values from zero to above `max`. */
function ticksFor(max) {
  const magnitude = 10 ** Math.floor(Math.log10(max / 6));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => max / size <= 6);
  const values = Array.from({ length: Math.floor(max / step) + 2 }, (_, index) => index * step);
  return { values, digits: Math.max(0, -Math.floor(Math.log10(step))) };
}

export function lineChart({ region, metric, years, at, combined }, width) {
  const [left, right, top, bottom] = [50, width - 14, 44, HEIGHT - 30];
  const ticks = ticksFor(Math.max(...combined.series));
  const x = (index) => left + ((right - left) * index) / (years.length - 1);
  const y = (value) => bottom - ((bottom - top) * value) / ticks.values.at(-1);
  const points = combined.series.map((value, index) => [x(index), y(value)]);
  const root = chart(width, `Line chart: ${metric.name}, ${region}`);

  for (const value of ticks.values) {
    root.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 10, y: y(value) + 4, "text-anchor": "end" }, formatNumber(value, ticks.digits)),
    );
  }
  years.forEach((year, index) => {
    if (year % (width < 480 ? 10 : 5)) return;
    root.append(svg("text", { x: x(index), y: bottom + 24, "text-anchor": "middle" }, year));
  });

  const [markX, markY] = points[at];
  const flagX = Math.min(Math.max(markX, left + 74), width - 74);
  const reached = path(points.slice(0, at + 1));
  root.append(
    svg("path", { class: "area", d: `${reached}V${bottom}H${left}Z` }),
    svg("path", { class: "line later", d: path(points.slice(at)) }),
    svg("path", { class: "line", d: reached }),
    svg("line", { class: "rule", x1: markX, x2: markX, y1: 30, y2: bottom }),
    svg("circle", { class: "marker", cx: markX, cy: markY, r: 6 }),
    svg("rect", { class: "flag", x: flagX - 74, y: 2, width: 148, height: 28, rx: 7 }),
    svg("text", { class: "flag-text", x: flagX, y: 21, "text-anchor": "middle" }, `${years[at]}: ${formatValue(combined.value, metric)}`),
  );
  return root;
}

export function barChart({ region, year, metric, rows }, width) {
  const root = chart(width, `Bar chart: ${metric.name}, ${region}, ${year}`);
  const leaders = rows.slice(0, BARS);
  leaders.forEach((row, index) => {
    const top = (index * HEIGHT) / leaders.length + 18;
    const bar = { y: top + 9, height: 14, rx: 4 };
    root.append(
      svg("text", { class: "name", x: 0, y: top }, row.name),
      svg("text", { x: width, y: top, "text-anchor": "end" }, formatValue(row.value, metric)),
      svg("rect", { ...bar, class: "track", width }),
      svg("rect", { ...bar, class: index ? "bar" : "bar first", width: (width * row.value) / leaders[0].value }),
    );
  });
  return root;
}

export function sparkline(series, at) {
  const [low, high] = [Math.min(...series), Math.max(...series)];
  const points = series.map((value, index) => [
    4 + (112 * index) / (series.length - 1),
    20 - (16 * (value - low)) / (high - low || 1),
  ]);
  return svg(
    "svg",
    { class: "sparkline", viewBox: "0 0 120 24", "aria-hidden": "true" },
    svg("path", { d: path(points) }),
    svg("circle", { cx: points[at][0], cy: points[at][1], r: 3 }),
  );
}
