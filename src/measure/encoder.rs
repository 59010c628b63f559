//! Turns instructions into bytes, with `llvm-mc`. Each distinct one is assembled once.

use super::bench::Outcome;
use super::forms::{Catalog, InstanceId};
use crate::code::llvm::Assembler;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::model::InstructionId;
use std::fmt::Write;

const LABEL: &str = "mdlc_piece";

pub struct Encoder {
    assembler: Assembler,
    /// By instruction, what stands before it to get its own encoding.
    prefixes: Map<InstructionId, &'static str>,
    /// Empty if the assembler refuses it.
    bytes: Map<InstanceId, Vec<u8>>,
}

#[derive(Clone, Default)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    /// The last one.
    opcode: String,
}

impl Encoder {
    pub fn new(assembler: Assembler) -> Self {
        Encoder { assembler, prefixes: Map::default(), bytes: Map::default() }
    }

    /// `None` unless all of them have been encoded.
    pub fn bytes(&self, instances: &[InstanceId]) -> Option<Vec<u8>> {
        let mut all = Vec::new();
        for id in instances {
            all.extend(self.bytes.get(id).filter(|it| !it.is_empty())?);
        }
        Some(all)
    }

    pub fn encode(&mut self, catalog: &Catalog, instances: impl Iterator<Item = InstanceId>) -> Outcome<()> {
        let new: OrderedSet<InstanceId> = instances.filter(|id| !self.bytes.contains_key(id)).collect();
        let texts: Vec<(InstructionId, String)> = new
            .iter()
            .map(|&id| (catalog.instance(id).opcode, catalog.assembly(id).unwrap_or_default()))
            .collect();
        self.choose_prefixes(catalog, &texts)?;
        let lines: Vec<String> =
            texts.iter().map(|(opcode, text)| [self.prefixes[opcode], text].concat()).collect();
        let assembled = self.assemble(&lines)?;
        self.bytes.extend(new.into_iter().zip(assembled.into_iter().map(|it| it.bytes)));
        Ok(())
    }

    /// Several instructions can have one spelling. Where no prefix gives the instruction itself, one may give
    /// its twin, whose name has a suffix.
    fn choose_prefixes(&mut self, catalog: &Catalog, texts: &[(InstructionId, String)]) -> Outcome<()> {
        let prefixes = catalog.set.encodings;
        let new = texts.iter().filter(|(opcode, _)| !self.prefixes.contains_key(opcode));
        let new: OrderedMap<InstructionId, &str> =
            new.map(|(opcode, text)| (*opcode, text.as_str())).collect();
        let lines = new.values().flat_map(|text| prefixes.iter().map(move |prefix| [prefix, *text].concat()));
        let assembled = self.assemble(&lines.collect::<Vec<_>>())?;
        for (&opcode, trials) in new.keys().zip(assembled.chunks(prefixes.len())) {
            let name = catalog.model.instruction_name(opcode);
            let own = trials.iter().position(|it| it.opcode == name);
            let twin = || trials.iter().position(|it| it.opcode.starts_with(name));
            self.prefixes.insert(opcode, prefixes[own.or_else(twin).unwrap_or(0)]);
        }
        Ok(())
    }

    /// One for each piece of assembly. What the assembler refuses has no bytes.
    pub fn assemble(&self, pieces: &[impl AsRef<str>]) -> Outcome<Vec<Assembled>> {
        let mut all = vec![Assembled::default(); pieces.len() + 1];
        if pieces.is_empty() {
            return Ok(Vec::new());
        }
        let mut input = String::new();
        for (at, piece) in pieces.iter().map(AsRef::as_ref).chain([""]).enumerate() {
            _ = writeln!(input, "{LABEL}{at}:\n{piece}");
        }
        let mut current = 0;
        let mut command = self.assembler.command(&self.assembler.executable);
        let ending = self.assembler.run(
            command.args(["--show-encoding", "--show-inst"]),
            input.as_bytes(),
            &mut |line| {
                if let Some(number) =
                    line.strip_prefix(LABEL).and_then(|it| it.trim_end_matches(':').parse::<usize>().ok())
                {
                    current = number.min(pieces.len());
                } else if let Some((_, list)) = line.split_once("encoding: [") {
                    let bytes = list
                        .trim_end_matches(']')
                        .split(',')
                        .map(|it| u8::from_str_radix(it.strip_prefix("0x")?, 16).ok());
                    all[current].bytes.extend(bytes.collect::<Option<Vec<u8>>>().unwrap_or_default());
                } else if let Some((_, rest)) = line.split_once("<MCInst #") {
                    all[current].opcode = rest.split([' ', '>']).nth(1).unwrap_or_default().to_owned();
                }
            },
        )?;
        self.assembler.check_machine(&ending)?;
        if current != pieces.len() {
            let cause = ending.complaints.lines().last().unwrap_or_default();
            let message = format!(
                "`{}` stopped before the end of the benchmarks: {cause}",
                self.assembler.executable.display()
            );
            return Err(Box::new(Diagnostic::unplaced(Code::Io, message)));
        }
        all.pop();
        Ok(all)
    }
}
