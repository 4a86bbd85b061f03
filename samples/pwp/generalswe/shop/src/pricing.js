import { round } from "./money.js";

export function total(lines) {
  return round(lines.reduce((sum, line) => sum + line.price * line.quantity, 0));
}

export function withTax(lines, rate) {
  return round(total(lines) * (1 + rate));
}
