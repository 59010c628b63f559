//! The language server's loop: it takes all the edits that are waiting, and only then compiles.

mod assist;
mod completion;
mod importers;
mod messages;
mod navigate;
mod protocol;
mod reach;
mod rename;
mod symbols;
mod uri;
mod workspace;

use crate::driver::Options;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use messages::{Params, TokenType};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use workspace::{Cursor, Workspace};

/// Long enough for the reading thread to hand over the next edit of a burst.
const PAUSE: Duration = Duration::from_millis(2);

/// A result, or why there is none, in words for the user.
type Answer<T> = Result<T, String>;

/// Serves standard input and output until the client leaves. True if it said `shutdown` first.
pub fn serve(options: Options) -> bool {
    let messages = listen();
    let mut workspace = Workspace::new(options);
    let mut shut_down = false;
    while let Some(message) = next_message(&messages, &mut workspace) {
        match message {
            Message::Notification(note) if note.method == "exit" => break,
            Message::Notification(note) => {
                if let Ok(params) = serde_json::from_value(note.params) {
                    survive(|| workspace.notice(&note.method, params));
                }
            }
            Message::Request(request) => {
                shut_down |= request.method == "shutdown";
                refresh(&mut workspace);
                let id = request.id.clone();
                let fault = || {
                    Response::new_err(
                        id,
                        ErrorCode::InternalError as i32,
                        "a fault in mdlc; see its log".into(),
                    )
                };
                send(survive(|| respond(&workspace, request)).unwrap_or_else(fault));
            }
            Message::Response(_) => {}
        }
    }
    shut_down
}

/// Compiles once the client pauses. `None` when it has left.
fn next_message(messages: &Receiver<Message>, workspace: &mut Workspace) -> Option<Message> {
    if workspace.is_stale()
        && let Ok(message) = messages.recv_timeout(PAUSE)
    {
        return Some(message);
    }
    refresh(workspace);
    messages.recv().ok()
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

/// A request about a document.
#[derive(Clone, Copy)]
enum Query {
    CodeAction,
    Completion,
    Definition,
    DocumentSymbol,
    Formatting,
    Hover,
    PrepareRename,
    References,
    Rename,
    SemanticTokens,
}

impl Query {
    fn named(method: &str) -> Option<Query> {
        Some(match method.strip_prefix("textDocument/")? {
            "codeAction" => Query::CodeAction,
            "completion" => Query::Completion,
            "definition" => Query::Definition,
            "documentSymbol" => Query::DocumentSymbol,
            "formatting" => Query::Formatting,
            "hover" => Query::Hover,
            "prepareRename" => Query::PrepareRename,
            "references" => Query::References,
            "rename" => Query::Rename,
            "semanticTokens/full" => Query::SemanticTokens,
            _ => return None,
        })
    }

    fn needs_position(self) -> bool {
        !matches!(self, Query::CodeAction | Query::DocumentSymbol | Query::Formatting | Query::SemanticTokens)
    }

    fn answer(self, id: RequestId, cursor: Cursor, params: Params) -> Answer<Response> {
        Ok(match self {
            Query::CodeAction => Response::new_ok(id, assist::quick_fixes(cursor)),
            Query::Completion => Response::new_ok(id, completion::complete(cursor)),
            Query::Definition => Response::new_ok(id, navigate::definition(cursor)),
            Query::DocumentSymbol => Response::new_ok(id, navigate::outline(cursor)),
            Query::Formatting => Response::new_ok(id, assist::format(cursor)),
            Query::Hover => Response::new_ok(id, assist::hover(cursor)),
            Query::PrepareRename => Response::new_ok(id, rename::prepare(cursor)?),
            Query::References => {
                let with_definitions =
                    params.context.is_some_and(|context| context.include_declaration == Some(true));
                Response::new_ok(id, navigate::references(cursor, with_definitions))
            }
            Query::Rename => {
                Response::new_ok(id, rename::rename(cursor, &params.new_name.unwrap_or_default())?)
            }
            Query::SemanticTokens => Response::new_ok(id, navigate::highlight(cursor)),
        })
    }
}

fn respond(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    match method.as_str() {
        "initialize" => return Response::new_ok(id, capabilities()),
        "shutdown" => return Response::new_ok(id, ()),
        _ => {}
    }
    let refuse = |code: ErrorCode, reason| Response::new_err(id.clone(), code as i32, reason);
    let Some(query) = Query::named(&method) else {
        return refuse(ErrorCode::MethodNotFound, format!("no method `{method}`"));
    };
    let params = match serde_json::from_value::<Params>(params) {
        Ok(params) if params.position.is_some() || !query.needs_position() => params,
        _ => return refuse(ErrorCode::InvalidParams, format!("`{method}` lacks its document or position")),
    };
    let Some(cursor) = workspace.cursor(&params) else { return Response::new_ok(id, ()) };
    query.answer(id.clone(), cursor, params).unwrap_or_else(|reason| refuse(ErrorCode::RequestFailed, reason))
}

/// A constant, so it is written as the client will read it.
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
                "legend": {"tokenTypes": TokenType::LEGEND, "tokenModifiers": []},
                "full": true,
            },
        },
    })
}
