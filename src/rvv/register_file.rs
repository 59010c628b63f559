//! A vector register file, read from the register classes of a description.

use crate::model::Model;
use std::ops::Range;

pub const DEFAULT_DESCRIPTION: &str = include_str!("../../targets/rvv.mdl");

const GROUP_CLASSES: [&str; 4] = ["VR", "VRM2", "VRM4", "VRM8"];
const MASK_CLASS: &str = "VMask";

pub struct RegisterFile {
    pub names: Vec<String>,
    /// The groups of 1, 2, 4 and 8 registers, as positions in `names`.
    groups: [Vec<Range<usize>>; 4],
    pub mask: Option<usize>,
}

impl RegisterFile {
    pub fn from_classes(model: &Model) -> Result<Self, String> {
        let members = |name| {
            model
                .names
                .find(name)
                .and_then(|name| model.register_classes.get(name))
                .map_or(&[][..], |class| &class.members[..])
        };
        let all = members(GROUP_CLASSES[0]);
        if all.is_empty() {
            return Err("it has no register class `VR` that lists the vector registers".into());
        }
        let groups = std::array::from_fn(|power| {
            let starts =
                members(GROUP_CLASSES[power]).iter().filter_map(|start| all.binary_search(start).ok());
            // A group is lost if any of its registers is left out of `VR`.
            let is_whole = |group: &Range<usize>| {
                all.get(group.end - 1)
                    .is_some_and(|last| (last.0 - all[group.start].0) as usize == group.len() - 1)
            };
            starts.map(|start| start..start + (1 << power)).filter(is_whole).collect()
        });
        let names = all.iter().map(|&register| model.text(model.registers[register]).to_owned()).collect();
        Ok(Self {
            names,
            groups,
            mask: members(MASK_CLASS).iter().find_map(|mask| all.binary_search(mask).ok()),
        })
    }

    pub fn groups(&self, size: u64) -> &[Range<usize>] {
        &self.groups[size.ilog2() as usize]
    }
}
