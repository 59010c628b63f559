//! The targets with timing of which little is needed.

use super::{OtherTriple, Seen, Target, UNKNOWN};

pub const TARGETS: &[Target] = &[
    Target { family: "Hexagon", triple: Some("hexagon"), has_unstated_hazards: true, ..UNKNOWN },
    Target { family: "Lanai", triple: Some("lanai"), has_unstated_hazards: true, ..UNKNOWN },
    Target {
        family: "Mips",
        triple: Some("mips"),
        other_triples: &[OtherTriple { feature: "FeatureGP64Bit", has: true, triple: "mips64" }],
        has_unstated_hazards: true,
        address,
        describe,
        ..UNKNOWN
    },
    Target {
        family: "PPC",
        triple: Some("powerpc64"),
        other_triples: &[OtherTriple { feature: "Feature64Bit", has: false, triple: "powerpc" }],
        has_unstated_hazards: true,
        address,
        describe,
        ..UNKNOWN
    },
    Target {
        family: "Sparc",
        triple: Some("sparc"),
        other_triples: &[OtherTriple { feature: "FeatureV9", has: true, triple: "sparcv9" }],
        has_unstated_hazards: true,
        address,
        describe,
        ..UNKNOWN
    },
    Target {
        family: "SystemZ",
        triple: Some("s390x"),
        has_unstated_hazards: true,
        address,
        describe,
        ..UNKNOWN
    },
];

/// Their addresses are a base, an offset and perhaps an index, in some order.
fn address(operand_type: &str, parts: usize) -> Option<String> {
    let is_address =
        ["mem", "MEM", "bdaddr", "bdxaddr", "laaddr"].iter().any(|it| operand_type.starts_with(it));
    is_address.then(|| (0..parts).map(|part| format!("${part}")).collect::<Vec<_>>().join(" + "))
}

fn describe(it: &mut Seen) {
    it.updates_base("ea_res ea_result", "addr dst");
    match it.name {
        "ADDiu" | "DADDiu" | "ADDri" | "ADDI" | "ADDI8" | "AGHI" | "AGHIK" | "AGFI" => it.gives("$0 + $1"),
        "LA" | "LAY" => it.gives("$0 + $1 + $2"),
        "LGR" => it.gives("$0"),
        // These depend on where they stand, or load with acquire.
        _ if it.starts_with("LARL LGRL LRL ADDPCIS LWARX LDARX") || it.name.ends_with("pc") => {
            it.number("Pins", 0)
        }
        _ => {}
    }
}
