// Keeps one desktop: Xvfb, code-server and a Chromium window. If one of them ends, all do, and the next
// use starts them again. It answers one line on each connection; ../screen.py and `start` ask.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const readline = require("node:readline");
const { json } = require("node:stream/consumers");
const { Browser, FLAGS } = require("./browser");
const { Frames, WIDTH, HEIGHT } = require("./frames");
const { rest } = require("./rest");

const PORT = 41081;
const IDE_PORT = "41080";
const STATE = "/tmp/.desktop";
const X = "/opt/desktop/x";
const DISPLAY = ":1";
const CACHES = ["caches", "*ExtensionsCache.json", "machineid", "workspaceStorage/*/vscode.lock"];

const note = (text) => console.error(`After ${process.uptime().toFixed(1)} s: ${text}`);

function end(why) {
  note(`the desktop ends, as ${why}`);
  fs.rmSync(`${STATE}/group`, { force: true });
  process.kill(0, "SIGKILL");
}

function launch(name, command, words, env, stdio) {
  const child = spawn(command, words, { env: { ...env, DISPLAY }, stdio, cwd: "/" });
  child.on("error", (error) => end(`${name}: ${error.message}`));
  child.on("exit", (code, signal) => end(`${name} exited with ${signal ?? `status ${code}`}`));
  return child;
}

/** What a desktop that was killed has left. */
function clear() {
  try {
    const group = Number(fs.readFileSync(`${STATE}/group`, "utf8"));
    if (group > 1 && group !== process.pid) process.kill(-group, "SIGKILL");
  } catch {
    // There was none.
  }
  fs.writeFileSync(`${STATE}/group`, `${process.pid}`);
  for (const path of ["/tmp/.X1-lock", "/tmp/.X11-unix/X1", `${STATE}/chromium`, `${STATE}/windows.sock`]) {
    fs.rmSync(path, { force: true, recursive: true });
  }
  fs.mkdirSync("/tmp/.X11-unix", { recursive: true });
}

async function startDisplay() {
  const words = ["Xvfb", DISPLAY, "-screen", "0", `${WIDTH}x${HEIGHT}x24`, "-fbdir", "/dev/shm", "-displayfd", "3"];
  words.push("-xkbdir", `${X}/xkb`, "-fp", "built-ins", "-dpi", "96", "-s", "0", "-noreset", "-extension", "GLX");
  const env = { PATH: `${__dirname}/xvfb:/usr/bin:/bin` };
  await once(launch("Xvfb", `${__dirname}/run`, words, env, ["ignore", 2, 2, "pipe"]).stdio[3], "data");
  return new Frames("/dev/shm/Xvfb_screen0");
}

/** A window's extension host says here on which socket it opens files. `code` reads that. */
function hearWindows() {
  return new Promise((resolve) => {
    const hear = async (request, response) => {
      fs.writeFileSync(`${STATE}/window`, (await json(request)).entry.socketPath);
      response.end();
      resolve();
    };
    http.createServer(hear).listen(`${STATE}/windows.sock`);
  });
}

function startIde() {
  const words = ["--start-server", "--host", "127.0.0.1", "--port", IDE_PORT, "--without-connection-token"];
  words.push("--auth", "none", "--disable-websocket-compression", "--disable-workspace-trust");
  const env = { ...process.env, CODE_SERVER_SESSION_SOCKET: `${STATE}/windows.sock` };
  const { stdout } = launch("code-server", `${__dirname}/ide`, words, env, ["ignore", "pipe", 2]);
  return new Promise((resolve) => {
    let said = "";
    stdout.on("data", (text) => {
      fs.writeSync(2, text);
      said = (said + text).slice(-4096);
      if (said.includes("agent listening")) resolve();
    });
  });
}

async function startBrowser() {
  const home = `${STATE}/chromium`;
  const proxies = Object.entries(process.env).filter(([name]) => /^(https?|no)_proxy$/i.test(name));
  const env = {
    ...Object.fromEntries(proxies),
    HOME: home,
    LD_LIBRARY_PATH: `${X}/lib`,
    FONTCONFIG_FILE: `${__dirname}/fonts.conf`,
    GOOGLE_API_KEY: "no", // or a bar would say that they are missing
  };
  const words = [...FLAGS, `--user-data-dir=${home}/profile`];
  const browser = new Browser(launch("Chromium", `${X}/chromium/chromium`, words, env, ["ignore", 2, 2, "pipe", "pipe"]));
  browser.on("closed", () => end("its window was closed"));
  await browser.attach();
  return browser;
}

async function startAll() {
  clear();
  const [heard, listening] = [hearWindows(), startIde()];
  const frames = await startDisplay();
  const browser = await startBrowser();
  note("the window is open");
  await listening;
  note("the server listens");
  const query = new URLSearchParams({ folder: process.env.DESKTOP_FOLDER });
  await browser.open(new URL(`http://127.0.0.1:${IDE_PORT}/?${query}`));
  for (const mark of ["code/didStartWorkbench", "code/didLoadExtensions"]) {
    await browser.wait("marked", mark);
    note(mark);
  }
  await heard;
  await rest({ frames, browser }, "drawn");
  note("ready");
  return { frames, browser };
}

/** The IDE keeps these beside the settings. It makes them again, so no checkpoint or submission has them. */
function dropCaches() {
  const user = `${process.env.DESKTOP_USER_DATA}/User`;
  try {
    for (const name of fs.globSync(CACHES, { cwd: user })) fs.rmSync(`${user}/${name}`, { force: true, recursive: true });
  } catch (error) {
    console.error(error);
  }
}

let starting, desktop;

async function answer(request, hex = "") {
  if (request === "ready") return starting.then(() => "ready\n");
  if (!desktop) return "";
  const given = Buffer.from(hex, "hex");
  if (request === "insert") return desktop.browser.insert(`${given}`).then(() => "inserted\n", () => "");
  if (request !== "frame") await rest(desktop, request);
  if (request === "finish") dropCaches();
  return request === "png" ? desktop.frames.png() : desktop.frames.since(given);
}

const server = net.createServer({ noDelay: true }, (socket) => {
  socket.on("error", () => {});
  readline
    .createInterface({ input: socket })
    .on("error", () => {})
    .once("line", async (line) => socket.end(await answer(...line.split(" "))));
});
server.on("error", () => process.exit()); // another desktop has the port
server.listen(PORT, "127.0.0.1", () => {
  process.on("uncaughtException", (error) => end(error.stack));
  process.on("SIGTERM", () => end("it was told to"));
  starting = startAll().then((started) => (desktop = started));
  fs.writeSync(1, "listening\n");
});
