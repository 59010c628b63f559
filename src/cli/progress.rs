//! Shows on a terminal what is being done.

use super::console::{Console, MessageFormat};
use indicatif::{ProgressBar, ProgressStyle};

pub struct Progress(pub ProgressBar);

impl Progress {
    pub fn new(console: &Console, template: &str) -> Self {
        let bar = if console.format == MessageFormat::Human {
            ProgressBar::new_spinner()
        } else {
            ProgressBar::hidden()
        };
        if !bar.is_hidden() {
            bar.set_style(ProgressStyle::with_template(template).unwrap_or(bar.style()));
            bar.enable_steady_tick(std::time::Duration::from_millis(100));
        }
        Progress(bar)
    }

    /// Counts one of `count` pieces of work as done. The first turns a spinner into a bar.
    pub fn step(&self, what: &'static str, count: usize) {
        if self.0.is_hidden() {
            return;
        }
        if self.0.length() != Some(count as u64) {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
            self.0.set_style(style.unwrap_or(self.0.style()));
            self.0.set_length(count as u64);
            self.0.reset_eta();
        }
        self.0.set_message(what);
        self.0.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
