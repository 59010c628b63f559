//! bundle FILE mdlc|backtracking: packs the stream that bundles.py wrote, starting a new bundle at
//! each refusal. Prints the seconds an instruction in the best round, and for each whether it joined the open bundle.

use std::hint::black_box;
use std::time::{Duration, Instant};

mod backtracking;
#[allow(dead_code)]
mod tables {
    include!(env!("TABLES"));
}
use backtracking::{Behavior, Class, Instruction, Need, Packer};
use tables::{Value, FAMILY};

const OPERANDS: usize = 4;

struct Reader<'a>(std::str::SplitWhitespace<'a>);

impl<'a> Reader<'a> {
    fn word(&mut self) -> &'a str {
        self.0.next().expect("another word")
    }

    fn number(&mut self) -> usize {
        self.word().parse().expect("a number")
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number()).map(|_| item(self)).collect()
    }

    fn need(&mut self) -> Need {
        Need { phase: self.number(), cycles: self.number(), choices: self.list(Self::number) }
    }

    fn behavior(&mut self) -> Behavior {
        Behavior {
            ports: self.list(|port| (port.number(), port.number() as u64)),
            needs: self.list(Self::need),
        }
    }

    fn class(&mut self) -> Class {
        Class { micro_ops: self.number(), behaviors: self.list(Self::behavior) }
    }
}

fn time<P, I: Copy>(mut packer: P, stream: &[I], add: impl Fn(&mut P, I) -> bool, clear: impl Fn(&mut P)) {
    let (began, mut best, mut verdicts) = (Instant::now(), Duration::MAX, Vec::new());
    while began.elapsed() < Duration::from_millis(500) {
        verdicts.clear();
        clear(&mut packer);
        let start = Instant::now();
        for &instruction in black_box(stream) {
            let fits = add(&mut packer, instruction);
            verdicts.push(fits);
            if !fits {
                clear(&mut packer);
                add(&mut packer, instruction);
            }
        }
        best = best.min(start.elapsed());
    }
    let digits: String = verdicts.iter().map(|&fits| if fits { '1' } else { '0' }).collect();
    println!("{:e} {digits}", best.as_secs_f64() / verdicts.len() as f64);
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let text = std::fs::read_to_string(&arguments[1]).expect("a stream's file");
    let mut reader = Reader(text.split_whitespace());
    let cpu = FAMILY.cpu(reader.word()).expect("a CPU's name");
    let registers = reader.list(|name| FAMILY.register(name.word()).expect("a register's name"));
    let classes = reader.list(Reader::class);
    let stream = reader.list(|item| {
        (FAMILY.opcode(item.word()).expect("an opcode's name"), item.number(), item.list(Reader::number))
    });

    if arguments[2] == "backtracking" {
        let needs = classes.iter().flat_map(|class| &class.behaviors).flat_map(|behavior| &behavior.needs);
        let phases = needs.map(|need| need.phase + need.cycles).max().unwrap_or(1);
        let stream: Vec<_> = stream
            .iter()
            .map(|(_, class, registers)| Instruction { class: &classes[*class], registers })
            .collect();
        time(Packer::new(cpu.issue_width() as usize, phases), &stream, Packer::add, Packer::clear);
    } else {
        let values = |chosen: &[usize]| -> [Value; OPERANDS] {
            std::array::from_fn(|at| {
                chosen.get(at).map_or(Value::Unknown, |&nth| Value::Register(registers[nth]))
            })
        };
        let operands: Vec<_> = stream.iter().map(|(_, _, chosen)| values(chosen)).collect();
        let stream: Vec<tables::Instruction> = (stream.iter().zip(&operands))
            .map(
                |((opcode, _, chosen), values)| {
                    if chosen.is_empty() {
                        (*opcode).into()
                    } else {
                        opcode.with(values)
                    }
                },
            )
            .collect();
        time(cpu.hazards(), &stream, |hazards, next| hazards.issue(next).is_ok(), |hazards| hazards.clear());
    }
}
