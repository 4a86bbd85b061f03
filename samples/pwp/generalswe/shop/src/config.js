export const CURRENCY = "EUR";
export const TAX_RATE = 0.2;
