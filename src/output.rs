//! Writes files whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Leaves the file alone if it already holds `bytes`, so that its dependents are not rebuilt.
pub fn write_if_changed(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    match &existing {
        // A device or a pipe cannot be replaced.
        Some(entry) if !entry.is_file() => return fs::write(path, bytes),
        Some(entry) if entry.len() == bytes.len() as u64 && fs::read(path).is_ok_and(|old| old == bytes) => {
            return Ok(());
        }
        Some(entry) if entry.permissions().readonly() => {
            return Err(io::Error::other("the file is read-only"));
        }
        _ => {}
    }
    #[cfg(all(unix, feature = "cli"))]
    let _interruption = interruption::defer();
    // Replace what a link points to, not the link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened by us, the file gets the usual mode and not tempfile's private one.
    let create = |path: &Path| fs::OpenOptions::new().write(true).create_new(true).open(path);
    let mut temporary = tempfile::Builder::new().prefix(".mdlc").make_in(folder, create)?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(entry) = existing {
        if !can_stand_for(temporary.as_file(), &entry) {
            // The copy has shown that there is room, and gives it back.
            drop(temporary);
            let mut file = fs::OpenOptions::new().write(true).open(path)?;
            return file.write_all(bytes).and_then(|()| file.set_len(bytes.len() as u64));
        }
        temporary.as_file().set_permissions(entry.permissions())?;
    }
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Replaces all of the files, or else puts back those that it has replaced.
#[cfg(feature = "cli")]
pub fn write_together<'a>(files: &[(&'a Path, &[u8])]) -> Result<(), (&'a Path, io::Error)> {
    #[cfg(unix)]
    let _interruption = interruption::defer();
    let mut replaced = Vec::new();
    for &(path, bytes) in files {
        let old = fs::read(path).ok();
        if let Err(error) = write_if_changed(path, bytes) {
            for (path, old) in replaced {
                _ = Option::map_or_else(
                    old,
                    || fs::remove_file(path),
                    |old: Vec<u8>| write_if_changed(path, &old),
                );
            }
            return Err((path, error));
        }
        replaced.push((path, old));
    }
    Ok(())
}

/// Gives the new file the old one's owner and group. False if it may not, or if the old one has other names.
#[cfg(unix)]
fn can_stand_for(new: &fs::File, old: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    old.nlink() == 1 && fchown(new, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn can_stand_for(_: &fs::File, _: &fs::Metadata) -> bool {
    true
}

/// Ctrl-C waits for a write to end, so that it leaves neither a temporary file nor half of one.
#[cfg(all(unix, feature = "cli"))]
pub mod interruption {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, OnceLock};

    #[derive(Default)]
    struct State {
        handlers: OnceLock<()>,
        is_idle: Arc<AtomicBool>,
        pending: Arc<AtomicUsize>,
    }

    static STATE: OnceLock<State> = OnceLock::new();

    /// Only the program calls this, since signals are not a library's to take.
    pub fn allow_deferring() {
        STATE.get_or_init(State::default);
    }

    pub struct Deferred(&'static State);

    pub fn defer() -> Option<Deferred> {
        let state = STATE.get()?;
        // Within another deferral, that one does the work.
        if !state.is_idle.swap(false, SeqCst) && state.handlers.get().is_some() {
            return None;
        }
        state.handlers.get_or_init(|| {
            for signal in [SIGINT, SIGTERM] {
                _ = signal_hook::flag::register_usize(signal, state.pending.clone(), signal as usize);
                _ = signal_hook::flag::register_conditional_default(signal, state.is_idle.clone());
            }
        });
        Some(Deferred(state))
    }

    /// Whether a signal waits for the deferral to end.
    pub fn is_pending() -> bool {
        STATE.get().is_some_and(|state| state.pending.load(SeqCst) != 0)
    }

    impl Drop for Deferred {
        fn drop(&mut self) {
            self.0.is_idle.store(true, SeqCst);
            let signal = self.0.pending.load(SeqCst);
            if signal != 0 {
                _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}
