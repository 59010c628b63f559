//! Times blocks on a real machine, in the program that `timer.c` makes.

use super::bench::{Clock, Outcome, Timing};
use super::blocks::Block;
use super::encoder::Encoder;
use super::forms::{Catalog, Skip};
use crate::code::llvm::{Assembler, is_on_path};
use crate::diagnostic::{Code, Diagnostic};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// A loop is unrolled to about this many instructions, beside which its own two are nothing.
const UNROLLED: usize = 240;
/// Every instruction set can branch back over this many.
const LONGEST: usize = 900;
/// The yardstick's cycles.
const TICKS: u32 = 200;
/// Microseconds. After slower code, some cores need a millisecond to run a tight loop at full speed.
const WARMING: u32 = 25;
const TIGHT_WARMING: u32 = 1200;
/// How long a silent runner is awaited before a signal is looked for.
const PATIENCE: Duration = Duration::from_millis(50);
/// How long it then has to end by itself.
const GRACE: Duration = Duration::from_secs(3);
/// No instruction is so slow that a loop takes more yardsticks than this.
const LARGEST_RATIO: f64 = 1e5;

/// How to build and start the timer.
#[derive(Default)]
pub struct Tools {
    /// Each is a program and its first arguments. Empty for the system's compiler, and for this machine.
    pub compiler: Vec<String>,
    pub runner: Vec<String>,
}

pub struct Machine {
    encoder: Encoder,
    runner: Vec<String>,
    folder: tempfile::TempDir,
    enter: Vec<u8>,
    leave: Vec<u8>,
}

fn failure(message: String) -> Box<Diagnostic> {
    Box::new(Diagnostic::unplaced(Code::Io, message))
}

fn command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn cannot_run(program: &str, error: &std::io::Error) -> Box<Diagnostic> {
    failure(format!("cannot run `{program}`: {}", crate::diagnostic::wording::cause(error)))
}

impl Machine {
    pub fn new(catalog: &Catalog, assembler: Assembler, tools: &Tools) -> Outcome<Self> {
        let set = catalog.set;
        if set.architecture != std::env::consts::ARCH && tools.runner.is_empty() {
            let message = format!(
                "the description is for {}, and this machine is {}",
                set.architecture,
                std::env::consts::ARCH
            );
            let advice = "run the benchmarks on such a machine with `--runner COMMAND`";
            return Err(Box::new(Diagnostic::unplaced(Code::Usage, message).note(advice)));
        }
        let folder = tempfile::tempdir()
            .map_err(|error| failure(format!("cannot make a temporary folder: {error}")))?;
        let encoder = Encoder::new(assembler);
        let pieces = encoder.assemble(&[&[set.enter, set.leave], set.optional].concat())?;
        let (enter, leave) = (pieces[0].bytes.clone(), pieces[1].bytes.clone());
        let mut machine = Machine { encoder, runner: tools.runner.clone(), folder, enter, leave };
        machine.build(set.architecture, tools)?;
        let probe =
            Block { body: catalog.helpers(set.tick, None).unwrap_or_default(), parts: 1, is_tight: false };
        let runs = |machine: &mut Machine| Outcome::Ok(machine.pass(catalog, &[&probe], &|| {})?[0].is_ok());
        if !runs(&mut machine)? {
            return Err(failure(format!("the machine cannot run a plain loop for {}", set.architecture)));
        }
        for optional in &pieces[2..] {
            let length = machine.enter.len();
            machine.enter.extend(&optional.bytes);
            if !runs(&mut machine)? {
                machine.enter.truncate(length);
            }
        }
        Ok(machine)
    }

    fn build(&self, architecture: &str, tools: &Tools) -> Outcome<()> {
        let cross = format!("{architecture}-linux-gnu-gcc");
        let is_native = architecture == std::env::consts::ARCH;
        if tools.compiler.is_empty() && !is_native && !is_on_path(&cross) {
            let error = failure(format!("there is no `{cross}` to build the timer with"));
            return Err(Box::new(
                error.note("install it, or name a C compiler for that machine with `--cc COMMAND`"),
            ));
        }
        let usual = [if is_native { "cc".to_owned() } else { cross }];
        let compiler = if tools.compiler.is_empty() { &usual[..] } else { &tools.compiler };
        let source = self.folder.path().join("timer.c");
        std::fs::write(&source, include_str!("timer.c"))
            .map_err(|error| failure(format!("cannot write the timer: {error}")))?;
        let mut build = command(compiler);
        build.arg("-O2").arg(&source).arg("-o").arg(source.with_extension(""));
        // Another machine need not have our libraries.
        build.args((!self.runner.is_empty()).then_some("-static"));
        let output = build.stdin(Stdio::null()).output().map_err(|error| cannot_run(&compiler[0], &error))?;
        if !output.status.success() {
            let error = failure(format!("`{}` cannot build the timer", compiler[0]));
            return Err(Box::new(error.note(String::from_utf8_lossy(&output.stderr).trim().to_owned())));
        }
        Ok(())
    }

    /// Adds a loop to the timer's input, and gives its copies of the body. `None` if it cannot be assembled.
    fn add_loop(
        &self,
        catalog: &Catalog,
        block: &Block,
        copies: usize,
        input: &mut Vec<u8>,
    ) -> Option<usize> {
        let body = self.encoder.bytes(&block.body).filter(|_| block.body.len() <= LONGEST)?;
        let mut closing = self.encoder.bytes(&catalog.helpers(catalog.set.count, None)?)?;
        closing.extend((catalog.set.branch_back)((body.len() * copies + closing.len()) as i32));
        add_piece(&body, input);
        input.extend((copies as u32).to_le_bytes());
        add_piece(&closing, input);
        input.extend(if block.is_tight { TIGHT_WARMING } else { WARMING }.to_le_bytes());
        Some(copies)
    }

    /// The timer's lines. It ends when its output is closed, so it cannot outlive us for long.
    fn run(&self, input: &[u8], expected: usize, tick: &dyn Fn()) -> Outcome<Vec<String>> {
        let timer = self.folder.path().join("timer").to_string_lossy().into_owned();
        let words = [&self.runner[..], &[timer]].concat();
        let mut lines = Vec::new();
        let mut complaints = String::new();
        let mut converse = || {
            let (mut stdin, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
            stdin.write_all(input)?;
            stdin.rewind()?;
            let mut child =
                command(&words).stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
            let (sender, receiver) = mpsc::channel();
            let stdout = child.stdout.take();
            std::thread::spawn(move || {
                let mut lines = stdout.into_iter().flat_map(|it| BufReader::new(it).lines());
                _ = lines.try_for_each(|line| sender.send(line));
            });
            loop {
                match receiver.recv_timeout(PATIENCE) {
                    _ if is_interrupted() || lines.len() > expected => break,
                    Ok(line) => lines.push(line?),
                    Err(RecvTimeoutError::Timeout) => continue,
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                tick();
            }
            // The timer ends at its next line, and with it a runner's own children. A runner that is stuck does not.
            drop(receiver);
            let stopped = Instant::now();
            while child.try_wait()?.is_none() {
                if is_interrupted() && stopped.elapsed() > GRACE {
                    child.kill()?;
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            stderr.rewind()?;
            stderr.read_to_string(&mut complaints)
        };
        converse().map_err(|error| cannot_run(&words[0], &error))?;
        if is_interrupted() {
            return Err(failure("interrupted".to_owned()));
        }
        if lines.len() != expected {
            let error = failure(format!("`{}` gave {} of {expected} timings", words[0], lines.len()));
            let advice = "a runner must start the program that it is given, and pass on its input and output";
            return Err(Box::new(error.note(complaints.lines().last().unwrap_or(advice).to_owned())));
        }
        Ok(lines)
    }
}

fn is_interrupted() -> bool {
    #[cfg(unix)]
    return crate::output::interruption::is_pending();
    #[cfg(not(unix))]
    false
}

fn add_piece(bytes: &[u8], input: &mut Vec<u8>) {
    input.extend((bytes.len() as u32).to_le_bytes());
    input.extend(bytes);
}

impl Clock for Machine {
    fn pass(&mut self, catalog: &Catalog, blocks: &[&Block], tick: &dyn Fn()) -> Outcome<Vec<Timing>> {
        let helpers = |line| catalog.helpers(line, None).unwrap_or_default();
        let yardstick = Block { body: helpers(catalog.set.tick), ..Block::default() };
        let all = blocks.iter().flat_map(|block| &block.body).chain(&yardstick.body).copied();
        self.encoder.encode(catalog, all.chain(helpers(catalog.set.count)))?;
        let mut input = Vec::new();
        add_piece(&self.enter, &mut input);
        add_piece(&self.leave, &mut input);
        if yardstick.body.is_empty()
            || self.add_loop(catalog, &yardstick, TICKS as usize, &mut input).is_none()
        {
            return Err(failure(format!(
                "the description lacks `{}` or `{}`",
                catalog.set.tick, catalog.set.count
            )));
        }
        let mut copies = Vec::new();
        for block in blocks {
            let wanted = if block.is_tight { 1 } else { UNROLLED.div_ceil(block.body.len()) };
            copies.push(self.add_loop(catalog, block, wanted, &mut input));
        }
        let mut lines = self.run(&input, copies.iter().flatten().count(), tick)?.into_iter();
        let mut timings = Vec::new();
        for (block, copies) in blocks.iter().zip(copies) {
            let Some((copies, line)) = copies.and_then(|copies| Some((copies, lines.next()?))) else {
                timings.push(Err(Skip::Unassembled));
                continue;
            };
            timings.push(match (line.trim(), line.trim().parse::<f64>()) {
                (_, Ok(ratio @ ..=LARGEST_RATIO)) => {
                    Ok(ratio * f64::from(TICKS) / copies as f64 / f64::from(block.parts))
                }
                ("illegal", _) => Err(Skip::Illegal),
                ("hang", _) => Err(Skip::Hangs),
                ("fault", _) => Err(Skip::Faults),
                (text, _) => {
                    return Err(failure(format!(
                        "the runner printed `{}`, which is no timing",
                        text.escape_debug()
                    )));
                }
            });
        }
        Ok(timings)
    }
}
