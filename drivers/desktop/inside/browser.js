// The Chromium window that shows the IDE, driven through a DevTools pipe that no other process can reach.
const { EventEmitter, once } = require("node:events");
const fs = require("node:fs");
const { WIDTH, HEIGHT } = require("./frames");

const FLAGS = [
  // An app's window reserves no shortcut for the browser, so ctrl+n and ctrl+w reach the page.
  "--app=data:text/html,",
  "--kiosk",
  "--window-position=0,0",
  `--window-size=${WIDTH + 1},${HEIGHT + 1}`, // Chromium takes a pixel off a window of the screen's size
  "--ozone-platform=x11",
  "--remote-debugging-pipe",
  "--no-sandbox", // it is in one already, where it cannot make its own
  "--test-type", // or a bar would warn of that
  "--disable-gpu",
  "--disable-lcd-text",
  "--disable-smooth-scrolling",
  "--no-first-run",
  "--no-default-browser-check",
  "--password-store=basic",
  "--disable-breakpad",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-default-apps",
  "--disable-extensions",
  "--disable-sync",
  "--disable-features=Translate,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreloadTopChromeWebUI," +
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton," +
    "SpareRendererForSitePerProcess",
];

class Browser extends EventEmitter {
  constructor(child) {
    super();
    this.pipe = child.stdio[3];
    this.asked = 0;
    let unread = "";
    child.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages.map((each) => JSON.parse(each))) {
        this.emit(message.method ?? `answer ${message.id}`, message);
      }
    });
  }

  async ask(method, params = {}, sessionId = undefined) {
    const id = ++this.asked;
    this.pipe.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const [{ result, error }] = await once(this, `answer ${id}`);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async attach() {
    const found = new Promise((resolve) =>
      this.on("Target.targetCreated", ({ params }) => params.targetInfo.type === "page" && resolve(params.targetInfo)),
    );
    await this.ask("Target.setDiscoverTargets", { discover: true });
    const { targetId } = await found;
    this.on("Target.targetDestroyed", ({ params }) => params.targetId === targetId && this.emit("closed"));
    this.on("Target.targetCrashed", ({ params }) => params.targetId === targetId && this.emit("closed"));
    ({ sessionId: this.page } = await this.ask("Target.attachToTarget", { targetId, flatten: true }));
    const [script, defaults] = ["page.js", "defaults.json"].map((name) => fs.readFileSync(`${__dirname}/${name}`, "utf8"));
    const source = `(${script.trimEnd().replace(/;$/, "")})(${defaults})`;
    await this.ask("Page.enable", {}, this.page);
    await this.ask("Page.addScriptToEvaluateOnNewDocument", { source }, this.page);
  }

  async open(url) {
    const permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
    await this.ask("Browser.grantPermissions", { origin: url.origin, permissions });
    const { errorText } = await this.ask("Page.navigate", { url: url.href }, this.page);
    if (errorText) throw new Error(`${url} did not load: ${errorText}`);
  }

  /** As an input method does, for characters that no key has. */
  async insert(text) {
    await this.wait("idle", 0); // keys come by another way, and go first
    await this.ask("Input.insertText", { text }, this.page);
  }

  /** Calls a method of page.js. */
  async wait(method, argument) {
    const expression = `desktop.${method}(${JSON.stringify(argument)})`;
    const { exceptionDetails } = await this.ask("Runtime.evaluate", { expression, awaitPromise: true }, this.page);
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
  }
}

module.exports = { Browser, FLAGS };
