//! Names writes and reads by what they hold. Many subunits share one record, so a name taken from
//! any of them, or from a counter, would change in every list when that one is edited.

use super::demands::Usage;
use super::late_claims::Use;
use super::text::checksum;
use std::collections::BTreeSet;

const LONGEST: usize = 48;

/// Such as `Write_4c_Product_Mul_x2_3u`: latency, tags, resources with their cycles, and micro-ops.
pub fn write(latency: i64, tags: &BTreeSet<&str>, uses: &[Use], usage: &Usage) -> String {
    let mut words = vec![if latency < 0 { "Unknown".to_owned() } else { format!("{latency}c") }];
    words.extend(tags.iter().map(|&tag| tag.to_owned()));
    for &Use { name: resource, acquire, release } in uses {
        words.push(match (acquire, release) {
            (0, 1) => resource.to_owned(),
            (0, _) => format!("{resource}_x{release}"),
            _ => format!("{resource}_{acquire}to{release}"),
        });
    }
    if usage.micro_ops != 1 {
        words.push(format!("{}u", usage.micro_ops));
    }
    words.extend(usage.flags.iter().map(|&flag| flag.to_owned()));
    format!("Write_{}", shortened(words.join("_")))
}

/// Such as `Read_2c_from_Product`. `tags` are those of its producers, if it is not for all.
pub fn read(cycles: i64, tags: Option<&BTreeSet<&str>>) -> String {
    let sign = if cycles < 0 { "minus" } else { "" };
    let mut words = vec![format!("{sign}{}c", cycles.unsigned_abs())];
    match tags {
        None => {}
        Some(tags) if tags.is_empty() => words.push("forwarded".to_owned()),
        Some(tags) => words.extend(["from"].iter().chain(tags).map(|&word| word.to_owned())),
    }
    format!("Read_{}", shortened(words.join("_")))
}

fn shortened(label: String) -> String {
    if label.len() <= LONGEST {
        return label;
    }
    let start: String = label.chars().take(LONGEST - 9).collect();
    format!("{}_{:08x}", start.trim_end_matches('_'), checksum(&label))
}
