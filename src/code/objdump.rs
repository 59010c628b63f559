//! Reads what `llvm-objdump` and GNU objdump print, under their various options.
//!
//! ```text
//! 0000000000000048 <name>:                     with -F: <name> (File Offset: 0x88):
//!   4c:  |  /-> 0205ec07   vle32.v v24,(a1)    the address, the arrows and the encoding can each be absent
//! 000000000000004c <name+0x4> vle32.v ...      with --prefix-addresses
//! ```

use std::borrow::Cow;

pub enum Entry<'a> {
    /// An object starts, with the name of its format.
    Format(&'a str),
    Section,
    Symbol(&'a str),
    /// One that `--symbolize-operands` has made up. The names start anew in each function.
    Label(&'a str),
    /// `file:line`, from `-l`.
    Source(&'a str),
    /// `text` is empty where a long encoding goes on from the line above.
    Instruction {
        address: Option<u64>,
        encoding: &'a str,
        text: &'a str,
    },
    Relocation {
        address: Option<u64>,
        kind: &'a str,
        symbol: &'a str,
    },
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}

/// As `SourceFile` counts them: each ends in LF, CR LF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Ends every line with `\n`, and drops the colours that objdump can add and the no-break spaces of a web page.
pub fn plain(text: &str) -> Cow<'_, str> {
    if ['\r', '\u{a0}', '\x1b'].iter().all(|&mark| !text.contains(mark)) {
        return text.into();
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().into_iter();
    let uncoloured = pieces.map(|piece| {
        piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m').unwrap_or(piece)
    });
    first.chain(uncoloured).collect()
}

pub fn is_disassembly(text: &str) -> bool {
    let lines = || lines(text).filter(|line| !line.trim().is_empty()).take(5000);
    let addressed = lines().filter(|line| addressed(line).is_some() || prefixed(line).is_some()).count();
    lines().any(|line| symbol(line).is_some()) || addressed > 1 && 2 * addressed > lines().count()
}

pub fn without_file_offset(text: &str) -> &str {
    text.split(" (File Offset: ").next().unwrap_or(text)
}

fn symbol(line: &str) -> Option<&str> {
    let head = without_file_offset(line.trim().strip_suffix(':')?);
    let (address, name) = head.strip_suffix('>')?.split_once('<')?;
    let address = address.trim();
    (address.is_empty() || hexadecimal(address).is_some()).then_some(name.trim())
}

fn addressed(line: &str) -> Option<(u64, &str)> {
    let (address, rest) = line.split_once(':')?;
    Some((hexadecimal(address.trim())?, rest)).filter(|_| rest.starts_with(char::is_whitespace))
}

/// The address, the symbol that it lies in, and the rest.
fn prefixed(line: &str) -> Option<(u64, &str, &str)> {
    let (address, rest) = line.split_once(' ')?;
    let address = hexadecimal(address).filter(|_| address.len() >= 8)?;
    let rest = rest.strip_prefix('<')?;
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    })?;
    let name = rest[..end].rsplit_once("+0x").map_or(&rest[..end], |(name, _)| name);
    let rest = rest[end + 1..].trim_start();
    let rest = if rest.starts_with("(File Offset") { rest.split_once(')')?.1 } else { rest };
    (!rest.trim().is_empty() && rest.trim() != ":").then_some((address, name, rest))
}

fn source(line: &str) -> Option<&str> {
    let place = line.strip_prefix("; ").unwrap_or(line).split(" (discriminator").next()?;
    let (file, number) = place.rsplit_once(':')?;
    (number.parse::<u32>().is_ok() && file.contains('.') && !file.starts_with([' ', '\t'])).then_some(place)
}

fn without_arrows(text: &str) -> &str {
    text.trim_start_matches(|character: char| character.is_whitespace() || "|/\\-+>,'X".contains(character))
}

fn is_hexadecimal_word(word: &str) -> bool {
    word.len().is_multiple_of(2) && !word.is_empty() && word.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Whether an instruction's text starts with what cannot be a mnemonic.
fn shows_encoding(text: &str) -> bool {
    let column = without_arrows(text).split('\t').next().unwrap_or_default();
    let mut words = column.split(' ').take_while(|word| is_hexadecimal_word(word));
    words.any(|word| word.contains(|it: char| it.is_ascii_digit()))
}

/// The encoding, which is words or bytes, and what follows it. `has_encodings` is about the whole disassembly.
fn split_encoding(text: &str, has_encodings: bool) -> (&str, &str) {
    let start = without_arrows(text);
    let mut rest = start;
    loop {
        let (word, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        let before = &start[..start.len() - rest.len()];
        // `addb`, `fabd` and `ba` are mnemonics too. The words of an encoding are of one length, and one space apart.
        let fits = match before.strip_suffix(' ') {
            Some(words) => words.rsplit(char::is_whitespace).next().is_some_and(|it| it.len() == word.len()),
            None => before.is_empty() && has_encodings,
        };
        if !is_hexadecimal_word(word) || !fits && word.starts_with(char::is_alphabetic) {
            return (before.trim_end(), rest.trim_end());
        }
        rest = after.trim_start();
    }
}

/// Less the lines that `--debug-vars` draws on the right, in which `v` is an end.
fn without_lifelines(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches(|mark: char| {
            mark.is_whitespace() || matches!(mark, '|' | '^' | '\u{2500}'..='\u{257F}')
        });
        match text.strip_suffix('v') {
            Some(before)
                if before.trim_end().ends_with(['|', '^'])
                    || before.ends_with(' ') && before.contains("  ") =>
            {
                text = before
            }
            _ => return text,
        }
    }
}

/// What stands before a relocation, and the relocation.
fn split_relocation(text: &str) -> (&str, Option<(&str, &str)>) {
    let starts_word = |at: usize| at == 0 || text[..at].ends_with(char::is_whitespace);
    let mut kinds = ["R_", "X86_64_RELOC_", "ARM64_RELOC_", "IMAGE_REL_"].into_iter();
    let Some(start) = kinds.find_map(|kind| text.find(kind).filter(|&at| starts_word(at))) else {
        return (text, None);
    };
    let (kind, symbol) = text[start..].split_once(char::is_whitespace).unwrap_or((&text[start..], ""));
    // `-w` puts it on its instruction's line, behind its own address.
    let before = text[..start].trim_end();
    let before =
        before.strip_suffix(':').and_then(|it| it.rsplit_once(char::is_whitespace)).map_or(before, |it| it.0);
    (before, Some((kind, symbol.trim())))
}

/// Each with the index of its line. `lines` are those of the whole text.
pub fn read<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Vec<(usize, Entry<'a>)> {
    let is_addressed = |line| addressed(line).is_some_and(|it| !split_relocation(it.1).0.trim().is_empty());
    let has_addresses = lines.clone().any(|line| is_addressed(line) || prefixed(line).is_some());
    let has_encodings = lines.clone().any(|line| {
        let bare = Some(line).filter(|_| !has_addresses && line.starts_with(['\t', ' ']));
        addressed(line).map(|it| it.1).or(prefixed(line).map(|it| it.2)).or(bare).is_some_and(shows_encoding)
    });
    let mut entries = Vec::new();
    let mut function = None;
    let mut is_blank = true;
    for (index, line) in lines.enumerate() {
        let follows_blank = std::mem::replace(&mut is_blank, line.trim().is_empty());
        let mut add = |entry| entries.push((index, entry));
        let (address, rest) = if let Some((address, rest)) = addressed(line) {
            (Some(address), rest)
        } else if let Some((address, name, rest)) = prefixed(line) {
            if function.replace(name) != Some(name) {
                add(Entry::Symbol(name));
            }
            (Some(address), rest)
        } else if let Some(name) = symbol(line).filter(|_| line.starts_with("<L") && !follows_blank) {
            add(Entry::Label(name));
            continue;
        } else if let Some(name) = symbol(line) {
            function = Some(name);
            add(Entry::Symbol(name));
            continue;
        } else if !has_addresses && function.is_some() && line.starts_with(['\t', ' ']) {
            // Source lines, from `-S`, start in the first column or with `;`.
            (None, line)
        } else {
            if let Some((_, format)) = line.split_once("file format ") {
                add(Entry::Format(format.trim()));
            } else if line.starts_with("Disassembly of section ") {
                add(Entry::Section);
            } else if let Some(place) = source(line) {
                add(Entry::Source(place));
            }
            continue;
        };
        let (rest, relocation) = split_relocation(rest);
        let (encoding, text) = split_encoding(without_lifelines(rest), has_encodings);
        if text != "..." && !(text.is_empty() && encoding.is_empty()) {
            add(Entry::Instruction { address, encoding, text });
        }
        if let Some((kind, symbol)) = relocation {
            add(Entry::Relocation { address, kind, symbol });
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mnemonic_may_look_like_an_encoding() {
        let split = |text: &'static str| -> Vec<_> {
            let own = |(_, entry)| match entry {
                Entry::Instruction { encoding, text, .. } => Some((encoding, text)),
                _ => None,
            };
            read(text.lines()).into_iter().filter_map(own).collect()
        };
        for (line, encoding, text) in [
            ("0: 44 00 d8      \taddb\t%r11b, %al", "44 00 d8", "addb\t%r11b, %al"),
            ("0: fe c8 decb %al", "fe c8", "decb %al"),
            ("0:\t7ee1d400 \tfabd\td0, d0, d1", "7ee1d400", "fabd\td0, d0, d1"),
            ("0:\t10 80 00 02 \tba 8", "10 80 00 02", "ba 8"),
            ("0:\tf04f beef \tb.w 8", "f04f beef", "b.w 8"),
            ("0:      \taddb\t%r11b, %al", "", "addb\t%r11b, %al"),
        ] {
            assert_eq!(split(line), [(encoding, text)]);
        }
        assert_eq!(split("0: cc  \tint3\n1: c3  \tretq"), [("cc", "int3"), ("c3", "retq")]);
    }
}
