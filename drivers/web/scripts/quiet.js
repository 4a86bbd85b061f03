// A loop that logs would bury the harness in messages, so each page may send only so many.
() => {
  for (const [name, method] of Object.entries(console)) {
    let left = 100;
    if (typeof method === "function") console[name] = (...args) => (left-- > 0 ? method(...args) : undefined);
  }
}
