//! `mdlc lsp`, through the protocol. Positions are counted on paper.

mod common;

use common::{Sandbox, mdlc};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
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
}

impl Client {
    fn open(name: &str) -> Client {
        let folder = Sandbox::new();
        folder.write("toy.mdl", MODEL);
        folder.write("ops.mdl", OPS);
        let mut server = mdlc().arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Client { folder, server, output, shown: json!({}) };
        client.ask("initialize", name, json!({})).unwrap();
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

    fn change(&mut self, name: &str, change: Value) {
        let params =
            json!({"textDocument": {"uri": self.uri(name), "version": 1}, "contentChanges": [change]});
        self.send(Notification::new("textDocument/didChange".into(), params).into());
    }

    fn ask(&mut self, method: &str, name: &str, mut params: Value) -> Result<Value, String> {
        params["textDocument"] = json!({"uri": self.uri(name)});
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
fn hover_and_completion_know_the_model() {
    let mut client = Client::open("toy.mdl");
    let text = |hover: Value| hover["contents"]["value"].as_str().unwrap().to_owned();
    assert!(
        text(client.at("hover", "toy.mdl", 5, 31)).ends_with("Toy: 2, protected; a `def` here has latency 3")
    );
    assert!(text(client.at("hover", "ops.mdl", 1, 13)).ends_with("Toy: latency 3, `dst` 3"));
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
