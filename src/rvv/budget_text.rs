//! A tile's budget, and the largest tiles, as text and as JSON.

use super::budget::{Tile, Verdict};
use super::register_file::RegisterFile;
use crate::diagnostic::wording::count;
use serde_json::{Value, json};
use std::fmt::Write;

fn verdict_name(verdict: Verdict) -> &'static str {
    ["fits", "spills outside the loop", "spills in the loop"][verdict as usize]
}

fn groups(tile: &Tile) -> u64 {
    tile.registers().div_ceil(tile.group_size())
}

pub fn json(tile: &Tile, file: &RegisterFile) -> Value {
    let verdict = tile.verdict(file);
    let items = tile
        .items(false)
        .into_iter()
        .map(|item| json!({"name": item.name, "count": item.count, "registers": item.count * item.size}));
    json!({
        "format": 1,
        "lmul": tile.lmul.name(),
        "mr": tile.rows,
        "nr": tile.columns,
        "vlmax": tile.vlmax(),
        "items": items.collect::<Value>(),
        "groups": groups(tile),
        "groups_available": tile.groups_available(file),
        "registers": tile.registers(),
        "mask_registers": tile.mask_registers(),
        "registers_left": file.names.len() as i64 - tile.registers() as i64,
        "fits": verdict == Verdict::Fits,
        "loop_fits": verdict != Verdict::SpillsInLoop,
        "promised": verdict == Verdict::Fits && tile.doubts(file).is_empty(),
        "verdict": verdict_name(verdict),
        "max_mr": tile.most_rows(file),
        "max_nr": tile.most_columns(file),
        "warnings": tile.warnings(file),
    })
}

pub fn text(tile: &Tile, file: &RegisterFile) -> String {
    let Tile { rows, columns, vlen, sew, .. } = *tile;
    let (size, total, verdict) = (tile.group_size(), file.names.len() as u64, tile.verdict(file));
    let mut text = format!(
        "{rows}x{columns} at VLEN {vlen}, e{sew}, {}: VLMAX is {}, so a row is {}\n\n",
        tile.lmul.name(),
        tile.vlmax(),
        count(tile.vectors() as usize, "vector")
    );
    let mut row = |name: &str, groups: &dyn std::fmt::Display, registers: &dyn std::fmt::Display| {
        _ = writeln!(text, "  {name:<16}{groups:>7}{registers:>11}")
    };
    row("", &"groups", &"registers");
    for item in tile.items(false) {
        row(
            &format!("{} {}", item.letter, item.name),
            &((item.count * item.size) as f64 / size as f64),
            &(item.count * item.size),
        );
    }
    row("  total", &groups(tile), &tile.registers());
    if tile.masks > 0 {
        row(if tile.masks == 1 { "M mask" } else { "M masks" }, &"", &tile.mask_registers());
    }
    let balance = if tile.registers() <= total {
        format!("leaving {}", total - tile.registers())
    } else {
        format!("{} too many", tile.registers() - total)
    };
    _ = writeln!(
        text,
        "\n{} of {} groups; {} of {total} registers, {balance}\n",
        groups(tile),
        tile.groups_available(file),
        tile.registers()
    );

    let allocation = tile.allocate(file, tile.items(false));
    let width = file.names.iter().map(String::len).max().unwrap_or(0);
    for (names, holders) in file.names.chunks(16).zip(allocation.holders.chunks(16)) {
        let cells = [
            names.iter().map(|name| format!(" {name:>width$}")).collect::<String>(),
            holders.iter().map(|holder| format!(" {:>width$}", holder.unwrap_or('.'))).collect(),
        ];
        _ = writeln!(text, " {}\n {}", cells[0], cells[1]);
    }
    if allocation.unplaced > 0 {
        _ = writeln!(
            text,
            "  no room for {}, in aligned groups",
            count(allocation.unplaced as usize, "more register")
        );
    }
    let on_paper = if verdict == Verdict::Fits && !tile.doubts(file).is_empty() { " on paper" } else { "" };
    _ = writeln!(text, "\nverdict: {}{on_paper}", verdict_name(verdict));
    let limit = |name, own: u64, most: u64, other| match most {
        0 => format!("no {name} fits at this {other}"),
        _ if most > own => format!("{name} could grow to {most}"),
        _ if most == own => format!("{name} is at its limit"),
        _ => format!("{name} must shrink to {most}"),
    };
    _ = writeln!(
        text,
        "room: {}; {}",
        limit("MR", rows, tile.most_rows(file), "NR"),
        limit("NR", columns, tile.most_columns(file), "MR")
    );
    tile.warnings(file).iter().fold(text, |text, warning| text + "warning: " + warning + "\n")
}

/// The tallest tile of each width up to four vectors.
pub fn largest(settings: &Tile, file: &RegisterFile) -> Vec<Tile> {
    let tallest = |vectors| {
        let tile = Tile { columns: vectors * settings.vlmax(), ..*settings };
        Tile { rows: tile.most_rows(file), ..tile }
    };
    (1..=4).map(tallest).filter(|tile| tile.rows > 0).collect()
}

pub fn largest_text(each_lmul: &[Tile], file: &RegisterFile) -> String {
    let (mut text, mut doubted) = (String::from("LMUL  VLMAX  groups  largest tiles (MRxNR)\n"), false);
    for settings in each_lmul {
        let name = |tile: &Tile| {
            doubted |= !tile.doubts(file).is_empty();
            format!("{}x{}{}", tile.rows, tile.columns, if tile.doubts(file).is_empty() { "" } else { "*" })
        };
        let tiles = Some(largest(settings, file).iter().map(name).collect::<Vec<_>>().join("  "))
            .filter(|tiles| !tiles.is_empty());
        _ = writeln!(
            text,
            "{:<4}  {:>5}  {:>6}  {}",
            settings.lmul.name(),
            settings.vlmax(),
            settings.groups_available(file),
            tiles.as_deref().unwrap_or("none")
        );
    }
    if doubted { text + "* fits only on paper; `--tile` says why\n" } else { text }
}
