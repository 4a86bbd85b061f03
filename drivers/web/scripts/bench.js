// Calls a member of window.__bench in the page's own world. Nothing that comes back is trusted.
async (name, args) => {
  const bench = window.__bench;
  if (bench === undefined || bench === null) return { missing: "window.__bench is not defined" };
  try {
    const member = bench[name];
    if (member === undefined) return { missing: `window.__bench has no ${name}` };
    if (typeof member !== "function" && args.length) return { missing: `__bench.${name} is not a function` };
    const value = typeof member === "function" ? await member.apply(bench, args) : member;
    try {
      return { json: JSON.stringify(value, (_, part) => (ArrayBuffer.isView(part) ? [...part] : part)) ?? "null" };
    } catch {
      return { json: '"[not JSON]"' };
    }
  } catch (error) {
    return { threw: String(error) };
  }
}
