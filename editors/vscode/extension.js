const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

async function restart() {
  await deactivate();
  const command = vscode.workspace.getConfiguration("podc").get("path", "podc");
  client = new LanguageClient(
    "podc",
    { command, args: ["lsp"] },
    // By file name, since other extensions give these files languages of their own.
    { documentSelector: [{ scheme: "file", pattern: "**/*.{cue,hcl}" }] },
  );
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`"${command} lsp" does not start. Put podc on PATH, or set podc.path.`);
  }
}

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("podc.restart", restart),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("podc.path") && restart()),
  );
  return restart();
}

async function deactivate() {
  if (client?.isRunning()) {
    await client.stop();
  }
}

module.exports = { activate, deactivate };
