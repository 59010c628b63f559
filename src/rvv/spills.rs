//! Finds vector spills and reloads: stores and loads of a fixed slot, through a pointer that derives from `sp`.

use super::assembly::Transfer;
use super::assembly::{Function, Instruction, register};
use super::flow::Flow;
use super::liveness::live_registers;
use super::reading;
use super::strides;
use crate::code::objdump;
use crate::diagnostic::wording::{count, list};
use serde::Serialize;
use std::fmt::Write;

const STACK_POINTER: u32 = 1 << 2;
/// `sp`, `gp`, `tp` and `s0` to `s11`.
const KEPT_BY_CALLS: u32 = 0b0000_1111_1111_1100_0000_0011_0001_1100;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub spills: usize,
    pub reloads: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Location {
    Inner,
    OuterLoop,
    Outside,
    /// An unresolved branch may close a loop around it.
    Unknown,
}

#[derive(Serialize)]
struct Access {
    line: usize,
    kind: &'static str,
    registers: u32,
    place: Location,
    text: String,
    #[serde(skip)]
    at: usize,
}

#[derive(Serialize)]
struct Loop {
    first_line: usize,
    last_line: usize,
    innermost: bool,
    masked: bool,
    peak_live_registers: u32,
    /// Not counting those of the loops inside it.
    #[serde(flatten)]
    own: Counts,
}

#[derive(Serialize)]
pub struct Report {
    name: String,
    line: usize,
    /// Traffic of unknown place counts here, so that it is never mistaken for harmless.
    pub inner: Counts,
    outside: Counts,
    /// False if a branch is unresolved or an instruction was not decoded, or if an excerpt shows nothing.
    pub loops_known: bool,
    excerpt: bool,
    unresolved_lines: Vec<usize>,
    undecoded_lines: Vec<usize>,
    loops: Vec<Loop>,
    accesses: Vec<Access>,
    #[serde(skip)]
    has_vectors: bool,
}

impl Counts {
    fn of<'a>(accesses: impl Iterator<Item = &'a Access> + Clone) -> Self {
        let count = |kind| accesses.clone().filter(|access| access.kind == kind).count();
        Counts { spills: count("spill"), reloads: count("reload") }
    }

    pub fn any(self) -> bool {
        self.spills + self.reloads > 0
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} and {}", count(self.spills, "spill"), count(self.reloads, "reload"))
    }
}

impl Instruction<'_> {
    /// The registers that derive from `sp` after this instruction, as bits.
    fn stack_pointers(&self, before: u32) -> u32 {
        if self.transfer() == Transfer::Call {
            return before & KEPT_BY_CALLS;
        }
        let Some(result) = self.integer_result() else { return before };
        let carries = matches!(
            self.mnemonic.trim_end_matches(".uw"),
            "mv" | "add"
                | "addi"
                | "addi4spn"
                | "sub"
                | "and"
                | "andi"
                | "or"
                | "ori"
                | "sh1add"
                | "sh2add"
                | "sh3add"
                | "th.addsl"
        );
        let derived = carries && self.integer_sources().any(|source| before >> source & 1 == 1);
        before & !(1 << result) | u32::from(derived && result != 0) << result | STACK_POINTER
    }

    /// Compilers spill whole registers, and GCC spills parts of one by elements. Outside a loop, an access by
    /// elements is far more often one of a local array.
    fn spill_kind(&self, is_in_loop: bool) -> Option<(&'static str, u32)> {
        let by_elements = |prefix: &str| {
            let width = self.mnemonic.strip_prefix(prefix)?.strip_suffix(".v")?;
            (is_in_loop && matches!(width, "e8" | "e16" | "e32" | "e64" | "m")).then_some(1)
        };
        let registers = |prefix| self.whole_registers(prefix).map(|(count, _)| count).or(by_elements(prefix));
        registers("vl").map(|count| ("reload", count)).or(registers("vs").map(|count| ("spill", count)))
    }
}

pub fn analyze(text: &str) -> Result<Vec<Report>, String> {
    let mut text = objdump::plain(text);
    if !objdump::is_disassembly(&text) {
        text = reading::without_block_comments(&text).into();
    }
    Ok(reading::read(&text)?.iter().map(report).collect())
}

fn report(function: &Function) -> Report {
    let (code, flow) = (&function.code, Flow::of(function));
    let (stack, live) = (
        flow.propagate(STACK_POINTER, |at, before| code[at].stack_pointers(before), |a, b| a | b),
        live_registers(function, &flow),
    );
    // The smallest loop around each instruction.
    let mut home: Vec<Option<usize>> = vec![None; code.len()];
    for (index, found) in flow.loops.iter().enumerate() {
        for &at in &found.members {
            home[at] = home[at]
                .filter(|&other| flow.loops[other].members.len() < found.members.len())
                .or(Some(index));
        }
    }
    // A pointer that steps through the stack is streaming a buffer.
    let mut streams = vec![false; code.len()];
    for (index, found) in flow.loops.iter().enumerate() {
        if found.members.iter().any(|&at| home[at] == Some(index) && code[at].spill_kind(true).is_some()) {
            let body: Vec<_> = found.members.iter().map(|&at| &code[at]).collect();
            for (&at, moves) in found.members.iter().zip(strides::moving(&body)) {
                streams[at] |= moves && home[at] == Some(index);
            }
        }
    }
    let looped: Vec<usize> = (0..code.len()).filter(|&at| home[at].is_some()).collect();
    let next_of = |places: &[usize], at| places.get(places.partition_point(|&place| place < at)).copied();
    let access = |(at, instruction): (usize, &Instruction)| {
        let (kind, registers) = instruction.spill_kind(home[at].is_some()).filter(|_| {
            !streams[at]
                && instruction
                    .operands
                    .get(1)
                    .and_then(|address| register(address))
                    .is_some_and(|base| stack[at] >> base & 1 == 1)
        })?;
        let place = match (home[at].map(|index| flow.loops[index].innermost), next_of(&flow.unresolved, at)) {
            (Some(true), _) => Location::Inner,
            // A hidden loop that holds a known one is not innermost.
            (_, Some(branch)) if next_of(&looped, at).is_none_or(|known| known > branch) => Location::Unknown,
            (Some(false), _) => Location::OuterLoop,
            (None, _) => Location::Outside,
        };
        Some(Access {
            line: instruction.line,
            kind,
            registers,
            place,
            text: format!("{} {}", instruction.mnemonic, instruction.operands.join(", ")),
            at,
        })
    };
    let accesses: Vec<Access> = code.iter().enumerate().filter_map(access).collect();
    let loops = flow.loops.iter().enumerate().map(|(index, found)| {
        let (first, last) = (found.members[0], found.members[found.members.len() - 1]);
        let within = &accesses[accesses.partition_point(|access| access.at < first)
            ..accesses.partition_point(|access| access.at <= last)];
        Loop {
            first_line: code[first].line,
            last_line: code[last].line,
            innermost: found.innermost,
            masked: found.members.iter().any(|&at| code[at].is_masked()),
            peak_live_registers: found.members.iter().map(|&at| live[at]).max().unwrap_or(0),
            own: Counts::of(within.iter().filter(|access| home[access.at] == Some(index))),
        }
    });
    let is_inner = |access: &&Access| matches!(access.place, Location::Inner | Location::Unknown);
    let undecoded_lines: Vec<usize> = code
        .iter()
        .filter(|instruction| instruction.is_undecoded())
        .map(|instruction| instruction.line)
        .collect();
    Report {
        name: function.name.to_owned(),
        line: function.line,
        inner: Counts::of(accesses.iter().filter(is_inner)),
        outside: Counts::of(accesses.iter().filter(|access| !is_inner(access))),
        loops_known: flow.unresolved.is_empty()
            && undecoded_lines.is_empty()
            && (!function.is_excerpt || accesses.iter().any(|access| is_inner(&access))),
        excerpt: function.is_excerpt,
        unresolved_lines: flow.unresolved.iter().map(|&at| code[at].line).collect(),
        undecoded_lines,
        loops: loops.collect(),
        has_vectors: code.iter().any(|instruction| instruction.mnemonic.starts_with('v')),
        accesses,
    }
}

pub fn text(reports: &[Report]) -> String {
    let (shown, scalar): (Vec<_>, Vec<_>) =
        reports.iter().partition(|report| report.has_vectors || !report.loops_known);
    let mut text = String::new();
    for report in shown {
        let verdict = match report.loops_known {
            false => format!("loops unknown; {} seen", Counts::of(report.accesses.iter())),
            true if report.accesses.is_empty() => "clean".to_owned(),
            true => format!("{} in innermost loops; {} outside them", report.inner, report.outside),
        };
        _ = writeln!(text, "{}: {verdict}", report.name.replace(char::is_control, "?"));
        for found in &report.loops {
            let kind = format!(
                "{}{} loop",
                if found.masked { "masked " } else { "" },
                if found.innermost { "innermost" } else { "outer" }
            );
            let traffic = if found.own.any() { format!("{}, ", found.own) } else { String::new() };
            _ = writeln!(
                text,
                "  {kind}, lines {}-{}: {traffic}peak of {} live",
                found.first_line,
                found.last_line,
                count(found.peak_live_registers as usize, "vector register")
            );
        }
        for access in &report.accesses {
            let place = ["in an innermost loop", "in an outer loop", "outside loops", "perhaps in a loop"]
                [access.place as usize];
            _ = writeln!(
                text,
                "  line {}: {:6} {}, {place}",
                access.line,
                access.kind,
                access.text.replace(char::is_control, "?")
            );
        }
        let inner = || report.loops.iter().filter(|found| found.innermost);
        if inner().any(|found| found.masked && found.own.any()) {
            let others =
                inner().any(|found| !found.masked) && inner().all(|found| found.masked || !found.own.any());
            _ = writeln!(
                text,
                "  the spilling loop is masked, which costs v0's whole group{}",
                if others { "; the unmasked one does not spill, so only ragged shapes pay" } else { "" }
            );
        }
        if report.excerpt {
            text += "  this has no heading, so earlier code may have set pointers or opened loops: pass the whole function\n";
        }
        let advice = [
            (
                &report.unresolved_lines,
                "a branch shows no target",
                "link the code, compile it with -mno-relax, or pass the compiler's assembly (-S)",
            ),
            (
                &report.undecoded_lines,
                "an instruction was not decoded or understood",
                "assemble a source first, or disassemble with a newer `llvm-objdump -d --mattr=+v`",
            ),
        ];
        for (lines, what, remedy) in advice.into_iter().filter(|entry| !entry.0.is_empty()) {
            _ = writeln!(
                text,
                "  {what} (line {}), so loops may be hidden: {remedy}",
                list(lines, "and").replace('`', "")
            );
        }
    }
    if scalar.is_empty() {
        text
    } else {
        text + &format!("{} with no vector code\n", count(scalar.len(), "function"))
    }
}
