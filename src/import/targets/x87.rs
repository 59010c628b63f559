//! What x87's instructions do to their stack of registers. LLVM's records have at most the one that is spelled out.

use super::Seen;

/// `$` stands for the register that the instruction names.
#[derive(Default)]
struct Use {
    reads: &'static [&'static str],
    writes: &'static [&'static str],
    pushes: u32,
    pops: u32,
}

const TOP: &[&str] = &["ST0"];
const TOP_TWO: &[&str] = &["ST0", "ST1"];
const NAMED: &[&str] = &["$"];
const TOP_AND_NAMED: &[&str] = &["ST0", "$"];

fn use_of(it: &Seen) -> Option<Use> {
    let plain = |reads, writes| Use { reads, writes, ..Use::default() };
    let popping = |reads, writes| Use { pops: 1, ..plain(reads, writes) };
    let pushing = |reads, writes| Use { pushes: 1, ..plain(reads, writes) };
    Some(match it.name.split_once('_').unwrap_or((it.name, "")) {
        ("ADD" | "SUB" | "SUBR" | "MUL" | "DIV" | "DIVR", form) => match form {
            "FrST0" => plain(TOP_AND_NAMED, NAMED),
            "FPrST0" => popping(TOP_AND_NAMED, NAMED),
            _ => plain(TOP, TOP),
        },
        ("LD" | "ILD", _) => pushing(&[], TOP),
        ("ST", "Frr") => plain(TOP, NAMED),
        ("ST", "FPrr") => popping(TOP, NAMED),
        ("ST" | "IST" | "ISTT", form) if form.starts_with("FP") => popping(TOP, &[]),
        ("XCH", _) => plain(TOP_AND_NAMED, TOP_AND_NAMED),
        _ if it.is("FCOMPP UCOM_FPPr") => Use { pops: 2, ..plain(TOP_TWO, &[]) },
        _ if it.starts_with("COMP_ COM_FIP UCOM_FIP UCOM_FP FCOMP FICOMP FBSTP") => popping(TOP, &[]),
        _ if it.starts_with("ST_ IST_ COM_ UCOM_ FCOM FICOM TST_ XAM_") => plain(TOP, &[]),
        _ if it.starts_with("ABS_ CHS_ SQRT_ CMOV") || it.is("F2XM1 FCOS FSIN FRNDINT") => plain(TOP, TOP),
        _ if it.is("FPREM FPREM1 FSCALE") => plain(TOP_TWO, TOP),
        _ if it.is("FPATAN FYL2X FYL2XP1") => popping(TOP_TWO, &["ST1"]),
        _ if it.is("FPTAN FSINCOS FXTRACT") => pushing(TOP, TOP_TWO),
        _ if it.starts_with("FLDL FLDPI FBLD") => pushing(&[], TOP),
        _ if it.is("FDECSTP") => pushing(&[], &[]),
        _ if it.is("FINCSTP FFREEP") => popping(&[], &[]),
        _ => return None,
    })
}

pub fn describe(it: &mut Seen) {
    // Before registers are allocated, LLVM has forms whose operands say it all.
    let is_x87 = it.leaf("FPSW").is_some() && !it.name.contains("_Fp");
    let Some(Use { reads, writes, pushes, pops }) = use_of(it).filter(|_| is_x87) else { return };
    let named = it.leaves.iter().find(|leaf| leaf.ty == "RST").map_or("", |leaf| &leaf.path);
    for (key, registers) in [("AlsoReads", reads), ("AlsoWrites", writes)] {
        if !registers.is_empty() {
            it.list(key, registers.iter().map(|it| it.replace('$', &format!("${named}"))));
        }
    }
    for (key, count) in [("Pushes", pushes), ("Pops", pops), ("Exchanges", it.is("XCH_F").into())] {
        if count > 0 {
            it.number(key, count);
        }
    }
}
