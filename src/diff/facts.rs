//! Puts a behavior into words: a sorted list of facts that names no template, phase or predicate.

use super::conditions::NormalForm;
use super::labels::Labels;
use super::{Side, quote, quote_set};
use crate::diagnostic::wording::count;
use crate::id::OrderedMap;
use crate::model::{
    Access, Behavior, Body, Claim, ClaimKind, KindId, Operator, Phase, Protection, ResourceId, Shape,
    Sharing, Take, Verb,
};
use std::collections::BTreeMap;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    /// The text of a `NormalForm`.
    pub when: String,
    pub what: String,
    pub value: String,
    /// Whether stating it twice differs from stating it once.
    adds_up: bool,
}

#[derive(Clone, Default)]
pub struct Described<'a> {
    pub unit: Option<&'a str>,
    pub facts: Vec<Fact>,
    /// How the description spells each condition, as `!IsZero && IsSmall`.
    pub spellings: BTreeMap<String, String>,
}

impl Described<'_> {
    /// With the rules of each old operand under its new name.
    pub fn renamed(&self, names: &[[&str; 2]]) -> Self {
        let mut renamed = self.clone();
        for fact in &mut renamed.facts {
            let respelt = |[old, new]: &[&str; 2]| Some(quote(new) + fact.what.strip_prefix(&quote(old))?);
            if let Some(what) = names.iter().find_map(respelt) {
                fact.what = what;
            }
        }
        renamed.facts.sort_unstable();
        renamed
    }
}

struct Describer<'a> {
    side: Side<'a>,
    labels: &'a Labels,
    shape: &'a Shape,
    out: Described<'a>,
}

/// `body` is the behavior's own, or one of its cases.
pub fn describe<'a>(side: Side<'a>, labels: &'a Labels, behavior: &Behavior, body: &Body) -> Described<'a> {
    let shape = &side.model.shapes[side.model.classes[behavior.class].shape];
    let unit = behavior.unit.map(|unit| labels.units[unit].as_str());
    let mut describer = Describer { side, labels, shape, out: Described::default() };
    let mut facts = describer.body(body, &[]);
    // With no `fus` rule at all there is one micro-op.
    if !facts.iter().any(|fact| fact.what == MICRO_OPS) {
        facts.push(Fact { when: String::new(), what: MICRO_OPS.into(), value: "1".into(), adds_up: true });
    }
    facts.sort_unstable();
    facts.dedup_by(|one, other| one == other && !one.adds_up);
    Described { unit, facts, ..describer.out }
}

const MICRO_OPS: &str = "micro-ops";

/// A resource's name, under the label of the unit that owns it.
pub fn resource_name(side: Side, labels: &Labels, id: ResourceId) -> String {
    let (model, machine) = (side.model, &side.cpu.machine);
    let resource = &machine.resources[id];
    let name = resource.full_name(&model.names);
    let owns = |&unit: &_| machine.unit_name(&model.names, unit) == *resource.owner;
    match (!resource.owner.is_empty()).then(|| machine.units.ids().find(owns)).flatten() {
        Some(unit) => labels.units[unit].clone() + &name[resource.owner.len()..],
        None => name,
    }
}

impl<'a> Describer<'a> {
    /// `path` has the conditions that lead here, each with its spelling.
    fn body(&mut self, body: &Body, path: &[(NormalForm, String)]) -> Vec<Fact> {
        let model = self.side.model;
        let when = NormalForm::join(true, path.iter().map(|step| step.0.clone())).text();
        if !when.is_empty() {
            let spelling = path.iter().map(|step| step.1.as_str()).collect::<Vec<_>>().join(" && ");
            self.out.spellings.entry(when.clone()).or_insert(spelling);
        }
        let mut facts = Vec::new();
        let mut state = |what, value, adds_up| facts.push(Fact { when: when.clone(), what, value, adds_up });
        for access in &body.accesses {
            self.access(access, &mut |what, value| state(what, value, false));
        }
        for claim in &body.claims {
            let (what, value) = self.claim(claim);
            state(what, value, claim.take != Take::All && claim.members.len() > 1);
        }
        for constraint in &body.constraints {
            let registers = model.members(&constraint.registers).iter();
            let registers = quote_set(registers.map(|&id| model.text(model.registers[id])), " ");
            state(
                format!("{} confined to", self.operand(constraint.operand)),
                registers.unwrap_or_default(),
                false,
            );
        }
        self.fus(body, &mut state);
        for choice in &body.choices {
            let (mut path, mut arms) = (path.to_vec(), Vec::new());
            for arm in choice {
                let shape = self.shape;
                let step = |holds: bool| {
                    arm.condition.as_ref().map(|condition| {
                        let spelling = condition.spelling(&model.names, holds).into_owned();
                        (NormalForm::new(model, shape, &condition.test, holds), spelling)
                    })
                };
                let taken: Vec<_> = path.iter().cloned().chain(step(true)).collect();
                let own = NormalForm::join(true, taken.iter().map(|step| step.0.clone())).text();
                arms.push((own, self.body(&arm.body, &taken)));
                path.extend(step(false));
            }
            if choice.last().is_some_and(|arm| arm.condition.is_none()) {
                facts.extend(hoist(&mut arms, &when));
            }
            facts.extend(arms.into_iter().flat_map(|arm| arm.1));
        }
        facts
    }

    fn operand(&self, index: u32) -> String {
        quote(self.shape.operand_name(&self.side.model.names, index))
    }

    fn expression(&self, phase: &Phase) -> String {
        let (operator, sides) = match phase {
            Phase::Fixed(value) => return value.to_string(),
            Phase::Operand(index) => {
                return format!("${}", self.shape.operand_name(&self.side.model.names, *index));
            }
            Phase::Binary(operator, sides) => (operator, sides),
        };
        let mut texts = [self.expression(&sides.0), self.expression(&sides.1)];
        if matches!(operator, Operator::Add | Operator::Multiply) {
            texts.sort_unstable();
        }
        let [left, right] = texts;
        match operator {
            Operator::Add => format!("({left} + {right})"),
            Operator::Subtract => format!("({left} - {right})"),
            Operator::Multiply => format!("({left} * {right})"),
            Operator::Divide => format!("({left} / {right})"),
            Operator::Maximum => format!("max({left}, {right})"),
        }
    }

    fn phase(&self, phase: &Phase, protection: Protection) -> String {
        let text = phase.fixed().map_or_else(|| quote(self.expression(phase)), |value| value.to_string());
        if protection == Protection::Protected { text } else { format!("{text} ({})", protection.name()) }
    }

    fn access(&self, access: &Access, state: &mut impl FnMut(String, String)) {
        let operand = quote(self.shape.target_name(&self.side.model.names, access.target));
        let deeds: &[&str] = match access.verb {
            Verb::Use => &["read"],
            Verb::Def => &["written"],
            Verb::UseDef => &["read", "written"],
            Verb::Predicate => &["read as the predicate"],
            Verb::Or => &["perhaps written"],
            Verb::Kill => &["destroyed"],
            Verb::Hold | Verb::Res => &[],
        };
        for deed in deeds {
            state(format!("{operand} {deed} in phase"), self.phase(&access.phase, access.protection));
        }
    }

    fn claim(&self, claim: &Claim) -> (String, String) {
        let names = || claim.members.iter().map(|&member| resource_name(self.side, self.labels, member));
        let attribute = |values: &[crate::model::AttributeValue]| {
            quote(values.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
        };
        let of = || claim.operand.map_or(String::new(), |operand| format!(" of {}", self.operand(operand)));
        let resources = quote_set(names(), if claim.take == Take::All { " & " } else { " | " });
        let deed = match claim.kind {
            ClaimKind::Use => "claimed",
            ClaimKind::Weak => "weakly claimed",
            ClaimKind::Hold => "held",
            ClaimKind::Res => "reserved",
        };
        let mut value = self.phase(&claim.phase, claim.protection);
        if claim.cycles != 1 {
            value += &format!(" for {} cycles", claim.cycles);
        }
        if let Take::Run { sizes, .. } = &claim.take {
            let by_value = sizes.iter().any(|size| size.condition.is_some());
            value += &format!(" taking {}{}", attribute(sizes), if by_value { of() } else { String::new() });
        }
        match &claim.sharing {
            Sharing::Never => {}
            Sharing::WholeValue => value += &format!(" sharing the value{}", of()),
            Sharing::Masks(masks) => value += &format!(" sharing bits {}{}", attribute(masks), of()),
        }
        (format!("{} {deed} in phase", resources.as_deref().unwrap_or("no resource")), value)
    }

    fn fus(&self, body: &Body, state: &mut impl FnMut(String, String, bool)) {
        // Claims on one kind of unit follow one another, from the first one's start.
        let mut busy = OrderedMap::<KindId, (&Phase, usize)>::default();
        for fus in &body.fus {
            fus.flags.names().for_each(|flag| state("flags".into(), flag.into(), false));
            for item in &fus.items {
                let Some(kind) = item.kind else { continue };
                busy.entry(kind).or_insert((&item.start, 0)).1 += item.cycles as usize;
            }
        }
        for (kind, (start, cycles)) in busy {
            let mut value = count(cycles, "cycle");
            if start.fixed() != Some(self.side.cpu.machine.first_execute) {
                value += &format!(" from phase {}", self.phase(start, Protection::Protected));
            }
            state(format!("{} busy for", quote(&self.labels.kinds[&kind])), value, true);
        }
        if !body.fus.is_empty() {
            let known: i64 = body.fus.iter().map(|fus| i64::from(fus.micro_ops.max(0))).sum();
            let open = if body.fus.iter().any(|fus| fus.micro_ops < 0) { " and the caller's" } else { "" };
            state(MICRO_OPS.into(), format!("{known}{open}"), true);
        }
    }
}

/// Takes out what every arm states, which therefore holds under `when` alone.
fn hoist(arms: &mut [(String, Vec<Fact>)], when: &str) -> Vec<Fact> {
    let mut shared = Vec::new();
    for fact in arms.first().map(|arm| arm.1.clone()).unwrap_or_default() {
        let find = |(own, facts): &(String, Vec<Fact>)| {
            facts
                .iter()
                .position(|other| (&other.when, &other.what, &other.value) == (own, &fact.what, &fact.value))
        };
        if let Some(places) = arms.iter().map(find).collect::<Option<Vec<_>>>() {
            arms.iter_mut().zip(places).for_each(|(arm, place)| _ = arm.1.swap_remove(place));
            shared.push(Fact { when: when.to_owned(), ..fact });
        }
    }
    shared
}
