//! Which processors came before which. LLVM's records do not say.

/// Each oldest first. A name's predecessors are taken from the first line that has it.
#[rustfmt::skip]
const LINES: &[&[&str]] = &[
    &["core2", "penryn", "nehalem", "westmere", "sandybridge", "ivybridge", "haswell", "broadwell", "skylake",
      "cannonlake", "icelake-client", "tigerlake", "rocketlake", "alderlake", "raptorlake", "meteorlake",
      "arrowlake", "arrowlake-s", "lunarlake", "pantherlake", "wildcatlake", "novalake"],
    &["skylake", "skylake-avx512", "cascadelake", "cooperlake", "icelake-server", "sapphirerapids",
      "emeraldrapids", "graniterapids", "graniterapids-d", "diamondrapids"],
    &["bonnell", "silvermont", "goldmont", "goldmont-plus", "tremont", "gracemont", "sierraforest", "grandridge",
      "clearwaterforest"],
    &["knl", "knm"],
    &["cortex-a53", "cortex-a55", "cortex-a510", "cortex-a520", "c1-nano"],
    &["cortex-a57", "cortex-a72", "cortex-a73", "cortex-a75", "cortex-a76", "cortex-a77", "cortex-a78",
      "cortex-a710", "cortex-a715", "cortex-a720", "cortex-a725", "c1-pro"],
    &["cortex-x1", "cortex-x2", "cortex-x3", "cortex-x4", "cortex-x925", "c1-ultra"],
    &["neoverse-v2", "grace"],
    &["ampere1", "ampere1a", "ampere1b", "ampere1c"],
    &["z10", "z196", "zEC12", "z13"],
    &["sifive-p450", "sifive-p470"],
];

/// The lines whose names are a stem and a generation, so that they need no entry for a processor yet to come.
const NUMBERED: [&str; 11] = [
    "znver",
    "bdver",
    "btver",
    "apple-m",
    "apple-a",
    "neoverse-n",
    "neoverse-v",
    "exynos-m",
    "oryon-",
    "pwr",
    "z",
];

/// The earlier processors of its line, nearest first.
pub fn before(processor: &str) -> Vec<String> {
    let mut all = Vec::new();
    let mut current = processor.to_owned();
    while let Some(earlier) = previous(&current) {
        all.push(earlier.clone());
        current = earlier;
    }
    all
}

fn previous(processor: &str) -> Option<String> {
    for line in LINES {
        if let Some(at) = line.iter().position(|&name| name == processor) {
            if at > 0 {
                return Some(line[at - 1].to_owned());
            }
            // It starts this line, but may go on from a numbered one.
            break;
        }
    }
    let stem = processor.trim_end_matches(|c: char| c.is_ascii_digit());
    let generation: u8 = processor[stem.len()..].parse().ok()?;
    (NUMBERED.contains(&stem) && generation > 1).then(|| format!("{stem}{}", generation - 1))
}

#[cfg(test)]
mod tests {
    use super::{LINES, before};

    #[test]
    fn lines_run_backwards_and_end() {
        assert_eq!(before("znver4"), ["znver3", "znver2", "znver1"]);
        assert_eq!(before("cascadelake")[..3], ["skylake-avx512", "skylake", "broadwell"]);
        assert_eq!(before("grace"), ["neoverse-v2", "neoverse-v1"]);
        assert_eq!(before("z14")[..3], ["z13", "zEC12", "z196"]);
        assert!(!before("cortex-a510").contains(&"cortex-a78".to_owned()));
        assert!(before("sifive-u74").is_empty() && before("").is_empty());
        for name in LINES.iter().copied().flatten() {
            assert!(!before(name).contains(&name.to_string()));
        }
    }
}
