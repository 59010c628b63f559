//! Random CPUs with conditions, defaults, distances for pairs and `TimedAs`, and a slow reference for code on them.
//! It follows `docs/timing.md`.

use super::Random;

pub const OPCODES: usize = 4;
const REGISTERS: usize = 3;

/// The numbers of the execute phases. `None` where there is no rule.
#[derive(Clone, Copy)]
struct Arm {
    write: Option<u32>,
    read: Option<u32>,
}

#[derive(Clone)]
pub struct Opcode {
    /// By the answer to `P`.
    arms: [Arm; 2],
    pub is_load: bool,
    /// Whose rules apply after `MODE 1`.
    pub timed_as: usize,
}

pub struct Machine {
    pub opcodes: Vec<Opcode>,
    /// By the earlier opcode and the later one.
    write_after_write: [[Option<u32>; OPCODES]; OPCODES],
    write_after_read: [[Option<u32>; OPCODES]; OPCODES],
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub opcode: usize,
    pub result: usize,
    pub source: usize,
    pub holds: bool,
}

impl Line {
    pub fn draw(random: &mut Random) -> Self {
        let [result, source] = [(); 2].map(|()| random.below(REGISTERS));
        Line { opcode: random.below(OPCODES), result, source, holds: random.one_in(2) }
    }

    pub fn text(&self) -> String {
        let not = if self.holds { "" } else { "!" };
        format!("I{} r{}, r{} if {not}P", self.opcode, self.result, self.source)
    }
}

/// Between two lines, if they share a register in that way.
pub struct Distances {
    pub read_after_write: u32,
    pub write_after_write: Option<u32>,
    pub write_after_read: Option<u32>,
}

impl Machine {
    pub fn draw(random: &mut Random) -> Self {
        let mut opcodes = Vec::new();
        for _ in 0..OPCODES {
            let mut phase = |last| (!random.one_in(4)).then(|| random.between(1, last) as u32);
            let arms = [(); 2].map(|()| Arm { write: phase(6), read: phase(3) });
            opcodes.push(Opcode { arms, is_load: random.one_in(3), timed_as: random.below(OPCODES) });
        }
        let mut matrix = || {
            [(); OPCODES]
                .map(|()| [(); OPCODES].map(|()| random.one_in(5).then(|| random.between(1, 8) as u32)))
        };
        Machine { opcodes, write_after_write: matrix(), write_after_read: matrix() }
    }

    /// `C` issues one instruction a cycle, and `Wide` is out of order, with units to spare.
    /// `more` goes into both. No listing has the instruction `OTHER`.
    pub fn text(&self, more: &str) -> String {
        let mut pairs = more.to_owned();
        for (hazard, matrix) in [("write", self.write_after_write), ("read", self.write_after_read)] {
            for (first, row) in matrix.iter().enumerate() {
                for (second, cycles) in row.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
                    pairs += &format!("write_after_{hazard} I{first} -> I{second}({cycles});\n");
                }
            }
        }
        let mut text = format!(
            "#![allow(renamed-operand)]
             phases {{ E[1..6] }} register_class R {{ r[0..3] }} operand Immediate() {{}} predicate P : [{{ p() }}];
             cpu C {{ issue slot; func_unit U u(); {pairs} }}
             cpu Wide {{ issue slot[0..15]; reorder_buffer<64>; func_unit U u[0..15](); {pairs} }}
             subunit plain() {{{{ def(E1, $d); fus(U, 1); }}}}
             instruction MODE(Immediate mode(I)) {{ subunit(plain); effects(); }}
             instruction OTHER(R d(O), R a(I)) {{ subunit(plain); effects(); }}
             llvm {{ MODE.SetsMode = mode; }}\n"
        );
        for (number, Opcode { arms, is_load, timed_as }) in self.opcodes.iter().enumerate() {
            let [otherwise, then] = arms.map(|Arm { write, read }| {
                let write = write.map(|phase| format!("def(E{phase}, $d);"));
                write.into_iter().chain(read.map(|phase| format!("use(E{phase}, $a);"))).collect::<String>()
            });
            let effects = if *is_load { "load" } else { "" };
            text += &format!(
                "subunit s{number}() {{{{ if P {{ {then} }} else {{ {otherwise} }} fus(U, 1); }}}}
                 instruction I{number}(R d(O), R a(I)) {{ subunit(s{number}); effects({effects}); }}
                 llvm {{ I{number}.TimedAs = [__, I{timed_as}]; }}\n"
            );
        }
        text
    }

    /// The opcode whose rules time a line.
    pub fn timing(&self, line: Line, mode: usize) -> usize {
        [line.opcode, self.opcodes[line.opcode].timed_as][mode]
    }

    pub fn distances(&self, earlier: Line, later: Line, mode: usize) -> Distances {
        let [first, second] = [earlier, later].map(|line| self.timing(line, mode));
        let write = self.opcodes[first].arms[usize::from(earlier.holds)].write;
        let read = self.opcodes[second].arms[usize::from(later.holds)].read;
        let default = if self.opcodes[earlier.opcode].is_load { 4 } else { 1 };
        Distances {
            read_after_write: write.map_or(default, |write| (write + 1).saturating_sub(read.unwrap_or(1))),
            write_after_write: self.write_after_write[first][second],
            write_after_read: self.write_after_read[first][second],
        }
    }

    fn arm(&self, line: Line, mode: usize) -> Arm {
        self.opcodes[self.timing(line, mode)].arms[usize::from(line.holds)]
    }

    /// Each earlier line that the last one depends on, with the distance. That to a late read can be negative.
    fn waits(&self, lines: &[Line], mode: usize) -> Vec<(usize, i64)> {
        let (&later, before) = lines.split_last().unwrap();
        let producer = before.iter().rposition(|line| line.result == later.source);
        let mut all = Vec::new();
        for (at, &earlier) in before.iter().enumerate() {
            let distances = self.distances(earlier, later, mode);
            let flow = match self.arm(earlier, mode).write.zip(self.arm(later, mode).read) {
                Some((write, read)) => i64::from(write) + 1 - i64::from(read),
                None => distances.read_after_write.into(),
            };
            let waits = [
                Some(flow).filter(|_| producer == Some(at)),
                distances.write_after_write.filter(|_| earlier.result == later.result).map(i64::from),
                distances.write_after_read.filter(|_| earlier.source == later.result).map(i64::from),
            ];
            all.extend(waits.into_iter().flatten().map(|wait| (at, wait)));
        }
        all
    }

    /// The first cycle that the earlier lines leave for the next, given when they `issued`.
    fn ready(&self, lines: &[Line], issued: &[u64], mode: usize) -> u64 {
        let waits = self.waits(&lines[..=issued.len()], mode).into_iter();
        waits.map(|(at, wait)| issued[at].saturating_add_signed(wait)).max().unwrap_or(0)
    }

    /// When each line starts on `Wide`, where all are dispatched in cycle 0. No operation precedes one that it
    /// depends on, but a load that reads its register late starts that much before its operation.
    pub fn out_of_order(&self, lines: &[Line], mode: usize) -> Vec<u64> {
        let lead = |line: Line| {
            let Arm { write, read } = self.arm(line, mode);
            let lead = read.unwrap_or(1).min(write.unwrap_or(4)) - 1;
            if self.opcodes[line.opcode].is_load { i64::from(lead) } else { 0 }
        };
        let mut starts: Vec<u64> = Vec::new();
        for (own, &line) in lines.iter().enumerate() {
            let after = |(at, wait): (usize, i64)| {
                starts[at].saturating_add_signed(wait.max(lead(lines[at]) - lead(line)))
            };
            starts.push(self.waits(&lines[..=own], mode).into_iter().map(after).fold(1, u64::max));
        }
        starts
    }

    /// When each line issues on `C`, after a `MODE` in cycle 0.
    pub fn in_order(&self, lines: &[Line], mode: usize) -> Vec<u64> {
        let mut issued = Vec::new();
        for _ in lines {
            issued.push(self.ready(lines, &issued, mode).max(issued.last().unwrap_or(&0) + 1));
        }
        issued
    }
}
