//! Arrays and strings as C spells them.

use std::fmt::Write;

/// C99 promises no longer string.
pub const LONGEST_STRING: usize = 4095;

/// Only letters, digits and a few marks stand as themselves, so nothing can end the string or form a trigraph.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'_' | b'-' | b'.' | b'+' => literal.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// Every array ends in a spare item, since C has no empty one.
pub fn strings<'a>(out: &mut String, name: &str, items: impl Iterator<Item = &'a str>) {
    _ = writeln!(out, "static const char *const @{name}_[] = {{");
    items.for_each(|item| _ = writeln!(out, "{},", string(item)));
    out.push_str("\"\"};\n");
}

/// In the narrowest type that holds them.
pub fn numbers<T: Copy + Into<u64>>(out: &mut String, name: &str, items: &[T]) {
    let bits = match items.iter().map(|&item| item.into()).max() {
        Some(0x1_0000_0000..) => 64,
        Some(0x1_0000..) => 32,
        Some(0x100..) => 16,
        _ => 8,
    };
    _ = write!(out, "static const uint{bits}_t @{name}_[] = {{");
    let mut number = itoa::Buffer::new();
    for line in items.chunks(32) {
        out.push('\n');
        line.iter()
            .for_each(|&item| out.extend([number.format(item.into()), if bits == 64 { "u," } else { "," }]));
    }
    // On a very short array, gcc warns of subscripts in loops that never run.
    out.push_str(&"0,".repeat(8usize.saturating_sub(items.len())));
    out.push_str("0};\n");
}

/// One array for each field, as `name_field_`.
pub fn columns<T: Copy + Into<u64>, const N: usize>(
    out: &mut String,
    name: &str,
    fields: [&str; N],
    rows: &[[T; N]],
) {
    for (at, field) in fields.iter().enumerate() {
        numbers(out, &format!("{name}_{field}"), &rows.iter().map(|row| row[at]).collect::<Vec<_>>());
    }
}
