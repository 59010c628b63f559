//! `--depfile`: the rule that tells Make or Ninja which files an output was made from.

use super::console::{self, Outcome, Stop};
use crate::id::OrderedSet;
use crate::{load, output};
use std::path::Path;

pub struct Depfile<'a> {
    path: &'a Path,
    rule: Vec<u8>,
}

impl<'a> Depfile<'a> {
    /// Writes nothing yet, so that a command can refuse before it has touched any file.
    pub fn new(path: &'a Path, outputs: &[&Path], inputs: &[&Path]) -> Outcome<Self> {
        if outputs.iter().any(|output| console::is_dash(output)) {
            return Err(Stop::usage("`--depfile` needs an output file; name one with `-o`"));
        }
        for (role, others) in [("an input", inputs), ("an output", outputs)] {
            if others.iter().any(|other| load::is_same_file(other, path)) {
                let message = format!("`{}` is {role}, so it cannot be the depfile", path.display());
                return Err(Stop::usage(message));
            }
        }
        console::spare_description(path, "the depfile")?;
        check_make_sees_a_rule(outputs, inputs)?;
        let outputs = outputs.iter().map(|path| escaped(path)).collect::<Outcome<Vec<_>>>()?;
        let inputs = inputs.iter().map(|path| escaped(path)).collect::<Outcome<OrderedSet<_>>>()?;
        let mut rule = outputs.join(&b' ');
        rule.push(b':');
        for input in &inputs {
            rule.extend(b" \\\n  ");
            rule.extend(input);
        }
        rule.push(b'\n');
        // An empty rule lets Make go on after an input is deleted. With a `=` it would be an assignment.
        for input in inputs.iter().skip(1).filter(|input| !input.contains(&b'=')) {
            rule.push(b'\n');
            rule.extend(input);
            rule.extend(b":\n");
        }
        Ok(Depfile { path, rule })
    }

    /// Call it before the outputs are written: a new output beside an old rule would pass for up to date.
    pub fn write(&self) -> Outcome {
        if console::is_dash(self.path) {
            return console::print_bytes(&self.rule);
        }
        output::write_if_changed(self.path, &self.rule).map_err(|error| Stop::io("write", self.path, &error))
    }
}

/// Make has no quoting for these that Ninja reads too, and would silently never build again.
fn check_make_sees_a_rule(outputs: &[&Path], inputs: &[&Path]) -> Outcome {
    let refuse = |path: &str, fault: &str| {
        Err(Stop::usage(format!(
            "a depfile cannot name `{path}`: Make takes {fault}; use a relative path, or a link"
        )))
    };
    for output in outputs {
        let path = output.to_string_lossy();
        if path.contains('=') {
            return refuse(&path, "a rule with `=` in its output for an assignment");
        }
        if path.contains('%') {
            return refuse(&path, "an output with `%` for a pattern");
        }
        if path.ends_with('&') {
            return refuse(&path, "a last `&` for a part of the `:` after it");
        }
    }
    // Make looks for the operator in the first word after the colon, and at the start of the second.
    for (place, input) in inputs.iter().enumerate() {
        let path = input.to_string_lossy();
        if place == 0 && path.contains('=') {
            return refuse(&path, "a rule with `=` in its first input for an assignment");
        }
        if ["=", "+=", "?="].iter().any(|operator| path.starts_with(operator)) {
            return refuse(&path, "the start of that path for an assignment");
        }
    }
    Ok(())
}

/// A path in the spelling that both Make and Ninja read.
fn escaped(path: &Path) -> Outcome<Vec<u8>> {
    let bytes = path.as_os_str().as_encoded_bytes();
    // These have no such spelling, and Make would run what follows `;` or `!=`.
    let is_unwritable = bytes.iter().any(|byte| byte.is_ascii_control() || b";|".contains(byte))
        || bytes.windows(2).any(|pair| pair == b"!=")
        || bytes.ends_with(b"\\");
    if is_unwritable {
        return Err(Stop::usage(format!(
            "a depfile cannot name `{}`: Make and Ninja have no common way to quote a control character, \
             `;`, `|`, `!=` or a last `\\`",
            path.to_string_lossy().escape_debug()
        )));
    }
    let mut text = Vec::new();
    let mut backslashes = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        let ends_drive = cfg!(windows) && at == 1;
        if byte == b'$' {
            text.push(b'$');
        } else if matches!(byte, b' ' | b'#') || byte == b':' && !ends_drive {
            text.extend(std::iter::repeat_n(b'\\', backslashes + 1));
        }
        text.push(byte);
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Ok(text)
}
