//! Decodes files as editors save them, and writes them back the same way.

use super::Edit;

#[derive(Debug)]
pub enum Encoding {
    /// `strays` are the bytes that were not UTF-8, by the offset of the character read for each.
    Utf8 {
        mark: bool,
        strays: Vec<(usize, u8)>,
    },
    Utf16 {
        big_endian: bool,
    },
}

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

pub fn decode(mut bytes: Vec<u8>) -> (String, Encoding) {
    if let [first @ (0xFE | 0xFF), second, rest @ ..] = &bytes[..]
        && first ^ second == 1
    {
        let big_endian = *first == 0xFE;
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        // Half a unit means a cut file; the lexer will point at the replacement character.
        let units = rest.chunks(2).map(|pair| pair.try_into().map_or(0xFFFD, unit));
        let text = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
        return (text, Encoding::Utf16 { big_endian });
    }
    let mark = bytes.starts_with(UTF8_MARK);
    if mark {
        bytes.drain(..UTF8_MARK.len());
    }
    let mut strays = Vec::new();
    let text = String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            for &byte in chunk.invalid() {
                strays.push((text.len(), byte));
                text.push(windows_1252(byte));
            }
        }
        text
    });
    (text, Encoding::Utf8 { mark, strays })
}

/// Stray bytes nearly always come from a Western code page; reading them so lets errors name them.
fn windows_1252(byte: u8) -> char {
    match byte {
        0x85 => '…',
        0x91 => '‘',
        0x92 => '’',
        0x93 => '“',
        0x94 => '”',
        0x96 => '–',
        0x97 => '—',
        0xA0.. => char::from(byte),
        _ => char::REPLACEMENT_CHARACTER,
    }
}

impl Encoding {
    pub fn encode(&self, text: &str, edits: &[Edit]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len());
        if !matches!(self, Encoding::Utf8 { mark: false, .. }) {
            self.push(&mut bytes, "\u{FEFF}", None);
        }
        let mut kept = 0;
        for edit in edits {
            self.push(&mut bytes, &text[kept..edit.span.start as usize], Some(kept));
            self.push(&mut bytes, &edit.text, None);
            kept = edit.span.end as usize;
        }
        self.push(&mut bytes, &text[kept..], Some(kept));
        bytes
    }

    /// `origin` is where `text` stood in the file, if it is not new.
    fn push(&self, bytes: &mut Vec<u8>, text: &str, origin: Option<usize>) {
        match (self, origin) {
            (Encoding::Utf16 { big_endian }, _) => {
                let pair = if *big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                bytes.extend(text.encode_utf16().flat_map(pair));
            }
            (Encoding::Utf8 { strays, .. }, Some(origin)) if !strays.is_empty() => {
                for (at, character) in text.char_indices() {
                    match strays.binary_search_by_key(&(origin + at), |stray| stray.0) {
                        Ok(found) => bytes.push(strays[found].1),
                        Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                    }
                }
            }
            _ => bytes.extend(text.bytes()),
        }
    }
}
