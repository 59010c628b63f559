//! Reads the client's messages. A bad one gets the protocol's error, and the next is still found.

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver};

/// A whole file of the largest size, with every byte escaped.
const MOST_BYTES: u64 = 6 * crate::limits::FILE_BYTES;
const LENGTH: &str = "content-length:";

/// Reads on a thread of its own, so that edits gather during a compilation.
pub fn listen() -> Receiver<Message> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(length) = next_length(&mut input) {
            let Some(length) = length.parse().ok().filter(|&length| length <= MOST_BYTES) else {
                refuse(
                    ErrorCode::ParseError,
                    Value::Null,
                    &format!("`{length:.40}` is no length of a message"),
                );
                continue;
            };
            let mut body = Vec::new();
            if input.by_ref().take(length).read_to_end(&mut body).ok() != Some(length as usize) {
                return;
            }
            match serde_json::from_slice(&body) {
                Ok(message) => _ = sender.send(message),
                Err(error) => match serde_json::from_slice::<Value>(&body) {
                    Ok(other) => refuse(ErrorCode::InvalidRequest, other["id"].clone(), &error.to_string()),
                    Err(error) => refuse(ErrorCode::ParseError, Value::Null, &error.to_string()),
                },
            }
        }
    });
    receiver
}

/// Reads up to the end of a header. What is left of a refused body may stand before it on its line.
fn next_length(input: &mut impl BufRead) -> Option<String> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.by_ref().take(MOST_BYTES).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once(LENGTH) {
            Some((_, number)) => length = Some(number.trim().to_owned()),
            None if line.trim().is_empty() && length.is_some() => return length,
            None => {}
        }
    }
}

/// The id can be null here, which `lsp_server` has no way to say.
fn refuse(code: ErrorCode, id: Value, reason: &str) {
    let body =
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i32, "message": reason}}).to_string();
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush());
}

/// A client that has stopped reading will also close our input.
pub fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}
