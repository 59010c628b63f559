//! Reads what `llvm-objdump` and GNU objdump print, under their various options.
//!
//! ```text
//! 0000000000000048 <name>:                     with -F: <name> (File Offset: 0x88):
//!   4c:  |  /-> 0205ec07   vle32.v v24,(a1)    the address, the arrows and the encoding can each be absent
//! 000000000000004c <name+0x4> vle32.v ...      with --prefix-addresses
//! ```

use super::assembly::{Function, Instruction, hexadecimal};

pub fn is_disassembly(text: &str) -> bool {
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let addressed = lines().filter(|line| addressed(line).is_some() || prefixed(line).is_some()).count();
    lines().any(|line| symbol(line).is_some()) || addressed > 1 && 2 * addressed > lines().count()
}

fn without_file_offset(text: &str) -> &str {
    text.split(" (File Offset: ").next().unwrap_or(text)
}

/// The address, if it is shown, and the name.
fn symbol(line: &str) -> Option<(Option<u64>, &str)> {
    let head = without_file_offset(line.trim().strip_suffix(':')?);
    let (address, name) = head.strip_suffix('>')?.split_once('<')?;
    let address = address.trim();
    (address.is_empty() || hexadecimal(address).is_some()).then(|| (hexadecimal(address), name))
}

fn addressed(line: &str) -> Option<(u64, &str)> {
    let (address, rest) = line.split_once(':')?;
    Some((hexadecimal(address.trim())?, rest)).filter(|_| rest.starts_with(char::is_whitespace))
}

/// The address, the symbol that it lies in, and the rest.
fn prefixed(line: &str) -> Option<(u64, &str, &str)> {
    let (address, rest) = line.split_once(" <")?;
    let address = hexadecimal(address).filter(|_| address.len() >= 8)?;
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

fn is_local(name: &str) -> bool {
    name.starts_with(".L")
        || name.starts_with('$')
        || name.strip_prefix('L').is_some_and(|rest| rest.parse::<u32>().is_ok())
}

/// The bytes of the encoding, and what follows it. It is one word, or a word for each byte.
fn after_encoding(text: &str) -> (u64, &str) {
    let is_arrow = |character: char| character.is_whitespace() || "|/\\-+>,'X".contains(character);
    let mut rest = text.trim_start_matches(is_arrow);
    let mut bytes = 0;
    loop {
        let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        if word.len() % 2 != 0 || !word.bytes().all(|digit| digit.is_ascii_hexdigit()) || word.is_empty() {
            return (bytes, rest.trim_end());
        }
        bytes += word.len() as u64 / 2;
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
            Some(before) if !before.ends_with(|last: char| last.is_ascii_alphabetic() || last == '.') => {
                text = before
            }
            _ => return text,
        }
    }
}

pub fn read(text: &str) -> Vec<Function<'_>> {
    let has_addresses = text
        .lines()
        .any(|line| addressed(line).is_some_and(|it| !it.1.contains("R_RISCV_")) || prefixed(line).is_some());
    let mut functions: Vec<Function> = Vec::new();
    // Where addresses are not shown, they are counted from the function's start.
    let mut offset = Some(0);
    for (number, line) in (1..).zip(text.lines()) {
        let opened = prefixed(line)
            .map(|it| it.1)
            .filter(|name| functions.last().is_none_or(|last| last.name != *name));
        match (symbol(line).map(|it| it.1).or(opened), functions.last_mut()) {
            (Some(name), Some(function)) if is_local(name) => {
                function.labels.push((name.trim(), function.code.len()))
            }
            (Some(name), _) => {
                functions.push(Function::new(name, number));
                offset = Some(0);
            }
            (None, _) => {}
        }
        let (address, rest) = match (prefixed(line), addressed(line)) {
            (Some((address, _, rest)), _) | (_, Some((address, rest))) => (Some(address), rest),
            _ if line.trim_start().starts_with("R_RISCV_") => (None, line),
            // Source lines, from `-S`, start in the first column or with `;`.
            _ if !has_addresses && !functions.is_empty() && line.starts_with(['\t', ' ']) => (None, line),
            _ => continue,
        };
        if functions.is_empty() {
            functions.push(Function { is_excerpt: true, ..Function::new("(excerpt)", number) });
        }
        let Some(function) = functions.last_mut() else { continue };
        // `-w` puts a relocation on its instruction's line.
        let (rest, relocation) =
            rest.split_once("R_RISCV_").map_or((rest, None), |(rest, it)| (rest, Some(it)));
        let (bytes, rest) = after_encoding(without_lifelines(rest.split('#').next().unwrap_or_default()));
        let rest = rest
            .strip_suffix(':')
            .and_then(|it| it.rsplit_once(char::is_whitespace))
            .map_or(rest, |it| it.0.trim_end());
        if !rest.is_empty() && rest != "..." {
            let own = if has_addresses { address } else { offset.filter(|_| bytes > 0) };
            offset = offset.filter(|_| bytes > 0).map(|offset| offset + bytes);
            function.code.push(instruction(rest, number, own, (!has_addresses).then_some(function.name)));
        }
        if let (Some(relocation), Some(last)) = (relocation, function.code.last_mut())
            && (address.is_none() || last.address == address)
        {
            let parts = relocation.split_once(char::is_whitespace);
            last.relocation = last.relocation.or(parts.map(|(kind, symbol)| (kind, symbol.trim())));
        }
    }
    functions
}

/// With `counted_from`, addresses are offsets in that function.
fn instruction<'a>(
    text: &'a str,
    line: usize,
    address: Option<u64>,
    counted_from: Option<&str>,
) -> Instruction<'a> {
    let text = without_file_offset(text);
    // A demangled name can hold commas.
    let split = text.find('<').filter(|&at| at > 0).unwrap_or(text.len());
    let mut instruction = Instruction::parse(text[..split].trim_end(), line, address);
    let named = text[split..].strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    let Some(named) = named else { return instruction };
    let (name, offset) = named.rsplit_once("+0x").unwrap_or((named, "0"));
    let is_alone = text[..split].trim_end().ends_with(',') || instruction.operands.is_empty();
    let target = match counted_from {
        Some(function) if name == function && address.is_some() => offset,
        Some(function) if name == function => ".",
        Some(_) => &text[split..],
        None if is_alone => &text[split..],
        None => return instruction,
    };
    if !is_alone
        && instruction.operands.last().is_some_and(|last| last.starts_with("0x") && !last.contains('('))
    {
        instruction.operands.pop();
    }
    instruction.operands.push(target);
    instruction
}
