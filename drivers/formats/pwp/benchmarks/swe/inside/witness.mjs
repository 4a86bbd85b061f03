// A reporter for `node --test`. It runs in the parent process, which loads none of the code under test.
export default async function* witness(events) {
  for await (const { type, data } of events) {
    if (type === "test:stdout" || type === "test:stderr") process.stderr.write(data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const status = type === "test:fail" ? "FAILED" : data.skip || data.todo ? "SKIPPED" : "PASSED";
    const line = `${status} ${data.name.replaceAll("\n", " ")}\n`;
    process.stderr.write(type === "test:fail" ? `${line}${data.details.error.message}\n` : line);
    yield line;
  }
  yield "ENDED\n";
}
