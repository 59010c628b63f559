//! Decodes files as editors save them. A byte order mark picks UTF-8 or UTF-16, and a file without
//! one is UTF-8.

use encoding_rs::UTF_8;
use std::borrow::Cow;

/// What a rewrite needs beside the text.
#[derive(Debug)]
pub struct Encoding {
    pub form: &'static encoding_rs::Encoding,
    /// The byte order mark, or nothing.
    pub mark: Vec<u8>,
    /// The bytes after the mark. `None` where they are the text's own.
    pub body: Option<Vec<u8>>,
}

pub fn decode(mut bytes: Vec<u8>) -> (String, Encoding) {
    let (text, form, _) = UTF_8.decode(&bytes);
    let converted = match text {
        Cow::Owned(text) => Some(text),
        Cow::Borrowed(_) => None,
    };
    let mark_length = encoding_rs::Encoding::for_bom(&bytes).map_or(0, |(_, length)| length);
    let mark = bytes.drain(..mark_length).collect();
    match converted {
        Some(text) => (text, Encoding { form, mark, body: Some(bytes) }),
        // The text takes over the buffer, which spares a copy of a large file.
        None => {
            let text = String::from_utf8(bytes).expect("only valid UTF-8 is borrowed");
            (text, Encoding { form, mark, body: None })
        }
    }
}
