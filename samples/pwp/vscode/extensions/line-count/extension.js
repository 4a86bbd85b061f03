const vscode = require("vscode");

exports.activate = (context) => {
  const show = (editor) => {
    const count = editor.document.lineCount;
    vscode.window.showInformationMessage(`Lines: ${count}`);
  };
  context.subscriptions.push(vscode.commands.registerTextEditorCommand("lineCount.show", show));
};
