//! A lock's lists of names. A long one is sorted into runs that share a start and an end: `ADD{8,16}rr`.

const WIDTH: usize = 120;
/// A run is worth its braces if it shares this much.
const SHORTEST_SHARED: usize = 2;
/// Keeps a run within a line, so that a change shows as one.
const LONGEST_RUN: usize = 100;

pub fn is_word(text: &str) -> bool {
    !text.starts_with(|first: char| first.is_ascii_digit())
        && !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `head: a b c`, on as many lines as it needs.
pub fn write(text: &mut String, head: &str, mut names: Vec<&str>) {
    names.sort_unstable();
    let is_short = names.iter().map(|name| name.len() + 1).sum::<usize>() <= WIDTH / 2;
    let mut line_start = text.len();
    text.extend([head, ":"]);
    let mut words = if is_short { Vec::new() } else { take_ranges(&mut names) };
    let mut rest = &names[..];
    while !rest.is_empty() {
        let (run, after) = rest.split_at(if is_short { 1 } else { best_run(rest) });
        words.push(folded(run));
        rest = after;
    }
    for word in words {
        if text.len() - line_start + word.len() >= WIDTH {
            line_start = text.len();
            text.push_str("\n     ");
        }
        text.extend([" ", &word]);
    }
    text.push('\n');
}

/// Takes out the names that count up, as `r{0..31}`.
fn take_ranges(names: &mut Vec<&str>) -> Vec<String> {
    const SHORTEST_RANGE: usize = 5;
    let split = |name: &'_ str| {
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit()).len();
        name[stem..]
            .parse::<u16>()
            .ok()
            .filter(|number| number.to_string() == name[stem..])
            .map(|it| (stem, u32::from(it)))
    };
    let mut numbered: Vec<(&str, u32, &str)> = names
        .iter()
        .filter_map(|&name| split(name).map(|(stem, number)| (&name[..stem], number, name)))
        .collect();
    numbered.sort_unstable();
    let (mut ranges, mut taken) = (Vec::new(), crate::id::Set::default());
    for run in numbered
        .chunk_by(|one, next| one.0 == next.0 && one.1 + 1 == next.1)
        .filter(|it| it.len() >= SHORTEST_RANGE)
    {
        ranges.push(format!("{}{{{}..{}}}", run[0].0, run[0].1, run[run.len() - 1].1));
        taken.extend(run.iter().map(|it| it.2));
    }
    names.retain(|name| !taken.contains(name));
    ranges
}

/// The lengths of what all the names start with, and then end with.
pub fn shared_ends(names: &[&str]) -> (usize, usize) {
    let first = names[0].as_bytes();
    let (mut start, mut end, mut shortest) = (first.len(), first.len(), first.len());
    for name in names.iter().map(|name| name.as_bytes()) {
        start = first.iter().zip(name).take(start).take_while(|(a, b)| a == b).count();
        end = first.iter().rev().zip(name.iter().rev()).take(end).take_while(|(a, b)| a == b).count();
        shortest = shortest.min(name.len());
    }
    (start, end.min(shortest - start))
}

/// How many of the first names to fold, so that each takes the fewest bytes.
fn best_run(names: &[&str]) -> usize {
    let (mut best, mut most_saved, mut bytes) = (1, 0.0, names[0].len());
    for count in 2..=names.len() {
        let (start, end) = shared_ends(&names[..count]);
        bytes += names[count - 1].len() + 1;
        let saved = (start + end) * (count - 1);
        if start + end < SHORTEST_SHARED || bytes - saved > LONGEST_RUN {
            break;
        }
        let saved_on_each = (saved as f64 - "{}".len() as f64) / count as f64;
        if saved_on_each > most_saved {
            (best, most_saved) = (count, saved_on_each);
        }
    }
    best
}

fn folded(run: &[&str]) -> String {
    if let [name] = run {
        return (*name).to_owned();
    }
    let (start, end) = shared_ends(run);
    let middles: Vec<&str> = run.iter().map(|name| &name[start..name.len() - end]).collect();
    format!("{}{{{}}}{}", &run[0][..start], middles.join(","), &run[0][run[0].len() - end..])
}

/// The names of one line of a list.
pub fn read(line: &str) -> Vec<String> {
    let mut names = Vec::new();
    for word in line.split_ascii_whitespace() {
        match word.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?))) {
            Some((start, (middles, end))) => {
                match middles.split_once("..").map(|(a, b)| (a.parse::<u16>(), b.parse())) {
                    Some((Ok(first), Ok(last))) => {
                        names.extend((first..=last).map(|number| format!("{start}{number}")))
                    }
                    _ => names.extend(middles.split(',').map(|middle| [start, middle, end].concat())),
                }
            }
            None => names.push(word.to_owned()),
        }
    }
    names
}
