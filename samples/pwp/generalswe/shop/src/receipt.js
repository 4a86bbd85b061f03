import { Basket } from "./basket.js";
import { TAX_RATE } from "./config.js";
import { format } from "./money.js";
import * as pricing from "./pricing.js";

const basket = new Basket();
basket.add("trowel", 12.5, 2);
basket.add("twine", 3.2, 5);

console.log("items", basket.total());
console.log("total", format(pricing.total(basket.lines)));
console.log("with tax", format(pricing.withTax(basket.lines, TAX_RATE)));
console.log("ships free", basket.shipsFree());
