//! One behavior as JSON. The fields stand in the order of the format.

use super::stream::{Elements, Shown};
use crate::model::{
    self, Access, AttributeValue, Body, ClaimKind, Machine, Model, Phase, Shape, Sharing, Spelling, Take,
};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Behavior<'a> {
    pub model: &'a Model,
    pub machine: &'a Machine,
    pub behavior: &'a model::Behavior,
}

type When<'a> = Option<Shown<Spelling<'a>>>;
type Expression<'a> = Option<Shown<&'a Phase>>;

#[derive(Serialize)]
struct Operand<'a> {
    kind: &'a str,
    operand: String,
    index: Option<u32>,
    phase: Option<i32>,
    when: When<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Expression<'a>,
    #[serde(skip_serializing_if = "is_protected")]
    protection: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bypass: Option<Bypass<'a>>,
}

#[derive(Serialize)]
struct Bypass<'a> {
    cycles: i32,
    from: Vec<&'a str>,
}

#[derive(Serialize)]
struct Busy<'a> {
    unit: Option<&'a str>,
    start: Option<i32>,
    cycles: u32,
    micro_ops: i32,
    when: When<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Expression<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<&'a str>,
}

#[derive(Serialize)]
struct Claim<'a> {
    kind: &'static str,
    resources: Vec<String>,
    take: &'static str,
    phase: Option<i32>,
    cycles: u32,
    index: Option<u32>,
    when: When<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Expression<'a>,
    #[serde(skip_serializing_if = "is_protected")]
    protection: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<String>,
    shared: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    masks: Vec<String>,
}

#[derive(Serialize)]
struct Constraint<'a> {
    class: &'a str,
    index: u32,
    operand: String,
    when: When<'a>,
}

fn is_protected(protection: &&str) -> bool {
    *protection == "protected"
}

fn expression(phase: &Phase) -> Expression<'_> {
    phase.fixed().is_none().then_some(Shown(phase))
}

#[derive(Clone, Copy)]
enum Key {
    Operands,
    Fus,
    Claims,
    Constraints,
}

/// What all the arms of a behavior have under one key.
struct Entries<'a>(Behavior<'a>, Key);

impl Serialize for Behavior<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Behavior { model, machine, behavior } = *self;
        let mut has_claims = false;
        let mut has_constraints = false;
        let mut tests = BTreeMap::new();
        behavior.body.walk(&mut |body| {
            has_claims |= !body.claims.is_empty();
            has_constraints |= !body.constraints.is_empty();
            for condition in body.choices.iter().flatten().filter_map(|arm| arm.condition.as_ref()) {
                tests.insert(condition.spelling(&model.names, true), condition.test.text(model));
            }
        });
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("unit", &behavior.unit.map(|unit| machine.unit_name(&model.names, unit)))?;
        object.serialize_entry("subunit", &behavior.subunit.map(|name| model.text(name)))?;
        object.serialize_entry("operands", &Entries(*self, Key::Operands))?;
        object.serialize_entry("fus", &Entries(*self, Key::Fus))?;
        if has_claims {
            object.serialize_entry("claims", &Entries(*self, Key::Claims))?;
        }
        if has_constraints {
            object.serialize_entry("constraints", &Entries(*self, Key::Constraints))?;
        }
        if !tests.is_empty() {
            object.serialize_entry("tests", &tests)?;
        }
        object.end()
    }
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Entries(own, key) = *self;
        let mut elements = Elements { array: serializer.serialize_seq(None)?, outcome: Ok(()) };
        own.behavior.body.walk_conditions(&mut |body, answers| {
            let when = Spelling::of(&own.model.names, answers).map(Shown);
            match key {
                _ if elements.outcome.is_err() => {}
                Key::Operands => body.accesses.iter().for_each(|it| elements.add(&own.operand(it, when))),
                Key::Fus => own.busy(body, when).iter().for_each(|it| elements.add(it)),
                Key::Claims => body.claims.iter().for_each(|it| elements.add(&own.claim(it, when))),
                Key::Constraints => {
                    body.constraints.iter().for_each(|it| elements.add(&own.constraint(it, when)))
                }
            }
        });
        elements.end()
    }
}

impl<'a> Behavior<'a> {
    fn shape(self) -> &'a Shape {
        self.model.class_shape(self.behavior.class)
    }

    fn operand(self, access: &'a Access, when: When<'a>) -> Operand<'a> {
        let names = &self.model.names;
        Operand {
            kind: access.verb.name(),
            operand: self.shape().target_name(names, access.target),
            index: if let model::Target::Operand(index) = access.target { Some(index) } else { None },
            phase: access.phase.fixed(),
            when,
            expression: expression(&access.phase),
            protection: access.protection.name(),
            tag: access.tag.map(|tag| &names[tag]),
            bypass: access.bypass.as_ref().map(|bypass| Bypass {
                cycles: bypass.cycles,
                from: bypass.tags.iter().map(|&tag| names.text(tag)).collect(),
            }),
        }
    }

    /// A rule's micro-ops stand on its first entry, and a rule with no unit has one entry.
    fn busy(self, body: &'a Body, when: When<'a>) -> Vec<Busy<'a>> {
        let mut entries = Vec::new();
        for fus in &body.fus {
            let bare = || Busy {
                unit: None,
                start: Some(self.machine.first_execute),
                cycles: 0,
                micro_ops: fus.micro_ops,
                when,
                expression: None,
                flags: fus.flags.names().collect(),
            };
            if fus.items.is_empty() {
                entries.push(bare());
            }
            for (index, item) in fus.items.iter().enumerate() {
                entries.push(Busy {
                    unit: Some(&self.model.names[item.name]),
                    start: item.start.fixed(),
                    cycles: item.cycles,
                    micro_ops: if index == 0 { fus.micro_ops } else { 0 },
                    expression: expression(&item.start),
                    ..bare()
                });
            }
        }
        entries
    }

    fn claim(self, claim: &'a model::Claim, when: When<'a>) -> Claim<'a> {
        let texts = |values: &[AttributeValue]| values.iter().map(ToString::to_string).collect();
        let name = |&member: &model::ResourceId| self.machine.resources[member].full_name(&self.model.names);
        Claim {
            kind: match claim.kind {
                ClaimKind::Use => "use",
                ClaimKind::Weak => "weak",
                ClaimKind::Hold => "hold",
                ClaimKind::Res => "res",
            },
            resources: claim.members.iter().map(name).collect(),
            take: match claim.take {
                Take::All => "all",
                Take::One => "one",
                Take::Run { .. } => "run",
            },
            phase: claim.phase.fixed(),
            cycles: claim.cycles,
            index: claim.operand,
            when,
            expression: expression(&claim.phase),
            protection: claim.protection.name(),
            sizes: if let Take::Run { sizes, .. } = &claim.take { texts(sizes) } else { Vec::new() },
            shared: claim.sharing != Sharing::Never,
            masks: if let Sharing::Masks(masks) = &claim.sharing { texts(masks) } else { Vec::new() },
        }
    }

    fn constraint(self, constraint: &model::Constraint, when: When<'a>) -> Constraint<'a> {
        Constraint {
            class: self.model.registers_name(constraint.registers),
            index: constraint.operand,
            operand: self.shape().operand_name(&self.model.names, constraint.operand),
            when,
        }
    }
}
