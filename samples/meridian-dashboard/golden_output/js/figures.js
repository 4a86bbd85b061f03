// The arithmetic and the number formats. Nothing here touches the page.

export const ALL_REGIONS = "All regions";

export const METRICS = [
  { name: "Total CO2", unit: "Mt", digits: 1, per: null, about: "Million tonnes of CO2" },
  { name: "CO2 per person", unit: "t", digits: 2, per: "population", about: "Tonnes of CO2 for each person" },
  { name: "CO2 per dollar", unit: "kg", digits: 3, per: "gdp", about: "Kilograms of CO2 for each dollar of GDP" },
];

export function formatNumber(value, digits) {
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const formatValue = (value, metric) => `${formatNumber(value, metric.digits)} ${metric.unit}`;

export function formatChange(percent) {
  const size = formatNumber(Math.abs(percent), 1);
  if (size === "0.0") return "0.0%";
  return `${percent > 0 ? "+" : "-"}${size}%`;
}

/** The metric for some countries together. A ratio is one of sums, not a mean of ratios. */
function measure(countries, metric, years, at) {
  const sum = (field, index) => countries.reduce((total, country) => total + country[field][index], 0);
  const series = years.map((_, index) => sum("co2", index) / (metric.per ? sum(metric.per, index) : 1));
  return { series, value: series[at], change: (series[at] / series[0] - 1) * 100 };
}

/** Everything that the two views show for one choice of region, year and metric. */
export function summarise({ years, countries }, { region, year, metric }) {
  const at = years.indexOf(year);
  const chosen = countries.filter((country) => [ALL_REGIONS, country.region].includes(region));
  const rows = chosen
    .map((country) => ({
      name: country.name,
      region: country.region,
      population: country.population[at],
      ...measure([country], metric, years, at),
    }))
    .sort((a, b) => b.value - a.value);
  const combined = measure(chosen, metric, years, at);
  const peakValue = Math.max(...combined.series.slice(0, at + 1));
  const peak = { value: peakValue, year: years[combined.series.indexOf(peakValue)] };
  return { region, year, metric, years, at, rows, combined, peak };
}
