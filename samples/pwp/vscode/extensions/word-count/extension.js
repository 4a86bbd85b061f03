const vscode = require("vscode");

exports.activate = (context) => {
  const show = (editor) => {
    const count = (editor.document.getText().match(/\S+/g) ?? []).length;
    vscode.window.showInformationMessage(`Words: ${count}`);
  };
  context.subscriptions.push(vscode.commands.registerTextEditorCommand("wordCount.show", show));
};
