//! The language server's loop: it takes all the edits that are waiting, and only then compiles.

mod assist;
mod navigate;
mod protocol;
mod symbols;
mod workspace;

use crate::driver::Options;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::time::Duration;
use workspace::{Cursor, Workspace};

/// Long enough for the reading thread to hand over the next edit of a burst.
const PAUSE: Duration = Duration::from_millis(3);

/// A result, or why there is none, in words for the user.
type Answer = Result<Value, String>;

/// Serves standard input and output until the client leaves. True if it said `shutdown` first.
pub fn serve(options: Options) -> bool {
    let (connection, threads) = Connection::stdio();
    let (mut workspace, mut shut_down) = (Workspace::new(options), false);
    let send = |message: Message| _ = connection.sender.send(message);
    let refresh = |workspace: &mut Workspace| {
        workspace.refresh(&mut |report| {
            send(Notification::new("textDocument/publishDiagnostics".into(), report).into())
        })
    };
    loop {
        let waiting = workspace.is_stale().then(|| connection.receiver.recv_timeout(PAUSE).ok()).flatten();
        let next = waiting.or_else(|| {
            refresh(&mut workspace);
            connection.receiver.recv().ok()
        });
        match next {
            None => break,
            Some(Message::Notification(note)) if note.method == "exit" => break,
            Some(Message::Notification(note)) => _ = workspace.notice(&note.method, &note.params),
            Some(Message::Request(request)) => {
                shut_down |= request.method == "shutdown";
                refresh(&mut workspace);
                send(respond(&workspace, request).into());
            }
            Some(Message::Response(_)) => {}
        }
    }
    drop(connection);
    threads.join().is_ok() && shut_down
}

fn respond(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    let handler: fn(Cursor, &Value) -> Answer = match method.as_str() {
        "initialize" => return Response::new_ok(id, capabilities()),
        "shutdown" => return Response::new_ok(id, ()),
        "textDocument/codeAction" => assist::quick_fixes,
        "textDocument/completion" => assist::complete,
        "textDocument/formatting" => assist::format,
        "textDocument/hover" => assist::hover,
        "textDocument/definition" => navigate::definition,
        "textDocument/documentSymbol" => navigate::outline,
        "textDocument/references" => navigate::references,
        "textDocument/rename" => navigate::rename,
        "textDocument/semanticTokens/full" => navigate::highlight,
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`")),
    };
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
            "renameProvider": true,
            "semanticTokensProvider": {
                "legend": {"tokenTypes": navigate::TOKEN_TYPES, "tokenModifiers": []},
                "full": true,
            },
        },
    })
}
