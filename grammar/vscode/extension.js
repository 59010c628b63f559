// Starts `mdlc lsp` for MDL files.
"use strict";

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @type {() => Promise<void>} */
exports.activate = () => {
  const settings = workspace.getConfiguration("mdl");
  const server = { command: settings.get("program"), args: ["lsp", ...settings.get("options")] };
  client = new LanguageClient("mdl", "MDL", server, { documentSelector: [{ language: "mdl" }] });
  return client.start();
};

/** @type {() => Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
