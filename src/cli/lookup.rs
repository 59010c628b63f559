//! Finds the CPUs, instructions and operands that the command line names.

use super::console::{Console, Outcome, Stop};
use crate::driver::Compilation;
use crate::host::{self, NATIVE};
use crate::model::{CpuId, InstructionId, Verb};
use crate::runtime::Opcode;
use crate::runtime::rows::AccessRow;

impl Compilation {
    /// What `--cpu NAME` means, as the description spells it. An unknown name is left as it is.
    pub(super) fn cpu_name(&self, name: &str, console: &Console) -> Outcome<String> {
        let name = self.respell(name);
        // The description may have a CPU of that name.
        if !name.eq_ignore_ascii_case(NATIVE) || self.model.cpu_named(name).is_some() {
            return Ok(name.to_owned());
        }
        let native = host::native_cpu(&self.model)?;
        if let Some(note) = &native.note {
            console.note("native-cpu", note);
        }
        Ok(native.name)
    }

    pub(super) fn cpu_names(&self, names: &[String], console: &Console) -> Outcome<Vec<String>> {
        names.iter().map(|name| self.cpu_name(name, console)).collect()
    }

    /// Corrects the letter case, unless that leaves a choice of CPUs.
    fn respell<'a>(&'a self, name: &'a str) -> &'a str {
        let model = &self.model;
        if model.cpu_named(name).is_some() {
            return name;
        }
        let mut alike = model.names_for_cpus();
        alike.retain(|own| own.eq_ignore_ascii_case(name));
        match alike.last() {
            Some(last) if alike.iter().all(|own| model.cpu_named(own) == model.cpu_named(last)) => last,
            _ => name,
        }
    }

    pub(super) fn find_cpu(&self, name: &str, console: &Console) -> Outcome<CpuId> {
        self.one_cpu(Some(&self.cpu_name(name, console)?))
    }

    /// In the description's order, each once. No names give no CPUs.
    pub(super) fn find_cpus(&self, names: &[String], console: &Console) -> Outcome<Vec<CpuId>> {
        let mut cpus = names.iter().map(|name| self.find_cpu(name, console)).collect::<Outcome<Vec<_>>>()?;
        cpus.sort_unstable();
        cpus.dedup();
        Ok(cpus)
    }

    /// The CPU named, or else the only one. `native` must have been through `cpu_name`.
    pub(super) fn one_cpu(&self, name: Option<&str>) -> Outcome<CpuId> {
        Ok(self.choose_cpu(name.map(|name| self.respell(name)))?)
    }

    pub(super) fn find_instruction(&self, name: &str) -> Outcome<InstructionId> {
        let model = &self.model;
        model.instruction_named(name).ok_or_else(|| {
            Stop::unknown(
                format!("there is no instruction `{name}`"),
                name,
                model.instructions.ids().map(|id| model.instruction_name(id)),
            )
        })
    }

    /// Finds `INSTRUCTION.operand`, which is to be read or written as `verb` says.
    pub(super) fn find_operand(&self, cpu: CpuId, text: &str, verb: Verb) -> Outcome<(InstructionId, usize)> {
        let (name, operand) = text.split_once('.').unwrap_or((text, ""));
        let (model, instruction) = (&self.model, self.find_instruction(name)?);
        let index = model.operand_named(instruction, operand, verb).ok_or_else(|| {
            let message = match operand {
                "" => format!("name one of the operands of `{name}`, as `{name}.operand`"),
                _ => format!("`{name}` has no operand `{operand}`"),
            };
            Stop::unknown(
                message,
                operand,
                model.shape_of(instruction).leaves.iter().map(|leaf| &model.names[leaf.path]),
            )
        })?;
        let flag = if verb.reads() { AccessRow::READS } else { AccessRow::WRITES };
        if self.cpu(cpu).resolve(Opcode(instruction.0).into()).is_some_and(|subject| subject.can(index, flag))
        {
            return Ok((instruction, index));
        }
        let (is, needed) = if verb.reads() { ("an output", "reads") } else { ("an input", "writes") };
        Err(Stop::usage(format!("`{text}` is {is}, but this place needs an operand that `{name}` {needed}")))
    }
}
