use super::{Seen, Target, UNKNOWN};

pub const TARGET: Target =
    Target { family: "AMDGPU", triple: Some("amdgcn"), has_unstated_hazards: true, describe, ..UNKNOWN };

/// Memory instructions finish in their own time, and raise a counter until they have.
fn describe(it: &mut Seen) {
    let generation = match it.name.rsplit_once("_gfx") {
        Some((_, number)) if number.starts_with('1') => {
            number.get(..2).and_then(|it| it.parse().ok()).unwrap_or(0)
        }
        _ => 9,
    };
    let is_vector = it.starts_with("GLOBAL_ SCRATCH_ BUFFER_ TBUFFER_ IMAGE_ FLAT_") && it.accesses_memory();
    let has_result = it.leaves.iter().any(|leaf| leaf.is_result);
    let mut counters = Vec::new();
    if is_vector {
        counters.push(if has_result || generation < 10 { "vm" } else { "vs" });
    }
    if it.starts_with("DS_ FLAT_") {
        counters.push("lgkm");
    }
    if it.starts_with("S_LOAD_ S_BUFFER_LOAD_ S_SCRATCH_LOAD_ S_SENDMSG S_MEMTIME S_MEMREALTIME") {
        counters.push(if generation < 12 { "lgkm" } else { "km" });
    }
    if it.starts_with("EXP_") {
        counters.push("exp");
    }
    if !counters.is_empty() {
        it.list("Counts", counters);
    }
    let stem = it.name.split("_gfx").next().unwrap_or_default().trim_end_matches("_vi");
    let waits: &[&str] = match stem {
        "S_WAITCNT" if generation >= 11 => &["vm: 10-15", "exp: 0-2", "lgkm: 4-9"],
        "S_WAITCNT" if generation == 10 => &["vm: 0-3 14-15", "exp: 4-6", "lgkm: 8-13"],
        "S_WAITCNT" => &["vm: 0-3 14-15", "exp: 4-6", "lgkm: 8-11"],
        "S_WAITCNT_VMCNT" | "S_WAIT_LOADCNT" | "S_WAIT_SAMPLECNT" => &["vm: 0-5"],
        "S_WAITCNT_VSCNT" | "S_WAIT_STORECNT" => &["vs: 0-5"],
        "S_WAITCNT_LGKMCNT" | "S_WAIT_DSCNT" => &["lgkm: 0-5"],
        "S_WAITCNT_EXPCNT" | "S_WAIT_EXPCNT" => &["exp: 0-2"],
        "S_WAIT_KMCNT" => &["km: 0-4"],
        "S_WAIT_LOADCNT_DSCNT" => &["vm: 8-13", "lgkm: 0-5"],
        "S_WAIT_STORECNT_DSCNT" => &["vs: 8-13", "lgkm: 0-5"],
        _ => return,
    };
    it.list("Waits", waits.iter().copied());
}
