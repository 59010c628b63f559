//! query PROCESSOR FILE: times each query on the pairs that query.cpp wrote. Prints a line for each: the seconds a
//! query in the best round, the sum of the answers, and its name.

use std::hint::black_box;
use std::time::{Duration, Instant};

#[allow(dead_code)]
mod tables {
    include!(env!("TABLES"));
}
use tables::{Distance, Opcode, Value, FAMILY};

#[derive(Clone, Copy)]
struct Operand(Opcode, u16);

#[inline(never)]
fn time<T: Copy>(name: &str, pairs: &[T], query: impl Fn(T) -> Option<u32>) {
    let mut best = Duration::MAX;
    let mut checksum = 0;
    for _ in 0..200 {
        let start = Instant::now();
        let mut sum = 0;
        for &pair in black_box(pairs) {
            sum += u64::from(query(pair).expect("a distance"));
        }
        checksum = black_box(sum);
        best = best.min(start.elapsed());
    }
    println!("{:e} {checksum} {name}", best.as_secs_f64() / pairs.len() as f64);
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let cpu = FAMILY.cpu(&arguments[1]).expect("a processor's name");
    let parse = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        [0, 2].map(|at| Operand(FAMILY.opcode(words[at]).expect("an opcode"), words[at + 1].parse().expect("an index")))
    };
    let text = std::fs::read_to_string(&arguments[2]).expect("a file of pairs");
    let flow: Vec<[Operand; 2]> = text.lines().map(parse).collect();
    let anti: Vec<_> = flow.iter().map(|&[result, source]| [source, result]).collect();
    let output: Vec<_> = flow.iter().zip(flow.iter().rev()).map(|(first, second)| [first[0], second[0]]).collect();
    let resolve = |&[a, b]: &[Operand; 2]| (cpu.result(a.0, a.1.into()).unwrap(), cpu.source(b.0, b.1.into()).unwrap());
    let handles: Vec<_> = flow.iter().map(resolve).collect();
    let values = black_box([Value::Virtual(1); 8]);
    let max = |distance: Option<Distance>| distance.map(|it| it.max);

    time("`flow_distance`, through handles", &handles, move |(a, b)| max(cpu.flow_distance(a, b)));
    time("`operand_latency`", &flow, move |[a, b]| cpu.operand_latency(a.0, a.1.into(), b.0, b.1.into()));
    macro_rules! both_ways {
        ($query:ident, $pairs:expr) => {
            let name = concat!("`", stringify!($query), "`");
            time(name, &$pairs, move |[a, b]| max(cpu.$query(a.0, a.1.into(), b.0, b.1.into())));
            time(&format!("{name}, with operands"), &$pairs, move |[a, b]| {
                max(cpu.$query(a.0.with(&values), a.1.into(), b.0.with(&values), b.1.into()))
            });
        };
    }
    both_ways!(read_after_write, flow);
    both_ways!(write_after_read, anti);
    both_ways!(write_after_write, output);
}
