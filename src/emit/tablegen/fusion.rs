//! Writes a CPU's fusions as features of its processors.

use super::operands::Layout;
use super::text::{joined, line, quoted};
use super::{Export, predicates};
use crate::id::{IdVec, OrderedMap};
use crate::model::{CpuId, Fused, Fusion, SchedClassId};

/// Instructions of one side that LLVM can test alike.
#[derive(PartialEq, Eq, Hash)]
struct Alike {
    test: Option<String>,
    /// Each operand's index, and whether it is a result.
    tied: Vec<(usize, bool)>,
}

/// The features that the CPU's processors need for its fusions. Those that the target lacks are added to `text`.
pub fn features(
    export: &mut Export,
    cpu: CpuId,
    layouts: &IdVec<SchedClassId, Layout>,
    text: &mut String,
) -> Vec<Feature> {
    let model = export.input.model;
    let is_standalone = export.options.standalone;
    let mut features = Vec::new();
    for fusion in &model.cpus[cpu].machine.fusions {
        match fusion.feature.filter(|_| !is_standalone) {
            Some(feature) => features.push(Feature { name: model.text(feature).to_owned(), is_new: false }),
            None if is_standalone || model.target_settings().is_on(None, "FusionRecords") => {
                features.extend(
                    records(export, fusion, layouts, text)
                        .into_iter()
                        .map(|name| Feature { name, is_new: true }),
                );
            }
            None => {
                let cause = "this target keeps its fused pairs in C++";
                export.approximate(
                    fusion.span,
                    cause,
                    "no fusion; name the feature that has this pair with `as`",
                );
            }
        }
    }
    features
}

pub struct Feature {
    pub name: String,
    /// The output defines it.
    pub is_new: bool,
}

fn records(
    export: &mut Export,
    fusion: &Fusion,
    layouts: &IdVec<SchedClassId, Layout>,
    text: &mut String,
) -> Vec<String> {
    let model = export.input.model;
    let [firsts, seconds] = fusion.sides.each_ref().map(|side| sorted(export, side, layouts));
    let mut names = Vec::new();
    for (first, first_members) in &firsts {
        for (second, second_members) in &seconds {
            let [one, other] =
                [first_members[0], second_members[0]].map(|it| model.instruction_name(it.instruction));
            let name = export.names.fresh(&format!("{}_Fuse_{one}_{other}", export.cpu_stem));
            let mut steps = vec![
                format!("SecondFusionPredicateWithMCInstPredicate<{}>", test(export, second, second_members)),
                "WildcardTrue".to_owned(),
                format!("FirstFusionPredicateWithMCInstPredicate<{}>", test(export, first, first_members)),
            ];
            steps.extend(ties(first, second));
            let attribute = quoted(&name.to_lowercase().replace('_', "-"));
            line(
                text,
                0,
                &format!("def {name} : Fusion<{attribute}, \"Has{name}\", \"Fuse {one} and {other}\", ["),
            );
            line(text, 2, &format!("{}]>;", joined(steps)));
            names.push(name);
        }
    }
    names
}

fn sorted<'a>(
    export: &mut Export,
    side: &'a [Fused],
    layouts: &IdVec<SchedClassId, Layout>,
) -> OrderedMap<Alike, Vec<&'a Fused>> {
    let mut all: OrderedMap<Alike, Vec<&Fused>> = OrderedMap::default();
    for fused in side {
        let layout = &layouts[export.input.model.class_of(fused.instruction)];
        let test =
            fused.condition.as_ref().map(|condition| predicates::formula(export, layout, &condition.test));
        let tied = fused.tied.iter().map(|leaf| (layout.index(*leaf), layout.outs.contains(leaf))).collect();
        all.entry(Alike { test, tied }).or_default().push(fused);
    }
    all
}

fn test(export: &Export, alike: &Alike, members: &[&Fused]) -> String {
    let opcodes = format!(
        "CheckOpcode<[{}]>",
        joined(members.iter().map(|it| export.records.instruction(it.instruction)))
    );
    alike.test.as_ref().map_or(opcodes.clone(), |test| format!("CheckAll<[{opcodes}, {test}]>"))
}

/// Before allocation two results are never one register. They can become one if the second instruction is the only
/// reader of the first's.
fn ties(first: &Alike, second: &Alike) -> Vec<String> {
    let pairs = || first.tied.iter().zip(&second.tied);
    let mut steps = Vec::new();
    for (&(own, _), &(other, is_result)) in pairs() {
        let source = pairs().find(|(one, two)| one.0 == own && !two.1).filter(|_| is_result);
        match source {
            Some((_, (source, _))) => {
                let test = format!(
                    "CheckAny<[CheckIsVRegOperand<{other}>, CheckSameRegOperand<{other}, {source}>]>"
                );
                steps.extend([
                    format!("SecondFusionPredicateWithMCInstPredicate<{test}>"),
                    "OneUse".to_owned(),
                ]);
            }
            None => steps.push(format!("TieReg<{own}, {other}>")),
        }
    }
    steps
}
