//! What `vtype` decides of a RISC-V vector instruction: its pseudo, and the sizes of its register groups.
//! The rules are those of the V extension's chapters on operands, loads and stores.

use super::{Seen, TimedAs};
use crate::id::OrderedMap;
use crate::import::records::{Record, Records};

/// `vtype` holds LMUL's logarithm, signed, in its low three bits, and that of SEW's bytes in the next two.
const LMULS: usize = 8;
const MODES: i64 = 32;
const RESERVED_LMUL: i64 = 4;
pub const LMUL_NAMES: [&str; LMULS] = ["M1", "M2", "M4", "M8", "__", "MF8", "MF4", "MF2"];

#[derive(Clone, Copy)]
struct VectorType {
    /// As it is encoded.
    lmul: i64,
    sew: i64,
}

impl VectorType {
    fn all() -> impl Iterator<Item = Self> {
        (0..MODES).map(|mode| VectorType { lmul: mode & 7, sew: 8 << (mode >> 3) })
    }

    /// The logarithm of the group that holds as many elements of this width.
    fn emul(self, width: i64) -> i64 {
        let logarithm = if self.lmul >= RESERVED_LMUL { self.lmul - 8 } else { self.lmul };
        logarithm + i64::from(width.ilog2()) - i64::from(self.sew.ilog2())
    }

    fn encoded_emul(self, width: i64) -> Option<i64> {
        Some(self.emul(width)).filter(|emul| (-3..=3).contains(emul)).map(|emul| emul & 7)
    }
}

/// A load or a store of elements.
#[derive(Clone, Copy)]
struct Access {
    /// Of the data, or if it is indexed, of the indices.
    width: i64,
    fields: i64,
    is_indexed: bool,
}

impl Access {
    fn of(name: &str) -> Option<Self> {
        let stem = name.strip_suffix("_V").filter(|it| it.starts_with("VL") || it.starts_with("VS"))?;
        let (kind, width) = stem.trim_end_matches("FF").rsplit_once('E')?;
        let fields = kind.split_once("SEG").map_or(Some(1), |it| it.1.parse().ok())?;
        let is_indexed = width.starts_with('I');
        let width = width.trim_start_matches('I').parse().ok().filter(|&width| width >= 8)?;
        // `VL2RE32_V` names whole registers.
        (!kind.ends_with('R')).then_some(Access { width, fields, is_indexed })
    }
}

/// The list for each mode, or for each LMUL if SEW plays no part.
fn shortened<T: PartialEq>(mut by_mode: Vec<T>) -> Vec<T> {
    if by_mode.chunks(LMULS).all(|row| row == &by_mode[..LMULS]) {
        by_mode.truncate(LMULS);
    }
    by_mode
}

pub fn pseudos(records: &Records, version: Option<u32>) -> Vec<TimedAs<'_>> {
    let mut by_opcode: OrderedMap<&str, Vec<Record>> = OrderedMap::default();
    for pseudo in records.of_class("RISCVVPseudo") {
        if let Some(base) = pseudo.record("BaseInstr") {
            by_opcode.entry(base.name()).or_default().push(pseudo);
        }
    }
    by_opcode.sort_keys();
    let mut all = Vec::new();
    for (instruction, mut candidates) in by_opcode {
        candidates.sort_by_key(|pseudo| pseudo.name());
        let pseudos = Pseudos { instruction, candidates, access: Access::of(instruction), version };
        let valid = |vtype: VectorType| Some(vtype).filter(|it| it.lmul != RESERVED_LMUL);
        let own = shortened(VectorType::all().map(|vtype| pseudos.true_one(valid(vtype)?)).collect());
        let of_llvm_mca =
            shortened(VectorType::all().map(|vtype| pseudos.of_llvm_mca(valid(vtype)?)).collect());
        if own.iter().chain(&of_llvm_mca).any(Option::is_some) {
            all.push(TimedAs {
                instruction,
                of_llvm_mca: (of_llvm_mca != own).then_some(of_llvm_mca),
                pseudos: own,
            });
        }
    }
    all
}

/// Those of one instruction.
struct Pseudos<'a> {
    instruction: &'a str,
    candidates: Vec<Record<'a>>,
    access: Option<Access>,
    version: Option<u32>,
}

impl<'a> Pseudos<'a> {
    /// One that is for this element width, or for all.
    fn find(&self, lmul: i64, width: i64) -> Option<&'a str> {
        let fits =
            |pseudo: &Record, sew| pseudo.bits("VLMul") == Some(lmul) && pseudo.bits("SEW") == Some(sew);
        let found = [width, 0].into_iter().find_map(|sew| self.candidates.iter().find(|it| fits(it, sew)));
        found.map(|pseudo| pseudo.name())
    }

    fn indexed(&self, index_lmul: i64, lmul: i64) -> Option<&'a str> {
        let [index, data] = [index_lmul, lmul].map(|it| LMUL_NAMES.get(it as usize));
        let wanted = format!("Pseudo{}_{}_{}", self.instruction, index?, data?);
        self.candidates.iter().map(|pseudo| pseudo.name()).find(|&name| name == wanted)
    }

    fn true_one(&self, vtype: VectorType) -> Option<&'a str> {
        match self.access {
            Some(access) if access.is_indexed => self.indexed(vtype.encoded_emul(access.width)?, vtype.lmul),
            Some(access) => self.find(vtype.encoded_emul(access.width)?, access.width),
            None if ["VLM_V", "VSM_V"].contains(&self.instruction) => self.find(vtype.encoded_emul(8)?, 8),
            None => self.find(vtype.lmul, vtype.sew),
        }
    }

    /// It scales only the plainest accesses. From LLVM 22 on it scales an index too, but by LMUL's encoding.
    fn of_llvm_mca(&self, vtype: VectorType) -> Option<&'a str> {
        match self.access {
            Some(access) if access.is_indexed && self.version >= Some(22) => {
                self.indexed(access.width * vtype.lmul / vtype.sew, vtype.lmul)
            }
            Some(access) if access.is_indexed || access.fields > 1 || self.instruction.ends_with("FF_V") => {
                self.find(vtype.lmul, vtype.sew)
            }
            // It wants the pseudo of a mask's access to name its width.
            None if ["VLM_V", "VSM_V"].contains(&self.instruction) => {
                self.true_one(vtype).filter(|_| self.candidates.iter().any(|it| it.bits("SEW") == Some(8)))
            }
            _ => self.true_one(vtype),
        }
    }
}

/// The elements of an operand.
#[derive(Clone, Copy)]
enum Elements {
    /// A mask or a scalar, which takes one register.
    Single,
    /// SEW times a power of two.
    Scaled(i64),
    Bits(i64),
}

fn elements(name: &str, operand: &str) -> Elements {
    let (stem, form) = name.rsplit_once('_').unwrap_or((name, ""));
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| stem.starts_with(prefix));
    let is_result = operand.starts_with("vd") || operand == "vs3";
    match Access::of(name) {
        Some(access) if access.is_indexed == is_result => return Elements::Scaled(0),
        Some(access) => return Elements::Bits(access.width),
        None => {}
    }
    let moves_scalar = starts("VMV_ VFMV_") && (form == "S" || stem.ends_with("_S"));
    let is_mask_result = starts("VMSEQ VMSNE VMSL VMSG VMF VMADC VMSBC");
    match operand {
        _ if moves_scalar || form == "MM" || ["VLM", "VSM"].contains(&stem) => Elements::Single,
        _ if form == "M" && !(stem == "VIOTA" && is_result) => Elements::Single,
        _ if stem.contains("RED") && operand != "vs2" || is_mask_result && is_result => Elements::Single,
        "vs1" if stem == "VCOMPRESS" => Elements::Single,
        "vs1" if stem == "VRGATHEREI16" => Elements::Bits(16),
        "vs2" if form.starts_with('W') => Elements::Scaled(1),
        "vs2" if stem.ends_with("EXT") => Elements::Scaled(
            -form.trim_start_matches("VF").parse::<i64>().map_or(0, |it| it.max(1).ilog2().into()),
        ),
        _ if is_result && starts("VW VFW") => Elements::Scaled(1),
        _ => Elements::Scaled(0),
    }
}

pub fn describe(it: &mut Seen) {
    let operands: Vec<&str> =
        it.leaves.iter().filter(|leaf| leaf.ty == "VR").map(|leaf| &*leaf.path).collect();
    let names_whole_registers = it.starts_with("VMV1R VL1R VS1R");
    if operands.is_empty() || names_whole_registers {
        return;
    }
    // Vendors' instructions have group sizes of their own.
    if !it.starts_with("V") || it.starts_with("VC_ VQMACC VQDOT VFWMACC_4 VFNRCLIP") {
        it.number("Pins", 0);
    }
    hidden_operands(it);
    let access = Access::of(it.name);
    let mut groups = Vec::new();
    for operand in operands {
        let fields = access.filter(|_| operand != "vs2").map_or(1, |access| access.fields);
        let size = |vtype: VectorType| {
            let logarithm = match elements(it.name, operand) {
                Elements::Single => 0,
                Elements::Scaled(scale) => vtype.emul(vtype.sew) + scale,
                Elements::Bits(width) => vtype.emul(width),
            };
            (fields << logarithm.clamp(0, 3)).min(8).to_string()
        };
        let sizes = shortened(VectorType::all().map(size).collect());
        if sizes.iter().any(|size| size != "1") {
            groups.push(format!("{operand}: {}", sizes.join(" ")));
        }
    }
    if !groups.is_empty() {
        it.list("Groups", groups);
    }
}

/// Bits 6 and 7 of `vtype` are clear if the tail and the masked elements keep their old values.
fn hidden_operands(it: &mut Seen) {
    let ignores_length = it.starts_with("VL2R VL4R VL8R VS2R VS4R VS8R VMV2R VMV4R VMV8R VMV_X_S VFMV_F_S");
    let mut reads = Vec::from_iter((it.leaf("VL").is_none() && !ignores_length).then_some("VL"));
    if it.leaf("vd").is_some_and(|leaf| leaf.is_result && leaf.ty == "VR") && !ignores_length {
        let is_reduction = it.name.contains("RED");
        let gives_mask = matches!(elements(it.name, "vd"), Elements::Single) && !is_reduction;
        if it.starts_with("VSLIDEUP") {
            reads.push("$vd");
        } else {
            reads.extend((!gives_mask).then_some("$vd if MODE[6] == 0"));
            let is_masked = it.leaf("vm").is_some() && !is_reduction;
            reads.extend(is_masked.then_some("$vd if MODE[7] == 0 and $vm >= 1"));
        }
    }
    if !reads.is_empty() {
        it.list("AlsoReads", reads);
    }
    if it.name.ends_with("FF_V") {
        it.list("AlsoWrites", ["VL"]);
    }
}
