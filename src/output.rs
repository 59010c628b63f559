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
    // Replace what a link points to, not the link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened by us, the file gets the usual mode and not tempfile's private one.
    let create = |path: &Path| fs::OpenOptions::new().write(true).create_new(true).open(path);
    let mut temporary = tempfile::Builder::new().prefix(".mdlc").make_in(folder, create)?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(entry) = existing {
        temporary.as_file().set_permissions(entry.permissions())?;
    }
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}
