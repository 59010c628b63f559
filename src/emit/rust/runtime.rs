//! The runtime's source, and the tables that it reads.

use super::{ALLOW, Options};
use crate::runtime::Family;
use crate::runtime::decode::FIRST_REGISTER;
use crate::runtime::ready::Ready;
use crate::runtime::rows::{AnyTable, Room, Tables};
use crate::runtime::storage::Packed;
use std::fmt::{Debug, Write};

macro_rules! runtime_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../runtime/", $name, ".rs")))),*] };
}

const RUNTIME: &[(&str, &str)] = &runtime_files![
    "bounds",
    "bundle",
    "classes",
    "cpu",
    "decode",
    "effects",
    "ends",
    "evaluate",
    "fields",
    "hazards",
    "instruction",
    "latency",
    "matching",
    "members",
    "modulo",
    "occupancy",
    "offer",
    "ordering",
    "out_of_order",
    "outcome",
    "packet",
    "plain",
    "quick",
    "ready",
    "requests",
    "resolution",
    "rows",
    "scoreboard",
    "search",
    "shortage",
    "stack",
    "stepper",
    "storage",
    "terms",
    "throughput",
    "traits",
    "width"
];

/// What `Options::recognizer` keeps or leaves out.
const RECOGNIZER: [&str; 14] = [
    "decode",
    "packet",
    "stepper",
    "bundle",
    "hazards",
    "matching",
    "members",
    "modulo",
    "offer",
    "plain",
    "search",
    "shortage",
    "stack",
    "throughput",
];

pub fn write(tables: &Tables, options: Options, out: &mut String) {
    let arrays = [
        ("opcodes_by_name", &tables.opcodes_by_name),
        ("opcode_classes", &tables.opcode_classes),
        ("opcode_traits", &tables.opcode_traits),
        ("pair_groups", &tables.pair_groups),
        ("behaviors", &tables.behaviors),
        ("gates_of", &tables.gates_of),
        ("operand_names", &tables.operand_names),
        ("operand_classes", &tables.operand_classes),
        ("operand_spans", &tables.operand_spans),
        ("operand_ids", &tables.operand_ids),
    ];
    let mut widest = arrays.iter().filter_map(|array| array.1.iter().max()).max().unwrap_or(0) as u32;
    let mut row_tables = Vec::new();
    tables.each_table(|table| {
        widest = table.lists.iter().fold(widest, |a, &b| a.max(b));
        row_tables.push(RowTable::new(table));
    });
    let word_bytes = if widest <= u16::MAX.into() { 2 } else { 4 };
    let most_kinds = tables.quick.iter().map(|it| it.result_order.len().max(it.source_order.len())).max();
    let kind_bytes = if most_kinds <= Some(256) { 1 } else { 2 };

    put!(out, "\n", ALLOW, "mod runtime {\n");
    for line in include_str!("../../runtime/mod.rs").lines().filter(|line| !line.starts_with("//!")) {
        let declared = line.trim_start_matches("pub(crate) ").strip_prefix("mod ");
        let module = declared.and_then(|rest| rest.strip_suffix(';'));
        let named = module.or_else(|| line.strip_prefix("pub use self::")?.split("::").next());
        if !options.recognizer && named.is_some_and(|name| RECOGNIZER.contains(&name)) {
            continue;
        }
        match module.map(|name| (name, RUNTIME.iter().find(|file| file.0 == name))) {
            Some((name, Some((_, source)))) => {
                put!(out, "mod ", name, " {\n", &source.replace("\r\n", "\n"), "}\n")
            }
            Some((name, None)) => {
                put!(out, "mod ", name, " {\n", &host(word_bytes, kind_bytes));
                if options.recognizer {
                    out.push_str(&room(tables));
                }
                // The two tables of plain lists have one type of row.
                row_tables
                    .iter()
                    .filter(|it| it.table.name != "name_lists")
                    .for_each(|it| it.write_reader(out));
                out.push_str("}\n");
            }
            None => put!(out, line, "\n"),
        }
    }
    out.push_str("\nuse self::ready::{Choice, Form, Gate, Mask, Ready};\n");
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
    put!(out, "    first_source: ", &tables.first_source.to_string(), ",\n");
    arrays.into_iter().for_each(|(name, words)| packed_array(out, name, words, word_bytes));
    packed_array(out, "name_ends", &tables.name_ends, 4);

    array(out, "constants", &tables.constants);
    out.push_str("    quick: &[\n");
    for quick in &tables.quick {
        put!(out, "    storage::Quick { is_complete: ", &quick.is_complete.to_string(), ",\n");
        for (name, kinds) in [
            ("results", &quick.results),
            ("sources", &quick.sources),
            ("result_order", &quick.result_order),
            ("source_order", &quick.source_order),
        ] {
            packed_array(out, name, kinds, kind_bytes);
        }
        for (name, matrix) in [("flow", &quick.flow), ("output", &quick.output), ("anti", &quick.anti)] {
            put!(out, "    ", name, ": storage::Matrix { stride: ", &matrix.stride.to_string(), ",\n");
            packed_array(out, "cells", &matrix.cells, 2);
            out.push_str("    },\n");
        }
        put!(out, "    others: &", &format!("{:?}", quick.others), " },\n");
    }
    out.push_str("    ],\n    ready: &[\n");
    tables.ready.iter().filter(|_| options.recognizer).for_each(|it| ready(out, it));
    out.push_str("    ],\n");
    for RowTable { table, widths } in &row_tables {
        let mut bytes = Vec::new();
        for (word, &width) in table.rows.iter().zip(widths.iter().cycle()) {
            bytes.extend_from_slice(&word.to_le_bytes()[..width]);
        }
        put!(out, "    ", table.name, ": storage::Table {\n    rows: ");
        byte_string(out, &bytes);
        out.push_str(",\n");
        array(out, "lists", table.lists);
        out.push_str("    row_type: ::core::marker::PhantomData },\n");
    }
    out.push_str("};\n}\n");
}

fn ready(out: &mut String, ready: &Ready) {
    fn rows<T: Debug>(out: &mut String, name: &str, rows: &[T]) {
        put!(out, "    ", name, ": &[");
        for line in rows.chunks(8) {
            out.push('\n');
            line.iter().for_each(|row| _ = write!(out, "{row:?},"));
        }
        out.push_str("],\n");
    }
    let Ready { resources, phases, contested, .. } = ready;
    _ = writeln!(out, "    Ready {{ resources: {resources}, phases: {phases}, contested: {contested:?},");
    packed_array(out, "forms_of", &ready.forms_of, 2);
    rows(out, "forms", &ready.forms);
    rows(out, "choices", &ready.choices);
    rows(out, "masks", &ready.masks);
    rows(out, "gates", &ready.gates);
    rows(out, "claims", &ready.claims);
    out.push_str("    },\n");
}

/// A table, and the bytes that each field of its rows needs. One that is always 0 needs none, and rustc then
/// drops the code that it would guard.
struct RowTable<'a> {
    table: AnyTable<'a>,
    widths: Vec<usize>,
}

impl<'a> RowTable<'a> {
    fn new(table: AnyTable<'a>) -> Self {
        let width = |field: usize| match table.rows.iter().skip(field).step_by(table.fields.len()).max() {
            Some(0x1_0000..) => 4,
            Some(0x100..) => 2,
            Some(1..) => 1,
            // The rows must still be counted.
            _ => usize::from(field == 0),
        };
        RowTable { widths: (0..table.fields.len()).map(width).collect(), table }
    }

    fn write_reader(&self, out: &mut String) {
        let size = self.widths.iter().sum::<usize>().to_string();
        put!(
            out,
            "    impl Stored for super::rows::",
            self.table.row_type,
            " { const SIZE: usize = ",
            &size,
            ";\n"
        );
        put!(out, "        #[inline(always)] fn load(b: &[u8]) -> Self { if b.len() != ", &size);
        out.push_str(" { return Self::default() } Self {");
        let mut at = 0;
        for (field, &width) in self.table.fields.iter().zip(&self.widths) {
            let bytes: Vec<_> = (at..at + width).map(|at| format!("b[{at}]")).collect();
            let value = match width {
                0 => "0".to_owned(),
                1 => format!("b[{at}] as usize"),
                _ => format!("u{}::from_le_bytes([{}]) as usize", 8 * width, bytes.join(", ")),
            };
            put!(out, " ", field, ": ", &value, ",");
            at += width;
        }
        out.push_str(" } } }\n");
    }
}

/// What takes the place of `runtime::host`.
fn host(word_bytes: usize, kind_bytes: usize) -> String {
    let bits = 8 * word_bytes;
    format!(
        "    pub(crate) type Word = u{bits};
    pub(crate) type Store<T> = &'static [T];
    pub(crate) type Text = &'static str;
    pub(crate) type Rows = &'static [u8];
    pub(crate) const KIND_BYTES: usize = {kind_bytes};
    pub(crate) trait Stored: Copy {{ const SIZE: usize; fn load(bytes: &[u8]) -> Self; }}
    #[inline(always)]
    pub(crate) fn constant(_: &super::rows::Tables) -> &super::rows::Tables {{ &super::TABLES }}
"
    )
}

fn room(tables: &Tables) -> String {
    // Past this, a bundle would overflow the stack; it reports `Conflict::Capacity` instead.
    const MOST_ITEMS: usize = 4096;
    let Room { instructions, offers, claims } = tables.room;
    let mut text = String::new();
    for (name, items) in [("PerInstruction", instructions), ("PerOffer", offers), ("PerClaim", claims)] {
        let items = items.min(MOST_ITEMS);
        text +=
            &format!("    pub(crate) type {name}<T, const N: usize> = super::stack::Fixed<T, {items}, N>;\n");
    }
    let board = Family { tables }.cpus().map(|cpu| cpu.scoreboard_words(cpu.row().horizon as u32)).max();
    let counters = (FIRST_REGISTER + tables.register_count).next_power_of_two();
    text += &format!("    pub(crate) type Counters = [i64; {counters}];\n");
    text + &format!("    pub(crate) type Board = [u64; {}];\n", board.unwrap_or(0))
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

fn packed_array<const BYTES: usize>(out: &mut String, name: &str, words: &Packed<BYTES>, width: usize) {
    let mut narrowed = Vec::with_capacity(words.len() * width);
    for word in words.0.as_chunks::<BYTES>().0 {
        narrowed.extend(word.iter().take(width));
    }
    put!(out, "    ", name, ": storage::Packed(");
    byte_string(out, &narrowed);
    out.push_str("),\n");
}

fn byte_string(out: &mut String, bytes: &[u8]) {
    const LINE: usize = 32;
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
    out.push_str("b\"");
    for line in bytes.chunks(LINE) {
        let mut text = [0; 4 * LINE];
        let mut length = 0;
        // Zeros come at random, so a branch on them would be slow.
        for &byte in line {
            let kind = if byte == 0 { b'0' } else { b'x' };
            text[length..length + 4].copy_from_slice(&[b'\\', kind, hex(byte >> 4), hex(byte & 15)]);
            length += if byte == 0 { 2 } else { 4 };
        }
        put!(out, "\\\n", std::str::from_utf8(&text[..length]).unwrap_or_default());
    }
    out.push('"');
}
