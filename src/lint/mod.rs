//! Finds what is legal but probably not meant. It reads the program and the model, and changes nothing.

mod units;

use crate::diagnostic::{Diagnostics, Levels};
use crate::resolve::Program;
use crate::source::Sources;
use crate::specialize::Model;

pub fn check(_sources: &Sources, program: &Program, model: &Model, _levels: &Levels, out: &mut Diagnostics) {
    if !out.failed() {
        units::check(program, model, out);
    }
}
