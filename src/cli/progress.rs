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
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
