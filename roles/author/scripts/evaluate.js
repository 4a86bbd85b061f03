// Evaluates the author's script in the page's own world, and answers with text.
async (source) => {
  const plain = (_, value) => {
    if (value instanceof Element) return value.outerHTML;
    if (value instanceof NodeList || value instanceof HTMLCollection || value instanceof Set) return [...value];
    if (value instanceof Map) return [...value.entries()];
    return typeof value === "function" || typeof value === "bigint" ? String(value) : value;
  };
  try {
    const text = JSON.stringify(await (0, eval)(source), plain) ?? "undefined";
    return text.length > 20000 ? `${text.slice(0, 20000)}… [cut]` : text;
  } catch (error) {
    return `It threw ${error}`.slice(0, 2000);
  }
}
