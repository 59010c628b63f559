//! What issuing some code in order comes to.

use super::dependence::Kind;
use super::legality::resource_name;
use crate::code::line::Line;
use crate::runtime::resolution::Resolved;
use crate::runtime::{Claim, Cpu, Resource, Unit};

pub struct Run<'a> {
    pub issued: Vec<Issued<'a>>,
    /// The cycle after the last packet.
    pub issue_cycles: u64,
}

pub struct Issued<'a> {
    pub line: &'a Line<'a>,
    pub cycle: u64,
    pub unit: Option<Unit>,
    /// In the order of their phases.
    pub claims: Vec<Claim>,
    /// The cycles until its last result is ready.
    pub latency: u32,
    /// On the first instruction of a packet, the stalls before it.
    pub stalls: Vec<Stall<'a>>,
    /// With the behavior and the unit that it was given.
    pub(super) placed: Resolved<'a, 'a>,
    /// The cycle by which it has no more effect on any other.
    pub(super) done: u64,
}

#[derive(Clone, Copy)]
pub struct Stall<'a> {
    pub cycles: u64,
    pub cause: Cause<'a>,
    /// The line that is waited for.
    pub on: Option<&'a Line<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause<'a> {
    Dependence(Kind<'a>),
    Resource(Resource),
    Width,
}

impl Run<'_> {
    /// The cycles until the last result is ready.
    pub fn total(&self) -> u64 {
        self.issued
            .iter()
            .map(|issued| issued.cycle + u64::from(issued.latency))
            .fold(self.issue_cycles, u64::max)
    }

    pub fn stalled(&self) -> u64 {
        self.issued.iter().flat_map(|issued| &issued.stalls).map(|stall| stall.cycles).sum()
    }
}

impl Issued<'_> {
    pub fn cycles_of(&self, claim: &Claim) -> std::ops::Range<u64> {
        let start = self.cycle + u64::from(claim.phase);
        start..start + u64::from(claim.cycles)
    }
}

impl Stall<'_> {
    pub fn line(&self) -> Option<usize> {
        self.on.map(|line| line.number)
    }

    pub fn text(&self, cpu: Cpu) -> String {
        let line = self.line().unwrap_or_default();
        match self.cause {
            Cause::Dependence(Kind::ReadAfterWrite(_, read)) => {
                format!("waits for `{}` from line {line}", read.name)
            }
            Cause::Dependence(Kind::WriteAfterWrite(_, write)) => {
                format!("waits for line {line} to write `{}` first", write.name)
            }
            Cause::Dependence(Kind::WriteAfterRead(_, write)) => {
                format!("waits for line {line} to read `{}`", write.name)
            }
            Cause::Dependence(Kind::Hold) => format!("waits for what line {line} has reserved"),
            Cause::Dependence(Kind::Order) => format!("waits for line {line} to finish"),
            Cause::Resource(resource) if self.on.is_none() => {
                format!("waits for {}", resource_name(cpu, resource))
            }
            Cause::Resource(resource) => {
                format!("waits for {}, which line {line} holds", resource_name(cpu, resource))
            }
            Cause::Width => format!("waits for the micro-ops of line {line} to issue"),
        }
    }
}
