//! `mdlc lsp`, through the protocol. Positions are counted on paper.

use crate::common::{Sandbox, mdlc};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

const MODEL: &str = "\
import \"ops.mdl\";
phases { E[1..4] }
cpu Toy { func_unit Alu alu(); }
func_unit Alu() { subunit mul(); }
subunit mul() { latency mul(); }
latency mul() { /* 𝄞é */ def(E3, $dst); use(E1, $src); }
";
const OPS: &str = "register_class R { r[0..3] }\ninstruction MUL(R dst(O), R src(I)) { subunit(mul); }\n";

struct Client {
    folder: Sandbox,
    server: Child,
    output: BufReader<ChildStdout>,
    /// The latest diagnostics of each URI.
    shown: Value,
    /// The server's capabilities.
    offered: Value,
}

/// What a client such as VS Code declares.
fn modern() -> Value {
    json!({"textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}, "isPreferredSupport": true},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": true, "symbolKind": {"valueSet": Vec::from_iter(1..=26)}},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "publishDiagnostics": {"relatedInformation": true, "versionSupport": true},
        "rename": {"prepareSupport": true},
    }})
}

impl Client {
    fn open(name: &str) -> Client {
        Client::open_among(name, &[("toy.mdl", MODEL), ("ops.mdl", OPS)])
    }

    fn open_among(name: &str, files: &[(&str, &str)]) -> Client {
        Client::declaring(modern(), name, files)
    }

    fn declaring(capabilities: Value, name: &str, files: &[(&str, &str)]) -> Client {
        let folder = Sandbox::new();
        files.iter().for_each(|(name, text)| _ = folder.write(name, text));
        let mut server = mdlc().arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Client { folder, server, output, shown: json!({}), offered: Value::Null };
        assert!(client.ask("textDocument/hover", name, json!({})).unwrap_err().contains("comes first"));
        client.offered =
            client.ask("initialize", name, json!({"capabilities": capabilities})).unwrap()["capabilities"]
                .take();
        let document = json!({"uri": client.uri(name), "version": 0, "text": client.folder.read(name)});
        client
            .send(Notification::new("textDocument/didOpen".into(), json!({"textDocument": document})).into());
        client
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}", self.folder.path(name).canonicalize().unwrap().display())
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(format!("textDocument/{method}"), params).into());
    }

    fn change(&mut self, name: &str, change: Value) {
        let params =
            json!({"textDocument": {"uri": self.uri(name), "version": 1}, "contentChanges": [change]});
        self.send(Notification::new("textDocument/didChange".into(), params).into());
    }

    fn ask(&mut self, method: &str, name: &str, mut params: Value) -> Result<Value, String> {
        params["textDocument"] = json!({"uri": self.uri(name)});
        self.request(method, params)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.send(Request::new(1.into(), method.into(), params).into());
        loop {
            match Message::read(&mut self.output).unwrap().expect("the server stopped") {
                Message::Response(answer) => return answer.response_result.map_err(|error| error.message),
                Message::Notification(Notification { params, .. }) => {
                    self.shown[params["uri"].as_str().unwrap()] = params["diagnostics"].clone()
                }
                Message::Request(request) => panic!("{request:?}"),
            }
        }
    }

    fn at(&mut self, method: &str, name: &str, line: u32, character: u32) -> Value {
        let params = json!({"position": {"line": line, "character": character}, "context": {"includeDeclaration": true}});
        self.ask(&format!("textDocument/{method}"), name, params).unwrap()
    }

    fn rename(&mut self, line: u32, character: u32, new: &str) -> Result<Value, String> {
        let params = json!({"position": {"line": line, "character": character}, "newName": new});
        self.ask("textDocument/rename", "toy.mdl", params)
    }

    /// Renames at the end of `before` in `toy.mdl`, and gives each changed file's new text. All is ASCII.
    fn renamed(&mut self, before: &str, new: &str) -> Result<BTreeMap<String, String>, String> {
        let (line, character) = end_of(&self.folder.read("toy.mdl"), before);
        let changes = self.rename(line, character, new)?["changes"].take();
        let apply = |(uri, edits): (&String, &Value)| {
            let name = uri.rsplit('/').next().unwrap().to_owned();
            let mut lines: Vec<String> = self.folder.read(&name).split('\n').map(str::to_owned).collect();
            for edit in edits.as_array().unwrap().iter().rev() {
                let at = |end: &str, part: &str| edit["range"][end][part].as_u64().unwrap() as usize;
                lines[at("start", "line")]
                    .replace_range(at("start", "character")..at("end", "character"), new);
            }
            (name, lines.join("\n"))
        };
        Ok(changes.as_object().unwrap().iter().map(apply).collect())
    }

    /// The completions at the end of `text`, when it follows `MODEL`.
    fn offers(&mut self, text: &str) -> Value {
        self.change("toy.mdl", json!({"text": format!("{MODEL}{text}")}));
        self.at("completion", "toy.mdl", 6, text.len() as u32)
    }

    fn codes(&mut self) -> Vec<Value> {
        self.at("hover", "toy.mdl", 0, 0);
        self.shown.as_object().unwrap().values().flat_map(|list| each(list, "/code")).collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

fn end_of(text: &str, part: &str) -> (u32, u32) {
    let before = &text[..text.find(part).expect(part) + part.len()];
    (before.matches('\n').count() as u32, before.rsplit('\n').next().unwrap().len() as u32)
}

fn each(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn an_unsaved_import_is_checked_with_its_importer() {
    let mut client = Client::open("ops.mdl");
    assert_eq!(client.codes(), [""; 0]);
    client.change("ops.mdl", json!({"range": range(1, 18, 21), "text": "dest"}));
    assert_eq!(client.codes(), ["renamed-operand"]);
    client.change("ops.mdl", json!({"text": OPS}));
    assert_eq!(client.codes(), [""; 0]);
}

#[test]
fn an_import_that_changes_on_disk_is_read_again() {
    let mut client = Client::open("toy.mdl");
    for (ops, codes) in
        [(OPS.into(), &[][..]), (OPS.replace("dst", "out"), &["renamed-operand"]), (OPS.into(), &[])]
    {
        client.folder.write("ops.mdl", ops);
        // The second edit finds the import's tree in the cache.
        for _ in 0..2 {
            client.change("toy.mdl", json!({"text": MODEL}));
            assert_eq!(client.codes(), codes);
        }
    }
}

#[test]
fn columns_count_utf16_units() {
    let mut client = Client::open("toy.mdl");
    client.change("toy.mdl", json!({"range": range(5, 30, 32), "text": "E9"}));
    assert_eq!(client.codes().len(), 1);
    assert_eq!(each(&client.shown[client.uri("toy.mdl")], "/range"), [range(5, 30, 32)]);
}

#[test]
fn names_are_followed_in_their_own_namespace() {
    let mut client = Client::open("toy.mdl");
    assert_eq!(each(&client.at("definition", "toy.mdl", 3, 27), "/range"), [range(4, 8, 11)]);
    assert_eq!(each(&client.at("definition", "toy.mdl", 4, 25), "/range"), [range(5, 8, 11)]);
    assert_eq!(each(&client.at("definition", "toy.mdl", 5, 36), "/uri"), [client.uri("ops.mdl")]);
    assert_eq!(each(&client.at("references", "toy.mdl", 4, 9), "/range/start/line"), [3, 4, 1]);
    assert_eq!(each(&client.at("documentSymbol", "toy.mdl", 0, 0), "/name"), ["Toy", "Alu", "mul", "mul"]);
    // `import` is a keyword of 6 characters, and a string of 9 starts 7 later.
    let tokens = client.at("semanticTokens/full", "toy.mdl", 0, 0);
    assert_eq!(tokens["data"].as_array().unwrap()[..10], [0, 0, 6, 0, 0, 0, 7, 9, 2, 0]);
}

#[test]
fn a_rename_is_whole_or_refused() {
    let mut client = Client::open("toy.mdl");
    let changes = client.rename(5, 36, "out").unwrap()["changes"].take();
    assert_eq!(each(&changes[client.uri("toy.mdl")], "/range"), [range(5, 35, 38)]);
    assert_eq!(each(&changes[client.uri("ops.mdl")], "/range"), [range(1, 18, 21)]);
    assert!(client.rename(5, 36, "src").unwrap_err().contains("already in use"));
    assert!(client.rename(5, 36, "a b").unwrap_err().contains("no name"));
    assert!(client.rename(5, 31, "Late").unwrap_err().contains("range"));
}

#[test]
fn constants_sets_and_classes_are_followed_and_renamed() {
    let text = "phases { E[1..9] } register_class R { r0 }\nconst DEPTH = 2;\nset Both : I1, I2;\n\
        for n in [1, 2] { instruction I${n}(R d(O)) { def(Slow, $d); } }\n\
        cpu A { class Slow { def(E1 + DEPTH); } }\ncpu B : A { override Both { def(E2 + DEPTH, $d); } }\n";
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", text)]);
    assert_eq!(client.codes(), [""; 0]);
    for (before, old) in [("E1 + DE", "DEPTH"), ("override Bo", "Both"), ("class Sl", "Slow")] {
        assert_eq!(client.renamed(before, "New").unwrap()["toy.mdl"], text.replace(old, "New"));
    }
    assert_eq!(each(&client.at("definition", "toy.mdl", 5, 8), "/range"), [range(4, 4, 5)]);
}

/// Each name that starts with `Zz` means one thing only, so a rename must equal a replacement of the text.
const EVERY_KIND: &str = "\
family ZzFamily;
phases { Fetch, E1, ZzLate, E3 }
register ZzStack;
register_class ZzClass { r[0..3], ZzStack, ZzSpare }
operand ZzImm() {}
operand ZzMem(ZzClass ZzBase, ZzImm offset) {}
operand ZzShort : ZzImm { attribute ZzSize = 2; }
predicate ZzTest : CheckAll<CheckOpcode<ZzPop>, CheckRegOperand<$ZzOut, ZzSpare>>;
cpu ZzCpu {
  resource(ZzLate) ZzPool[4], ZzGroup { ZzLeft, right };
  func_unit ZzAlu ZzMain(ZzPool, ZzGroup);
  func_unit ZzImplicit i(); func_unit ZzParent p();
  forward ZzMain -> ZzAlu(1);
  llvm { ZzImplicit.Super = ZzParent; }
}
cpu Other { resource pool[4], group { ZzLeft, right }; func_unit ZzAlu ZzMain(pool, group); }
func_unit ZzAlu(resource p, g) { ZzMain: subunit ZzSub(p, g); }
subunit ZzSub(resource p, g) { ZzAlu: latency ZzInline(p, g); }
subunit ZzInline(resource ZzParameter, g) {{
  if ZzTest { def((ZzLate), $ZzOut) as ZzTag; } else { def(E3, $ZzOut); }
  use(E1, $ZzAt.ZzBase) from ZzTag (1); def(E1, $ZzStack);
  use(E1, ZzShort:$n, ZzParameter:ZzSize, g.ZzLeft);
}}
subunit busy () {{ ZzCpu: fus(ZzImplicit<ZzLate:2>); ZzCpu: def(E1, $ZzStack); }}
instruction ZzPop(ZzClass ZzOut(O), ZzMem ZzAt(I), ZzImm n(I), ZzStack(O)) { subunit(ZzSub, busy); derived(ZzTwin); }
expect ZzCpu: ZzPop.ZzStack = 1;
";

#[test]
fn every_kind_of_name_is_renamed_from_every_place() {
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", EVERY_KIND)]);
    assert_every_place_renames(&mut client, EVERY_KIND, "");
}

/// As `EVERY_KIND`. The plain names are spelled like the words of clauses, which must stay.
const EVERY_FACT: &str = "\
phases { E[1..2] }
register ZzWide { ZzNarrow }, load, zero, rename;
register clearing ZzNarrow;
register constant ZzZero;
register_class ZzClass { ZzWide, ZzZero }
operand Mem(ZzClass ZzBase) {}
predicate ZzSame : CheckSameRegOperand<$ZzIn, $ZzOther>;
cpu Core {
  func_unit ZzUnit<8> u();
  load_queue ZzUnit;
  register_file ZzFile<8> { rename ZzClass(2), ZzFlags; eliminate ZzClass; }
  idiom zero(ZzIn, ZzFlags) ZzXor if ZzSame;
}
register ZzFlags;
subunit s() {{ def(E1, $ZzOut); fus(ZzUnit, 1); }}
instruction ZzXor(ZzClass ZzOut(O), ZzClass ZzIn(I), ZzClass ZzOther(I), ZzFlags(I)) { subunit(s); tied(ZzOut, ZzIn); }
instruction LD(ZzClass ZzOut(O), Mem ZzAt(I)) { subunit(s); effects(load); clears(ZzOut); tied(ZzOut, ZzAt.ZzBase); }
";

#[test]
fn names_in_overlap_clauses_and_cores_are_renamed() {
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", EVERY_FACT)]);
    assert_eq!(client.codes(), [""; 0]);
    for (at, _) in EVERY_FACT.match_indices("Zz") {
        let old = EVERY_FACT[at..].split(|c: char| !c.is_alphanumeric()).next().unwrap();
        let wanted = BTreeMap::from([("toy.mdl".into(), EVERY_FACT.replace(old, "retire"))]);
        assert_eq!(client.renamed(&EVERY_FACT[..at + 1], "retire"), Ok(wanted), "{old} at {at}");
    }
    for (before, old) in [("}, l", "load"), ("load, z", "zero"), ("zero, r", "rename")] {
        let wanted = BTreeMap::from([("toy.mdl".into(), EVERY_FACT.replacen(old, "fresh", 1))]);
        assert_eq!(client.renamed(before, "fresh"), Ok(wanted));
    }
}

#[test]
fn names_in_clauses_and_cores_lead_to_their_definitions() {
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", EVERY_FACT)]);
    for (before, line) in [("clears(Z", 16), ("idiom zero(Z", 15), ("if Z", 6), ("eliminate Z", 4)] {
        let (own_line, character) = end_of(EVERY_FACT, before);
        let found = client.at("definition", "toy.mdl", own_line, character);
        assert_eq!(each(&found, "/range/start/line"), [line], "{before}");
    }
}

#[test]
fn what_a_derived_cpu_replaces_is_renamed_in_both() {
    let text = include_str!("cases/replaced_register_file.mdl");
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", text)]);
    for before in ["alu();\n  register_file I", "Small {\n  register_file I"] {
        assert_eq!(client.renamed(before, "Whole").unwrap()["toy.mdl"], text.replace("Integer", "Whole"));
    }
    // `Middle` replaces nothing, and `Apart` is no heir, so its names are its own.
    let parts = "resource ZzPool[2]; func_unit Alu ZzUnit(); func_group ZzAny: Alu; phases own { ZzLate }
        cluster ZzSide { resource ZzBus; func_unit Alu ZzInner(); } class ZzSlow { def(E2); }";
    let family = format!(
        "phases {{ E[1..2] }} cpu Small {{ {parts} }}\ncpu Middle : Small {{}}\ncpu Big : Middle {{ {parts} }}\n"
    );
    let apart = "cpu Apart { resource ZzPool; func_unit Alu ZzUnit(); }";
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", &format!("{family}{apart}"))]);
    assert_every_place_renames(&mut client, &family, apart);
}

/// A rename from each `Zz` of `text` must replace that name in all of `text`, and nowhere in the `rest` of the file.
fn assert_every_place_renames(client: &mut Client, text: &str, rest: &str) {
    let check = client.folder.mdlc("check toy.mdl");
    assert_eq!(check.status, 0, "{check:?}");
    for (at, _) in text.match_indices("Zz") {
        let old = text[at..].split(|c: char| !c.is_alphanumeric()).next().unwrap();
        let wanted = BTreeMap::from([("toy.mdl".into(), text.replace(old, "fresh") + rest)]);
        assert_eq!(client.renamed(&text[..at + 1], "fresh"), Ok(wanted), "{old} at {at}");
    }
}

#[test]
fn names_in_fusions_lists_choices_and_groups_of_a_cpu_are_renamed() {
    let text = "\
phases { E[1..9] } register_class R { r[0..3] } operand Imm() {}
const ZzTimes = [(8, 2), (16, 4)];
const ZzWidth = 16;
predicate ZzSmall : CheckImmOperand<$ZzBits, 8>;
set ZzTests : ZzCmp;
subunit alu() {{ def(E1 + if(ZzWidth >= 16, ZzWidth / 8, 1), $ZzOut); fus(ZzAny, 1); }}
subunit div() {{ def(E1 + entry(ZzTimes, ZzWidth), $ZzOut); fus(ZzSlow<min($ZzBits, entry(ZzTimes, 8))>); }}
instruction ZzCmp(R ZzOut(O), R ZzIn(I), Imm ZzBits(I)) { subunit(alu); }
instruction ZzDiv(R ZzOut(O), R ZzIn(I), Imm ZzBits(I)) { subunit(div); }
cpu Narrow { func_unit ZzFast a(); func_unit ZzSlow b(); func_group ZzAny: ZzFast; }
cpu Wide {
  func_unit ZzFast a(); func_unit ZzSlow b(); func_group ZzAny: ZzFast, ZzSlow;
  fuse ZzTests if ZzSmall -> ZzDiv, ZzCmp tied(ZzOut, ZzIn) as ";
    let feature = "ZzCmp;\n}";
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", &format!("{text}{feature}"))]);
    assert_every_place_renames(&mut client, text, feature);
    let (line, character) = end_of(text, "fus(ZzA");
    assert_eq!(each(&client.at("definition", "toy.mdl", line, character), "/range/start/line"), [9, 11]);
    let (line, character) = end_of(text, "entry(Z");
    assert_eq!(each(&client.at("references", "toy.mdl", line, character), "/range/start/line"), [1, 6, 6]);
}

/// The rules are those of the Language Server Protocol 3.17, under each request's client capabilities.
#[test]
fn a_client_is_sent_only_what_it_declared() {
    let text = include_str!("cases/plain.mdl").to_owned() + "operand Imm() {}\n";
    let faulty = text.replace("subunit(alu)", "subunit(allu)") + "register_class R { s }";
    let plain = json!({"textDocument": {"hover": {"contentFormat": ["plaintext", "markdown"]}}});
    for (capabilities, is_modern) in [(json!({}), false), (plain, false), (modern(), true)] {
        let mut client = Client::declaring(capabilities, "toy.mdl", &[("toy.mdl", &text)]);
        let rename = if is_modern { json!({"prepareProvider": true}) } else { json!(true) };
        assert_eq!(client.offered["renameProvider"], rename);
        let hover = match is_modern {
            true => json!({"kind": "markdown", "value": "instruction `MOV`\n\n- Core: latency 1, `d` 1"}),
            false => json!({"kind": "plaintext", "value": "instruction MOV\n\n- Core: latency 1, d 1"}),
        };
        assert_eq!(client.at("hover", "toy.mdl", 5, 13)["contents"], hover);
        let kinds = each(&client.at("documentSymbol", "toy.mdl", 0, 0), "/kind");
        assert_eq!(kinds.iter().any(|kind| kind.as_u64() > Some(18)), is_modern, "{kinds:?}");

        client.change("toy.mdl", json!({"text": faulty}));
        let actions = client.at("codeAction", "toy.mdl", 5, 0);
        assert_eq!(each(&actions, "/kind"), if is_modern { vec!["quickfix"] } else { vec![] });
        let other_kind = json!({"range": range(5, 0, 0), "context": {"only": ["refactor"]}});
        assert_eq!(client.ask("textDocument/codeAction", "toy.mdl", other_kind), Ok(json!([])));
        let shown = client.shown[client.uri("toy.mdl")].as_array().unwrap();
        let twice = shown.iter().find(|it| it["range"]["start"]["line"] == 7).unwrap();
        assert_eq!(twice.get("relatedInformation").is_some(), is_modern);
        assert_eq!(twice["message"].as_str().unwrap().contains("toy.mdl:3: "), !is_modern, "{twice}");
    }
    let keywords = json!({"textDocument": {"semanticTokens": {"tokenTypes": ["keyword"]}}});
    let mut client = Client::declaring(keywords, "toy.mdl", &[("toy.mdl", "// A.\nregister r;")]);
    assert_eq!(client.at("semanticTokens/full", "toy.mdl", 0, 0)["data"], json!([1, 0, 8, 0, 0]));
}

#[test]
fn a_rename_that_would_change_the_meaning_is_refused() {
    let model =
        EVERY_KIND.replace("subunit ZzSub(resource", "subunit ZzSub : \"ZzP\" (resource") + "register r2;";
    let mut client = Client::open_among("toy.mdl", &[("toy.mdl", &model)]);
    for (before, new, reason) in [
        ("Fetch, E", "Run", "first execute phase"),
        ("E1, Zz", "LOAD_PHASE", "default latency"),
        ("cpu Oth", "ZzMain", "already in use"),
        ("register r", "other", "range of registers"),
        ("instruction Zz", "Pull", "matches"),
    ] {
        let refusal = client.renamed(before, new).unwrap_err();
        assert!(refusal.contains(reason), "{before}: {refusal}");
    }
}

#[test]
fn a_rename_reaches_every_description_that_shares_the_name() {
    let toy = MODEL.replace("𝄞é", "");
    let twin = toy.replace("Toy", "Twin");
    let mut client =
        Client::open_among("toy.mdl", &[("toy.mdl", &toy), ("twin.mdl", &twin), ("ops.mdl", OPS)]);
    let files = [("ops.mdl", OPS), ("toy.mdl", &toy), ("twin.mdl", &twin)];
    let wanted = files.map(|(name, text)| (name.to_owned(), text.replace("dst", "out")));
    assert_eq!(client.renamed("$d", "out"), Ok(wanted.into()));
    assert_eq!(client.at("references", "toy.mdl", 4, 9).as_array().unwrap().len(), 5);
    // No shared file names the unit template, so each description keeps its own.
    assert!(client.renamed("func_unit A", "Adder").unwrap().into_keys().eq(["toy.mdl"]));
    client.folder.write("twin.mdl", &(twin + "subunit spare() {{ def(E1, $dst); }} cpu ( $dst"));
    assert!(client.renamed("$d", "out").unwrap_err().contains("twin.mdl"));
}

#[test]
fn completion_fits_the_place() {
    let mut client = Client::open("toy.mdl");
    for (text, wanted) in [
        ("subunit unfinished() {{ def(E1, $", &["dst", "src"][..]),
        ("predicate P : CheckZeroOperand<$", &["dst", "src"]),
        ("latency other() { def(", &["E1", "E2", "E3", "E4"]),
        ("latency other() { fus(A", &["Alu"]),
        ("func_unit Other() { subunit ", &["mul"]),
        ("expect ", &["MUL"]),
        ("instruction NEG() { tied(", &["dst", "src"]),
        ("cpu Big { idiom zero ", &["MUL"]),
        ("cpu Big { retire<2>; idiom move MUL, ", &["MUL"]),
        ("cpu Big { idiom ", &["zero", "independent", "move"]),
        ("cpu Big { idiom zero(", &["dst", "src"]),
        ("cpu Big { load_queue ", &["Alu"]),
        ("cpu Big { fuse ", &["MUL"]),
        ("cpu Big { fuse MUL -> ", &["MUL"]),
        ("cpu Big { fuse MUL -> MUL tied(", &["dst", "src"]),
        ("cpu Big { fuse MUL -> MUL as ", &[]),
        ("predicate P : TruePred; cpu Big { fuse MUL if ", &["P"]),
        ("cpu Big { func_group Any: ", &["Alu"]),
        ("// def(", &[]),
    ] {
        assert_eq!(each(&client.offers(text), "/label"), wanted, "{text}");
    }
    for formula in ["entry(", "entry(TIMES, ", "if(", "if(WIDTH >= 2, "] {
        let text = format!("const TIMES = [1, 2]; const WIDTH = 1; latency l() {{ def(E1 + {formula}");
        let labels = each(&client.offers(&text), "/label");
        assert!(
            labels.contains(&json!("TIMES")) && labels.contains(&json!("WIDTH")),
            "{formula}: {labels:?}"
        );
    }
    let effects = each(&client.offers("instruction ST() { effects(load, "), "/label");
    assert!(effects.contains(&json!("store")) && !effects.contains(&json!("cpu")), "{effects:?}");
    assert_eq!(client.offers("latency l() { use(E1, $at.b")[0]["textEdit"]["range"], range(6, 23, 27));
}

#[test]
fn a_malformed_message_does_not_stop_the_server() {
    let mut client = Client::open("toy.mdl");
    client.codes();
    for (bad, code) in
        [("2\r\n\r\n{]", -32700), ("2\r\n\r\n[]", -32600), ("99999999999999999\r\n\r\n{}", -32700)]
    {
        write!(client.server.stdin.as_mut().unwrap(), "Content-Length: {bad}").unwrap();
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            client.output.read_line(&mut header).unwrap();
        }
        let mut body = vec![0; header["Content-Length:".len()..].trim().parse().unwrap()];
        client.output.read_exact(&mut body).unwrap();
        let answer: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&Value::Null, &json!(code)));
    }
    assert!(client.ask("textDocument/hover", "toy.mdl", json!({})).unwrap_err().contains("position"));
    assert_eq!(each(&client.at("definition", "toy.mdl", 0, 9), "/uri"), [client.uri("ops.mdl")]);
}

#[test]
fn every_spelling_of_a_file_uri_finds_the_file() {
    let files = [
        ("toy.mdl", MODEL),
        ("é [1]/toy.mdl", MODEL),
        ("é [1]/ops.mdl", OPS),
        ("5%/toy.mdl", MODEL),
        ("5%/ops.mdl", OPS),
    ];
    let mut client = Client::open_among("toy.mdl", &files);
    let root = client.uri("").replace("file://", "");
    const ESCAPED: &str = "%C3%A9%20%5B1%5D";
    for (start, folder, escaped) in [
        ("file://", ESCAPED, ESCAPED),
        ("file://localhost", ESCAPED, ESCAPED),
        ("file:", ESCAPED, ESCAPED),
        ("file://", "%c3%a9%20[1]", ESCAPED),
        ("file://", "é [1]", ESCAPED),
        ("file://", "5%25", "5%25"),
        ("file://", "5%", "5%25"),
    ] {
        let uri = format!("{start}{root}/{folder}/toy.mdl");
        client.notify("didOpen", json!({"textDocument": {"uri": uri, "text": MODEL}}));
        let params = json!({"textDocument": {"uri": uri}, "position": {"line": 0, "character": 9}});
        let found = client.request("textDocument/definition", params).unwrap();
        assert_eq!(each(&found, "/uri"), [format!("file://{root}/{escaped}/ops.mdl")], "{uri}");
        assert_eq!(client.shown[&uri], json!([]), "{uri}");
        client.notify("didClose", json!({"textDocument": {"uri": uri}}));
    }
}

#[test]
fn a_buffer_that_is_no_file_is_checked() {
    let mut client = Client::open("toy.mdl");
    client.notify("didOpen", json!({"textDocument": {"uri": "untitled:1", "text": "register r；"}}));
    let actions = client.request("textDocument/codeAction", json!({"textDocument": {"uri": "untitled:1"}}));
    let edits = json!({"changes": {"untitled:1": [{"range": range(0, 10, 11), "newText": ";"}]}});
    assert_eq!(each(&actions.unwrap(), "/edit"), [edits]);
    assert!(each(&client.shown["untitled:1"], "/code").contains(&"invalid-character".into()));
}

#[test]
fn hover_and_completion_know_the_model() {
    let mut client = Client::open("toy.mdl");
    let text = |hover: Value| hover["contents"]["value"].as_str().unwrap().to_owned();
    assert!(
        text(client.at("hover", "toy.mdl", 5, 31)).ends_with("Toy: 2, protected; a `def` here has latency 3")
    );
    assert!(text(client.at("hover", "ops.mdl", 1, 13)).ends_with("Toy: latency 3, `dst` 3"));
    assert!(text(client.at("hover", "toy.mdl", 5, 36)).ends_with("- in `MUL`"));
    client.change("toy.mdl", json!({"range": range(5, 35, 38), "text": ""}));
    assert_eq!(each(&client.at("completion", "toy.mdl", 5, 35), "/label"), ["dst", "src"]);
}

#[test]
fn broken_text_never_stops_the_server() {
    let mut client = Client::open("toy.mdl");
    for (cut, _) in MODEL.char_indices().step_by(3) {
        for text in [&MODEL[..cut], &MODEL[cut..]] {
            client.change("toy.mdl", json!({"text": text}));
            for method in
                ["completion", "definition", "hover", "formatting", "semanticTokens/full", "codeAction"]
            {
                client.at(method, "toy.mdl", text.lines().count().saturating_sub(1) as u32, 999);
            }
        }
    }
    client.change("toy.mdl", json!({"text": MODEL}));
    assert_eq!(client.codes(), [""; 0]);
}

#[test]
fn a_closed_file_that_changes_is_never_edited_at_its_old_places() {
    let mut client = Client::open("toy.mdl");
    client.codes();
    client.folder.write("ops.mdl", format!("// Pulled.\n{OPS}"));
    let changes = client.rename(5, 36, "out").unwrap()["changes"].take();
    assert_eq!(each(&changes[client.uri("ops.mdl")], "/range"), [range(2, 18, 21)]);

    client.folder.write("ops.mdl", OPS.replace("dst", "out"));
    let changed = json!({"changes": [{"uri": client.uri("ops.mdl"), "type": 2}]});
    client.send(Notification::new("workspace/didChangeWatchedFiles".into(), changed).into());
    assert_eq!(client.codes(), ["renamed-operand"]);
    client.request("shutdown", Value::Null).unwrap();
    assert!(client.rename(5, 36, "x").unwrap_err().contains("shut down"));
}

#[test]
fn a_byte_order_mark_takes_a_column_only_where_the_client_sent_it() {
    let model = format!("\u{FEFF}{}", MODEL.replacen('\n', " ", 1));
    let mut client = Client::open_among(
        "toy.mdl",
        &[("toy.mdl", &model), ("ops.mdl", &format!("\u{FEFF}{}", OPS.replace('\n', " ")))],
    );
    // The mark, then `import "ops.mdl"; phases { E[1..` before the 4.
    client.change("toy.mdl", json!({"range": range(0, 33, 34), "text": "2"}));
    assert_eq!(client.codes(), ["unknown-name"]);
    client.change("toy.mdl", json!({"range": range(0, 33, 34), "text": "3"}));
    assert_eq!(each(&client.at("definition", "toy.mdl", 4, 36), "/range"), [range(0, 47, 50)]);
}

#[test]
fn the_outline_nests() {
    let outline = Client::open("toy.mdl").at("documentSymbol", "toy.mdl", 0, 0);
    assert_eq!((&outline[0]["range"], &outline[0]["selectionRange"]), (&range(2, 0, 32), &range(2, 4, 7)));
    assert_eq!(each(&outline[0]["children"], "/name"), ["alu"]);
}

#[test]
fn the_editor_offers_the_edits_of_an_upgrade() {
    let mut client = Client::open("toy.mdl");
    client.codes();
    assert_eq!(client.folder.mdlc("lock toy.mdl").status, 0);
    client.folder.write("ops.mdl", OPS.replace("dst", "out"));
    let actions = client.at("codeAction", "toy.mdl", 5, 36);
    assert_eq!(client.codes(), ["instruction-change"]);
    let edits = &actions[0]["edit"]["changes"];
    assert_eq!(client.folder.mdlc("upgrade toy.mdl").status, 0);
    assert_eq!(client.folder.read("toy.mdl"), MODEL.replace("dst", "out"));
    for name in ["toy.mdl", "toy.lock"] {
        let text = edits[client.uri(name)][0]["newText"].as_str().unwrap();
        assert!(text.contains("out") && client.folder.read(name).ends_with(text), "{text}");
    }
}
