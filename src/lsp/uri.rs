//! Turns the URIs by which a client names documents into paths, and back.
//!
//! The protocol lets a client write a drive as `c:`, `C:` or `c%3A`, and RFC 8089 makes the server of a shared
//! folder the host. Windows paths are handled as text, so that they are tested on every system.

use fluent_uri::Uri;
use fluent_uri::pct_enc::{EStr, EString, encoder};
use std::path::{Path, PathBuf};

/// A buffer that is no file, such as `untitled:1`, takes its URI for a path.
pub fn to_path(uri: &str) -> PathBuf {
    let path = FileUri::parse(uri)
        .and_then(|file| if cfg!(windows) { Some(file.on_windows()) } else { file.on_unix() });
    path.as_deref().unwrap_or(uri).into()
}

pub fn from_path(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) { FileUri::of_windows(&path) } else { FileUri::local(path.into()) }.text()
}

/// Neither part is escaped.
struct FileUri {
    /// Empty for this machine.
    host: String,
    path: String,
}

impl FileUri {
    fn local(path: String) -> Self {
        FileUri { host: String::new(), path }
    }

    fn parse(uri: &str) -> Option<Self> {
        // Clients leave spaces, brackets and even `%` unescaped, which the parser would refuse.
        let mut all_escaped = EString::<encoder::Path>::new();
        all_escaped.encode_str::<encoder::Path>(uri);
        let own_escapes_kept = all_escaped.as_str().replace("%25", "%");
        let parsed =
            Uri::parse(own_escapes_kept.as_str()).or_else(|_| Uri::parse(all_escaped.as_str())).ok()?;
        if !parsed.scheme().as_str().eq_ignore_ascii_case("file") {
            return None;
        }
        let path = parsed.path().decode().to_string_lossy().into_owned();
        let authority = parsed.authority().map_or("", |authority| authority.as_str());
        let host = EStr::<encoder::Path>::new(authority)?.decode().to_string_lossy();
        let is_local = host.eq_ignore_ascii_case("localhost");
        Some(if is_local { FileUri::local(path) } else { FileUri { host: host.into_owned(), path } })
    }

    fn on_unix(self) -> Option<String> {
        self.host.is_empty().then_some(self.path)
    }

    fn on_windows(self) -> String {
        // Some clients put a drive where the host belongs, or a server into the path.
        let whole = (self.host.clone() + &self.path).replace('/', "\\");
        let bare = whole.trim_start_matches('\\');
        match bare.as_bytes() {
            [drive, b':', ..] if drive.is_ascii_alphabetic() => bare[..1].to_ascii_uppercase() + &bare[1..],
            _ if !self.host.is_empty() || self.path.starts_with("//") => format!(r"\\{bare}"),
            _ => whole,
        }
    }

    /// A canonical path starts with `\\?\`, which is no part of a URI.
    fn of_windows(path: &str) -> Self {
        let path = path.replace('\\', "/");
        let (host, path) = match path.strip_prefix("//?/UNC/").or(path.strip_prefix("//")) {
            Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
            None => ("", &*path),
        };
        FileUri { host: if host == "?" { String::new() } else { host.into() }, path: path.into() }
    }

    fn text(&self) -> String {
        let mut escaped = EString::<encoder::Path>::new();
        escaped.encode_str::<encoder::RegName>(&self.host);
        for (place, segment) in self.path.trim_start_matches('/').split('/').enumerate() {
            escaped.push('/');
            // Every client reads a drive with a plain colon.
            match segment.as_bytes() {
                [_, b':'] if place == 0 => escaped.encode_str::<encoder::Path>(segment),
                _ => escaped.encode_str::<encoder::Data>(segment),
            }
        }
        format!("file://{escaped}")
    }
}

#[cfg(test)]
mod tests {
    use super::FileUri;

    /// The first two are the protocol's own examples, and the others are forms that clients send.
    #[test]
    fn every_spelling_of_a_windows_file_gives_one_path() {
        for (uri, path) in [
            ("file:///c:/project/readme.md", r"C:\project\readme.md"),
            ("file:///C%3A/project/readme.md", r"C:\project\readme.md"),
            ("file:///c%3a/a%20b/%C3%A9.mdl", r"C:\a b\é.mdl"),
            ("file:c:/path/to/file", r"C:\path\to\file"),
            ("file://localhost/c:/a.mdl", r"C:\a.mdl"),
            ("file://c:/a.mdl", r"C:\a.mdl"),
            ("file://c%3A/a.mdl", r"C:\a.mdl"),
            ("file://host.example.com/Share/path/to/file.txt", r"\\host.example.com\Share\path\to\file.txt"),
            ("file:////host.example.com/path/to/file", r"\\host.example.com\path\to\file"),
            ("file://wsl%24/Debian/a.mdl", r"\\wsl$\Debian\a.mdl"),
        ] {
            assert_eq!(FileUri::parse(uri).unwrap().on_windows(), path);
        }
        assert!(FileUri::parse("untitled:1").is_none());
        assert!(FileUri::parse("file://server/a.mdl").unwrap().on_unix().is_none());
    }

    #[test]
    fn a_canonical_windows_path_gives_a_plain_uri() {
        for (path, uri) in [
            (r"\\?\C:\project\readme.md", "file:///C:/project/readme.md"),
            (r"C:\a b\#1.mdl", "file:///C:/a%20b/%231.mdl"),
            (r"\\?\UNC\server\share\a.mdl", "file://server/share/a.mdl"),
            (r"\\server\share\a.mdl", "file://server/share/a.mdl"),
        ] {
            assert_eq!(FileUri::of_windows(path).text(), uri);
        }
    }
}
