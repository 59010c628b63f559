//! The runtime's source, and the tables that it reads.

use super::ALLOW;
use crate::runtime::Family;
use crate::runtime::rows::{Packed, Room, Tables};

macro_rules! runtime_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../runtime/", $name, ".rs")))),*] };
}

const RUNTIME: &[(&str, &str)] = &runtime_files![
    "behaviors",
    "bounds",
    "bundle",
    "cpu",
    "effects",
    "evaluate",
    "hazards",
    "instruction",
    "latency",
    "matching",
    "occupancy",
    "ordering",
    "out_of_order",
    "outcome",
    "plain",
    "requests",
    "rows",
    "scoreboard",
    "search",
    "stack",
    "terms",
    "traits"
];

pub fn write(tables: &Tables, out: &mut String) {
    let arrays = [
        ("opcodes_by_name", &tables.opcodes_by_name),
        ("opcode_classes", &tables.opcode_classes),
        ("opcode_traits", &tables.opcode_traits),
        ("pair_groups", &tables.pair_groups),
        ("register_parts", &tables.register_parts),
        ("behaviors", &tables.behaviors),
        ("operand_names", &tables.operand_names),
        ("quick_writers", &tables.quick_writers),
        ("quick_readers", &tables.quick_readers),
    ];
    let mut widest = arrays.iter().filter_map(|array| array.1.iter().max()).max().unwrap_or(0) as u32;
    tables.each_table(|_, rows, lists| widest = rows.iter().chain(lists).fold(widest, |a, &b| a.max(b)));
    let word_bytes = if widest <= u16::MAX.into() { 2 } else { 4 };

    put!(out, "\n", ALLOW, "mod runtime {\n");
    for line in include_str!("../../runtime/mod.rs").lines().filter(|line| !line.starts_with("//!")) {
        let module = line
            .trim_start_matches("pub(crate) ")
            .strip_prefix("mod ")
            .and_then(|rest| rest.strip_suffix(';'));
        match module.map(|name| (name, RUNTIME.iter().find(|file| file.0 == name))) {
            Some((name, Some((_, source)))) => {
                put!(out, "mod ", name, " {\n", &source.replace("\r\n", "\n"), "}\n")
            }
            Some((name, None)) => put!(out, "mod ", name, " {\n", &host(tables, word_bytes), "}\n"),
            None => put!(out, line, "\n"),
        }
    }
    out.push_str("\npub(super) static TABLES: rows::Tables = rows::Tables {\n");
    out.push_str("    text: \"");
    let is_plain = |c: char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
    for piece in tables.text.split_inclusive(|c| !is_plain(c)) {
        let plain = piece.trim_end_matches(|c| !is_plain(c));
        out.push_str(plain);
        out.extend(piece[plain.len()..].escape_default());
    }
    out.push_str("\",\n");
    put!(out, "    register_count: ", &tables.register_count.to_string(), ",\n");
    out.push_str("    room: rows::Room { instructions: 0, offers: 0, claims: 0 },\n");
    arrays.into_iter().for_each(|(name, words)| packed_array(out, name, words, word_bytes));
    packed_array(out, "name_ends", &tables.name_ends, 4);
    packed_array(out, "registers", &tables.registers, 4);
    array(out, "constants", &tables.constants);
    out.push_str("    quick: &[\n");
    for quick in &tables.quick {
        put!(out, "    rows::Quick { stride: ", &quick.stride.to_string(), ",\n");
        for (name, lists) in [("rows", &quick.rows), ("columns", &quick.columns)] {
            put!(out, "    ", name, ": ", &byte_string(lists), ",\n");
        }
        put!(out, "    cells: rows::Packed(", &byte_string(&quick.cells.0), ") },\n");
    }
    out.push_str("    ],\n");
    tables.each_table(|name, rows, lists| {
        put!(out, "    ", name, ": rows::Table {\n");
        array(out, "rows", rows);
        array(out, "lists", lists);
        out.push_str("    row_type: ::core::marker::PhantomData },\n");
    });
    out.push_str("};\n}\n");
}

/// What takes the place of `runtime::host`.
fn host(tables: &Tables, word_bytes: usize) -> String {
    // Past this, a bundle would overflow the stack; it reports `Conflict::Capacity` instead.
    const MOST_ITEMS: usize = 4096;
    let Room { instructions, offers, claims } = tables.room;
    let [instructions, offers, claims] = [instructions, offers, claims].map(|items| items.min(MOST_ITEMS));
    let board =
        Family { tables }.cpus().map(|cpu| cpu.scoreboard_words(cpu.row().horizon as u32)).max().unwrap_or(0);
    let types = [
        format!("Word = u{}", 8 * word_bytes),
        "Store<T> = &'static [T]".to_owned(),
        "Text = &'static str".to_owned(),
        format!("PerInstruction<T> = [T; {instructions}]"),
        format!("PerOffer<T> = [T; {offers}]"),
        format!("PerClaim<T> = [T; {claims}]"),
        format!("Board = [u64; {board}]"),
    ];
    types.map(|definition| format!("    pub(crate) type {definition};\n")).concat()
        + "    #[inline(always)]\n"
        + "    pub(crate) fn constant(_: &super::rows::Tables) -> &super::rows::Tables { &super::TABLES }\n"
}

fn array<T: itoa::Integer>(out: &mut String, name: &str, values: &[T]) {
    let mut number = itoa::Buffer::new();
    put!(out, "    ", name, ": &[");
    for line in values.chunks(32) {
        out.push('\n');
        line.iter().for_each(|&value| put!(out, number.format(value), ","));
    }
    out.push_str("],\n");
}

fn packed_array(out: &mut String, name: &str, words: &Packed, word_bytes: usize) {
    let narrowed = || words.0.as_chunks::<4>().0.iter().map(|word| [word[0], word[1]]).collect::<Vec<_>>();
    let text = if word_bytes == 2 { byte_string(narrowed().as_flattened()) } else { byte_string(&words.0) };
    put!(out, "    ", name, ": rows::Packed(", &text, "),\n");
}

fn byte_string(bytes: &[u8]) -> String {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
    let mut text = Vec::with_capacity(5 * bytes.len());
    for line in bytes.chunks(32) {
        text.extend_from_slice(b"\\\n");
        for &byte in line {
            match byte {
                0 => text.extend_from_slice(b"\\0"),
                _ => text.extend_from_slice(&[b'\\', b'x', hex(byte >> 4), hex(byte & 15)]),
            }
        }
    }
    ["b\"", std::str::from_utf8(&text).unwrap_or_default(), "\""].concat()
}
