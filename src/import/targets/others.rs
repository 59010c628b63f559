//! The targets with timing of which only the triple is needed.

use super::{OtherTriple, Target, UNKNOWN};

pub const TARGETS: &[Target] = &[
    Target { family: "AMDGPU", triple: Some("amdgcn"), ..UNKNOWN },
    Target { family: "Hexagon", triple: Some("hexagon"), ..UNKNOWN },
    Target { family: "Lanai", triple: Some("lanai"), ..UNKNOWN },
    Target {
        family: "Mips",
        triple: Some("mips"),
        other_triples: &[OtherTriple { feature: "FeatureGP64Bit", has: true, triple: "mips64" }],
        ..UNKNOWN
    },
    Target {
        family: "PPC",
        triple: Some("powerpc64"),
        other_triples: &[OtherTriple { feature: "Feature64Bit", has: false, triple: "powerpc" }],
        ..UNKNOWN
    },
    Target {
        family: "Sparc",
        triple: Some("sparc"),
        other_triples: &[OtherTriple { feature: "FeatureV9", has: true, triple: "sparcv9" }],
        ..UNKNOWN
    },
    Target { family: "SystemZ", triple: Some("s390x"), ..UNKNOWN },
];
