//! The language server's loop: it takes all the edits that are waiting, and only then compiles.

mod analysis;
mod assist;
mod client;
mod completion;
mod importers;
mod messages;
mod navigate;
mod outline;
mod protocol;
mod reach;
mod rename;
mod symbols;
mod transport;
mod uri;
mod workspace;

use crate::driver::Options;
use client::Client;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use messages::{Params, TokenType};
use serde_json::{Value, json};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;
use std::time::Duration;
use transport::send;
use workspace::{Cursor, Workspace};

/// Long enough for the reading thread to hand over the next edit of a burst.
const PAUSE: Duration = Duration::from_millis(2);

/// A result, or why there is none, in words for the user.
type Answer<T> = Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Uninitialized,
    Serving,
    ShutDown,
}

/// Serves standard input and output until the client leaves. True if it said `shutdown` first.
pub fn serve(options: Options) -> bool {
    let messages = transport::listen();
    let mut workspace = Workspace::new(options);
    let mut stage = Stage::Uninitialized;
    while let Some(message) = next_message(&messages, &mut workspace) {
        match message {
            Message::Notification(note) if note.method == "exit" => break,
            Message::Notification(note) if stage == Stage::Serving => notice(&mut workspace, note),
            Message::Request(Request { id, method, params }) => {
                let refuse =
                    |code: ErrorCode, reason: &str| Response::new_err(id.clone(), code as i32, reason.into());
                send(match (stage, method.as_str()) {
                    (Stage::Uninitialized, "initialize") => {
                        stage = Stage::Serving;
                        workspace.client = Client::new(&params["capabilities"]);
                        Response::new_ok(id, capabilities(&workspace.client))
                    }
                    (Stage::Uninitialized, _) => {
                        refuse(ErrorCode::ServerNotInitialized, "`initialize` comes first")
                    }
                    (Stage::ShutDown, _) => {
                        refuse(ErrorCode::InvalidRequest, "the server has been shut down")
                    }
                    (_, "initialize") => {
                        refuse(ErrorCode::InvalidRequest, "the server is already initialized")
                    }
                    (_, "shutdown") => {
                        stage = Stage::ShutDown;
                        refresh(&mut workspace);
                        Response::new_ok(id, ())
                    }
                    _ => {
                        // Not every client watches files, and none reports a change at once.
                        if Query::named(&method).is_some_and(Query::speaks_of_other_files) {
                            workspace.notice_disk();
                        }
                        refresh(&mut workspace);
                        let request = Request { id: id.clone(), method, params };
                        survive(|| respond(&workspace, request)).unwrap_or_else(|| {
                            refuse(ErrorCode::InternalError, "a fault in mdlc; see its log")
                        })
                    }
                });
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    stage == Stage::ShutDown
}

fn notice(workspace: &mut Workspace, Notification { method, params }: Notification) {
    const WATCHED: &str = "workspace/didChangeWatchedFiles";
    if method == "initialized" && workspace.client.watches_files {
        let options = json!({"watchers": [{"globPattern": "**/*.mdl"}, {"globPattern": "**/*.lock"}]});
        let params =
            json!({"registrations": [{"id": "files", "method": WATCHED, "registerOptions": options}]});
        send(Request::new("files".to_owned().into(), "client/registerCapability".into(), params));
    } else if method == WATCHED {
        let changes = params["changes"].as_array().into_iter().flatten();
        workspace.notice_files(changes.filter_map(|change| change["uri"].as_str()));
    } else if let Ok(params) = serde_json::from_value(params) {
        survive(|| workspace.notice(&method, params));
    }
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

    fn speaks_of_other_files(self) -> bool {
        matches!(
            self,
            Query::CodeAction | Query::Definition | Query::PrepareRename | Query::References | Query::Rename
        )
    }

    fn answer(self, id: RequestId, cursor: Cursor, params: Params) -> Answer<Response> {
        Ok(match self {
            Query::CodeAction => {
                let kinds = params.context.and_then(|context| context.only);
                let is_wanted = cursor.workspace.client.takes_code_actions
                    && kinds.is_none_or(|kinds| {
                        kinds.iter().any(|kind| kind.is_empty() || kind == assist::QUICK_FIX)
                    });
                Response::new_ok(id, if is_wanted { assist::quick_fixes(cursor) } else { Vec::new() })
            }
            Query::Completion => Response::new_ok(id, completion::complete(cursor)),
            Query::Definition => Response::new_ok(id, navigate::definition(cursor)),
            Query::DocumentSymbol if cursor.workspace.client.nests_symbols => {
                Response::new_ok(id, outline::nested(cursor))
            }
            Query::DocumentSymbol => Response::new_ok(id, outline::flat(cursor)),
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

/// Nearly a constant, so it is written as the client will read it.
fn capabilities(client: &Client) -> Value {
    const INCREMENTAL: u8 = 2;
    let rename = if client.prepares_renames { json!({"prepareProvider": true}) } else { json!(true) };
    json!({
        "serverInfo": {"name": "mdlc", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": INCREMENTAL, "save": true},
            "codeActionProvider": client.takes_code_actions,
            "completionProvider": {"triggerCharacters": ["$"]},
            "definitionProvider": true,
            "documentFormattingProvider": true,
            "documentSymbolProvider": true,
            "hoverProvider": true,
            "referencesProvider": true,
            "renameProvider": rename,
            "semanticTokensProvider": {
                "legend": {"tokenTypes": TokenType::LEGEND, "tokenModifiers": []},
                "full": true,
            },
        },
    })
}
