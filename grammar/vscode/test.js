// Runs the grammar as VS Code does.
"use strict";

const assert = require("node:assert");
const { readFileSync } = require("node:fs");
const oniguruma = require("vscode-oniguruma");
const { Registry } = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const grammar = await new Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => require("./mdl.tmLanguage.json"),
  }).loadGrammar("source.mdl");
  const scope = (line, word) => {
    const at = line.indexOf(word);
    return grammar.tokenizeLine(line, null).tokens.find((token) => token.endIndex > at).scopes.at(-1);
  };
  for (const [line, word, expected] of [
    ["cpu Core {", "Core", "entity.name.type"],
    ["def(E3, $at.base); // late", "def", "support.function"],
    ["def(E3, $at.base); // late", "base", "variable.parameter"],
    ["def(E3, $at.base); // late", "late", "comment.line"],
    ['override "LD//${n}" except X {', "//", "string.quoted"],
    ['override "LD//${n}" except X {', "n}", "variable.other.pasted"],
    ['override "LD//${n}" except X {', "except", "keyword.control"],
    ['predicate P : [{ a // "b }]; issue s[0x1F];', "0x1F", "constant.numeric"],
    ['#[allow(no-unit, reason = "]")] cpu C', "reason", "meta.attribute"],
    ["phases { E[1..4] }", "E", "source"],
  ]) {
    assert.ok(scope(line, word).startsWith(expected), `${word} in ${line}: ${scope(line, word)}`);
  }
  const lexer = readFileSync(`${__dirname}/../../src/syntax/token.rs`, "utf8");
  const keywords = [...lexer.split(/\n +keywords \{\n/)[1].split("marks {")[0].matchAll(/"(\w+)"/g)];
  assert.ok(keywords.length > 40);
  for (const [, keyword] of keywords) assert.match(scope(keyword, keyword), /^keyword/, keyword);
}

main();
