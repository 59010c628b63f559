//! An `llvm-mc` that has been started ahead of its input, since loading LLVM takes as long as loading a description.

use std::io;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Standby(Arc<Mutex<Option<Started>>>);

struct Started {
    command: Command,
    /// `None` once it has been handed over.
    child: Option<Child>,
}

impl Drop for Started {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

impl Standby {
    /// A failure is left to the run that needs the program.
    pub fn start(mut command: Command) -> Self {
        let child = spawn(&mut command).ok();
        Standby(Arc::new(Mutex::new(Some(Started { command, child }))))
    }

    /// The process that stands by, if it was started by just this command; or else a new one.
    pub fn take_or_spawn(&self, wanted: &mut Command) -> io::Result<Child> {
        let is_same = |started: &mut Started| {
            started.command.get_program() == wanted.get_program()
                && started.command.get_args().eq(wanted.get_args())
        };
        let started = self.0.lock().ok().and_then(|mut started| started.take_if(is_same));
        started.and_then(|mut started| started.child.take()).map_or_else(|| spawn(wanted), Ok)
    }
}
