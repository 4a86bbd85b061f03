import { total } from "./pricing.js";

export class Basket {
  lines = [];

  add(name, price, quantity) {
    this.lines.push({ name, price, quantity });
  }

  /** How many items it holds. */
  total() {
    return this.lines.reduce((count, line) => count + line.quantity, 0);
  }

  shipsFree() {
    return total(this.lines) >= 50;
  }
}
