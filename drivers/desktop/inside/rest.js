// Waits until the IDE has answered the last input.
const fs = require("node:fs");
const { setTimeout: after } = require("node:timers/promises");

const LOOK_MS = 50;
const LONGEST_MS = 60000;
// At rest, the timers that input set for up to `timers` ms have run, and the screen has not changed for
// `still` ms. An animation is never at rest, hence the limit.
const RESTS = {
  drawn: { timers: 0, still: 0, limit: 1000 },
  rest: { timers: 400, still: 250, limit: 4000 },
  finish: { timers: 1500, still: 400, limit: 8000 },
};

function fields(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8").replace(/^.*\) /s, "").split(" ");
  } catch {
    return []; // it has ended
  }
}

/** Milliseconds that leave out waiting for a core, so that a busy machine shows a model no earlier screen. */
function stopwatch(pids) {
  const waited = () => pids.map((pid) => Number(fields(pid, "schedstat")[1] ?? 0) / 1e6);
  const [began, before] = [performance.now(), waited()];
  return () => performance.now() - began - Math.max(0, ...waited().map((now, at) => now - before[at]));
}

async function rest({ frames, browser }, kind) {
  const { timers, still, limit } = RESTS[kind] ?? RESTS.rest;
  const ours = fs.readdirSync("/proc").filter((pid) => /^\d/.test(pid) && fields(pid, "stat")[2] === `${process.pid}`);
  const [spent, deadline] = [stopwatch(ours), performance.now() + LONGEST_MS];
  const hasTime = () => spent() < limit && performance.now() < deadline;

  // A page that is reloading cannot answer, and one that shows a dialog does not.
  async function idle() {
    const answered = browser.wait("idle", timers).catch(() => {});
    while (hasTime() && (await Promise.race([answered, after(LOOK_MS, "waiting")])));
  }

  await idle();
  while (still && hasTime()) {
    for (let unchanged = stopwatch(ours); unchanged() < still && hasTime(); ) {
      await after(LOOK_MS);
      if (frames.update()) unchanged = stopwatch(ours);
    }
    // A page that is busy is still, too.
    const busy = stopwatch(ours);
    await idle();
    if (busy() < still / 2) return;
  }
}

module.exports = { rest };
