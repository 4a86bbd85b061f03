import { CURRENCY } from "./config.js";

export function round(amount) {
  return Math.round(amount * 100) / 100;
}

export function format(amount) {
  return `${amount.toFixed(2)} ${CURRENCY}`;
}
