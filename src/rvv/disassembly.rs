//! Makes functions of what objdump has printed.

use super::assembly::{Function, Instruction};
use crate::code::objdump::{self, Entry, without_file_offset};

fn is_local(name: &str) -> bool {
    name.starts_with(".L")
        || name.starts_with('$')
        || name.strip_prefix('L').is_some_and(|rest| rest.parse::<u32>().is_ok())
}

pub fn read(text: &str) -> Vec<Function<'_>> {
    let mut functions: Vec<Function> = Vec::new();
    // Where addresses are not shown, they are counted from the function's start.
    let mut offset = Some(0);
    for (index, entry) in objdump::read(text.lines()) {
        match (entry, functions.last_mut()) {
            (Entry::Symbol(name) | Entry::Label(name), Some(function)) if is_local(name) => {
                function.labels.push((name, function.code.len()))
            }
            (Entry::Symbol(name) | Entry::Label(name), _) => {
                functions.push(Function::new(name, index + 1));
                offset = Some(0);
            }
            (Entry::Instruction { address, encoding, text }, _) if !text.is_empty() => {
                if functions.is_empty() {
                    functions.push(Function { is_excerpt: true, ..Function::new("(excerpt)", index + 1) });
                }
                let Some(function) = functions.last_mut() else { continue };
                let bytes = encoding.bytes().filter(u8::is_ascii_hexdigit).count() as u64 / 2;
                let counted = offset.filter(|_| bytes > 0);
                offset = counted.map(|offset| offset + bytes);
                let text = text.split('#').next().unwrap_or_default().trim_end();
                let counted_from = address.is_none().then_some(function.name);
                function.code.push(instruction(text, index + 1, address.or(counted), counted_from));
            }
            (Entry::Relocation { address, kind, symbol }, Some(function)) => {
                if let Some(last) =
                    function.code.last_mut().filter(|last| address.is_none() || last.address == address)
                {
                    last.relocation = last.relocation.or(Some((kind.trim_start_matches("R_RISCV_"), symbol)));
                }
            }
            _ => {}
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
