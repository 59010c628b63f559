//! A `Machine` as MDL.

use super::machine::*;

fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(separator)
}

fn parameter(parameter: &Parameter) -> String {
    format!("the{parameter:?}")
}

pub fn description(machine: &Machine) -> String {
    let phases = if machine.execute == 0 { "#P0, P1" } else { "P0, #P1" };
    let mut lines = vec![
        format!("phases p {{ {phases}, P2, P3 }} register r[0..3];"),
        join(CLASSES, " ", |(name, low, high)| format!("register_class {name} {{ r[{low}..{high}] }}")),
        "predicate ImmediateIsZero : CheckZeroOperand<1>;".into(),
        "predicate RegisterIsR1 : CheckRegOperand<0, r1>;".into(),
        "operand imm() {".into(),
        join(&machine.sizes, "\n", |(when, size)| format!("  attribute size = {size}{};", guard(*when))),
        join(&machine.masks, "\n", |(when, masks)| format!("  attribute mask = {masks:?}{};", guard(*when))),
        "}\ncpu C {".into(),
        format!("  {}", machine.declarations.join(" ")),
        cluster(machine, None, &machine.cpu_slots),
    ];
    for (index, slots) in machine.clusters.iter().enumerate() {
        lines.push(format!("  cluster c{index} {{\n{}  }}", cluster(machine, Some(index), slots)));
    }
    lines.push("}".into());

    let (passed, all) = (join(&PARAMETERS[..8], ", ", parameter), join(&PARAMETERS, ", ", parameter));
    let passed_on = format!("{passed}, own, w");
    for (index, kind) in machine.kinds.iter().enumerate().filter(|(_, kind)| kind.explicit) {
        let subunits = join(&kind.subunits, "\n", |&subunit| {
            let arguments = if machine.subunits[subunit].has_parameters { &passed_on } else { "" };
            format!("  subunit s{subunit}({arguments});")
        });
        lines.push(format!("func_unit K{index}(class c; resource {passed}) {{"));
        lines.push(format!("  resource own; port w<c>(thePorted);\n{subunits}\n}}"));
    }
    for (index, group) in machine.kind_groups.iter().enumerate() {
        let members = join(&group.kinds, ", ", |kind| format!("K{kind}"));
        lines.push(format!("func_group G{index}{}: {members};", buffer(group.buffer)));
    }
    for (index, subunit) in machine.subunits.iter().enumerate() {
        let formals = if subunit.has_parameters { format!("resource {all}; port w") } else { String::new() };
        // A behavior with no reference, claim or constraint would be left out of the tables.
        lines.push(format!(
            "subunit s{index}({formals})\n  {{{{ use(P0, $a); {} }}}}",
            join(&subunit.rules, " ", rule)
        ));
    }
    for (index, opcode) in machine.opcodes.iter().enumerate() {
        let (class, immediate) =
            (CLASSES[opcode.class].0, if opcode.has_immediate { ", imm k(I)" } else { "" });
        let subunits = join(&opcode.subunits, ", ", |subunit| format!("s{subunit}"));
        let body = if subunits.is_empty() { subunits } else { format!("subunit({subunits});") };
        lines.push(format!("instruction I{index}({class} a(I){immediate}) {{ {body} }}"));
    }
    lines.join("\n")
}

fn guard(guard: Guard) -> String {
    match guard {
        Guard::Always => String::new(),
        Guard::Between(low, high) => format!(" if lit [{low}..{high}]"),
        Guard::Address => " if address".into(),
    }
}

fn buffer(buffer: Buffer) -> String {
    match buffer {
        Buffer::Unstated => String::new(),
        Buffer::Unreserved => "<>".into(),
        Buffer::Size(size) => format!("<{size}>"),
    }
}

fn cluster(machine: &Machine, cluster: Option<usize>, slots: &[Id]) -> String {
    let name = |&id: &Id| machine.resources[id].name.clone();
    let slots = join(slots, "", |slot| match machine.resources[*slot].phase {
        Some(phase) => format!("  issue(P{phase}) {};\n", name(slot)),
        None => format!("  issue {};\n", name(slot)),
    });
    let units = join(machine.units.iter().filter(|unit| unit.cluster == cluster), "", |unit| {
        let arguments = unit.arguments.split_last().map_or(String::new(), |(_own, passed)| {
            format!("{}, {}", CLASSES[unit.class].0, join(passed, ", ", |argument| argument.text.clone()))
        });
        let pin = match &unit.pin {
            None => String::new(),
            Some(Pin::Either(slots)) => format!(" -> {}", join(slots, " | ", name)),
            Some(Pin::Both(slots)) => format!(" -> {}", join(slots, " & ", name)),
        };
        let buffer = buffer(machine.kinds[unit.kind].buffer);
        format!("  func_unit K{}{buffer} {}({arguments}){pin};\n", unit.kind, name(&unit.id))
    });
    slots + &units
}

fn rule(printed: &Rule) -> String {
    match printed {
        Rule::Claim(printed) => claim(printed),
        Rule::Port { phase } => format!("use(P{phase}, $a, w);"),
        Rule::Fus { items, issue } => {
            let flags = match (issue.begins, issue.ends) {
                (true, true) => ", SingleIssue",
                (true, false) => ", BeginGroup",
                (false, true) => ", EndGroup",
                (false, false) => "",
            };
            let comma = if items.is_empty() { "" } else { ", " };
            format!("fus({}{comma}{}{flags});", join(items, " & ", busy), issue.micro_ops)
        }
        Rule::If { test, then, otherwise } => {
            format!("if {test:?} {{ {} }} else {{ {} }}", join(then, " ", rule), join(otherwise, " ", rule))
        }
    }
}

fn busy(item: &Busy) -> String {
    let name = match item.target {
        Target::Kind(kind) => format!("K{kind}"),
        Target::Group(group) => format!("G{group}"),
    };
    match (item.start, item.cycles) {
        (None, 1) => name,
        (None, cycles) => format!("{name}<{cycles}>"),
        (Some(start), cycles) => format!("{name}<P{start}:{cycles}>"),
    }
}

fn claim(claim: &Claim) -> String {
    let what = match claim.operand {
        Some(Field::Register) => ", $a".into(),
        Some(Field::Immediate) => ", imm:$k".into(),
        None if claim.cycles == 1 => String::new(),
        None => format!(":{}", claim.cycles),
    };
    let count = match claim.count {
        Count::Bare if claim.masked => ":".into(),
        Count::Bare => String::new(),
        Count::Every => ":*".into(),
        Count::Literal(count) => format!(":{count}"),
        Count::Attribute => ":size".into(),
    };
    let (mask, weak) = (if claim.masked { ":mask" } else { "" }, if claim.weak { " weak" } else { "" });
    format!("use(P{}{what}, {}{count}{mask}){weak};", claim.phase, parameter(&claim.parameter))
}
