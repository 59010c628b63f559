//! The TableGen classes that let a write take one line. An output defines those that it uses.

/// Each is guarded, since a target can include several outputs.
const HELPERS: [(&str, &str); 4] = [
    (
        "MDL_Write",
        "class MDL_Write<list<ProcResourceKind> units, int latency, list<int> cycles = [], int uops = 1>
    : SchedWriteRes<units> {
  let Latency = latency;
  let ReleaseAtCycles = cycles;
  let NumMicroOps = uops;
}",
    ),
    (
        "MDL_WriteRes",
        "multiclass MDL_WriteRes<list<SchedWrite> writes, list<ProcResourceKind> units, int latency = 1,
    list<int> cycles = [], int uops = 1, list<int> starts = []> {
  let Latency = latency, ReleaseAtCycles = cycles, NumMicroOps = uops, AcquireAtCycles = starts in
    foreach write = writes in def : WriteRes<write, units>;
}",
    ),
    (
        "MDL_Writes",
        "class MDL_Writes<string start, list<string> middles, list<string> ends> {
  list<SchedWrite> All = !foldl([]<SchedWrite>, middles, found, middle,
      found # !foreach(end, ends, !cast<SchedWrite>(start # middle # end)));
}",
    ),
    (
        "MDL_Reads",
        "class MDL_Reads<string start, list<string> middles, list<string> ends> {
  list<SchedRead> All = !foldl([]<SchedRead>, middles, found, middle,
      found # !foreach(end, ends, !cast<SchedRead>(start # middle # end)));
}",
    ),
];

pub fn used_in(text: &str) -> String {
    let mut definitions = String::new();
    for (name, definition) in HELPERS {
        if text.contains(&format!("{name}<")) {
            let guard = name.to_uppercase();
            definitions += &format!("\n#ifndef {guard}\n#define {guard}\n{definition}\n#endif\n");
        }
    }
    definitions
}
