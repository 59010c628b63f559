//! The language server's loop: it takes all the edits that are waiting, and only then compiles.

mod assist;
mod completion;
mod importers;
mod navigate;
mod protocol;
mod reach;
mod rename;
mod symbols;
mod workspace;

use crate::driver::Options;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use workspace::{Cursor, Workspace};

/// Long enough for the reading thread to hand over the next edit of a burst.
const PAUSE: Duration = Duration::from_millis(2);

/// A result, or why there is none, in words for the user.
type Answer = Result<Value, String>;

/// Serves standard input and output until the client leaves. True if it said `shutdown` first.
pub fn serve(options: Options) -> bool {
    let (messages, mut workspace, mut shut_down) = (listen(), Workspace::new(options), false);
    loop {
        let waiting = workspace.is_stale().then(|| messages.recv_timeout(PAUSE).ok()).flatten();
        let next = waiting.or_else(|| {
            refresh(&mut workspace);
            messages.recv().ok()
        });
        match next {
            None => return shut_down,
            Some(Message::Notification(note)) if note.method == "exit" => return shut_down,
            Some(Message::Notification(note)) => _ = survive(|| workspace.notice(&note.method, &note.params)),
            Some(Message::Request(request)) => {
                shut_down |= request.method == "shutdown";
                refresh(&mut workspace);
                let id = request.id.clone();
                send(survive(|| respond(&workspace, request)).unwrap_or_else(|| {
                    Response::new_err(
                        id,
                        ErrorCode::InternalError as i32,
                        "a fault in mdlc; see its log".into(),
                    )
                }));
            }
            Some(Message::Response(_)) => {}
        }
    }
}

/// Reads on a thread of its own, so that edits gather during a compilation.
fn listen() -> Receiver<Message> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        loop {
            match Message::read(&mut io::stdin().lock()) {
                Ok(Some(message)) => _ = sender.send(message),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    _ = writeln!(io::stderr(), "warning: skipped a message: {:.200}", error.to_string())
                }
                Ok(None) | Err(_) => return,
            }
        }
    });
    receiver
}

/// A client that has stopped reading will also close our input.
fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

/// A panic costs one answer and not the session, since the next edit compiles afresh.
fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn refresh(workspace: &mut Workspace) {
    let mut publish = |report| send(Notification::new("textDocument/publishDiagnostics".into(), report));
    survive(|| workspace.refresh(&mut publish));
}

fn respond(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    type Handler = fn(Cursor, &Value) -> Answer;
    let (handler, needs_position): (Handler, _) = match method.as_str() {
        "initialize" => return Response::new_ok(id, capabilities()),
        "shutdown" => return Response::new_ok(id, ()),
        "textDocument/codeAction" => (assist::quick_fixes, false),
        "textDocument/completion" => (completion::complete, true),
        "textDocument/formatting" => (assist::format, false),
        "textDocument/hover" => (assist::hover, true),
        "textDocument/definition" => (navigate::definition, true),
        "textDocument/documentSymbol" => (navigate::outline, false),
        "textDocument/references" => (navigate::references, true),
        "textDocument/prepareRename" => (rename::prepare, true),
        "textDocument/rename" => (rename::rename, true),
        "textDocument/semanticTokens/full" => (navigate::highlight, false),
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`")),
    };
    let has_position = ["line", "character"].iter().all(|part| params["position"][part].is_u64());
    if !params["textDocument"]["uri"].is_string() || needs_position && !has_position {
        let reason = format!("`{method}` lacks its document or position");
        return Response::new_err(id, ErrorCode::InvalidParams as i32, reason);
    }
    match workspace.cursor(&params).map_or(Ok(Value::Null), |cursor| handler(cursor, &params)) {
        Ok(result) => Response::new_ok(id, result),
        Err(reason) => Response::new_err(id, ErrorCode::RequestFailed as i32, reason),
    }
}

fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": {"name": "mdlc", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": INCREMENTAL, "save": true},
            "codeActionProvider": true,
            "completionProvider": {"triggerCharacters": ["$"]},
            "definitionProvider": true,
            "documentFormattingProvider": true,
            "documentSymbolProvider": true,
            "hoverProvider": true,
            "referencesProvider": true,
            "renameProvider": {"prepareProvider": true},
            "semanticTokensProvider": {
                "legend": {"tokenTypes": navigate::TOKEN_TYPES, "tokenModifiers": []},
                "full": true,
            },
        },
    })
}
