// Keeps a .form document and the page that draws it in step. Undo and Ctrl+S are the IDE's own.
const fs = require("node:fs");
const vscode = require("vscode");

function connect(context, document, panel) {
  const { webview } = panel;
  webview.options = { enableScripts: true, localResourceRoots: [context.extensionUri] };
  let shown; // the text that the page stands for
  const show = () => webview.postMessage((shown = document.getText()));

  async function handle({ kind, text }) {
    if (kind === "ready") return show();
    if (kind === "save") return document.save();
    const edit = new vscode.WorkspaceEdit();
    edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), (shown = text));
    return vscode.workspace.applyEdit(edit);
  }

  let queue = Promise.resolve(); // a save must not overtake the edits before it
  webview.onDidReceiveMessage((message) => {
    queue = queue.then(() => handle(message)).catch((error) => void vscode.window.showErrorMessage(`${error}`));
  });
  const watching = vscode.workspace.onDidChangeTextDocument((event) => {
    if (event.document === document && document.getText() !== shown) show();
  });
  panel.onDidDispose(() => watching.dispose());

  webview.html = fs
    .readFileSync(context.asAbsolutePath("page.html"), "utf8")
    .replaceAll("$ORIGIN", webview.cspSource)
    .replaceAll("$FOLDER", webview.asWebviewUri(context.extensionUri).toString());
}

exports.activate = (context) => {
  const provider = { resolveCustomTextEditor: (document, panel) => connect(context, document, panel) };
  context.subscriptions.push(vscode.window.registerCustomEditorProvider("fixloop.formDesigner", provider));
};
