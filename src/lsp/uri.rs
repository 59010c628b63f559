//! Turns the URIs by which a client names documents into paths, and back.

use fluent_uri::Uri;
use fluent_uri::pct_enc::{EString, encoder};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// A buffer that is no local file, such as `untitled:1`, takes its URI for a path.
pub fn to_path(uri: &str) -> PathBuf {
    // Clients leave spaces, brackets and even `%` unescaped, which the parser would refuse.
    let mut all_escaped = EString::<encoder::Path>::new();
    all_escaped.encode_str::<encoder::Path>(uri);
    let own_escapes_kept = all_escaped.as_str().replace("%25", "%");
    let parsed = Uri::parse(own_escapes_kept.as_str()).or_else(|_| Uri::parse(all_escaped.as_str()));
    match parsed {
        Ok(parsed) if is_local_file(&parsed) => {
            let path = parsed.path().decode().to_string_lossy();
            if cfg!(windows) { path.trim_start_matches('/').into() } else { path.as_ref().into() }
        }
        _ => uri.into(),
    }
}

fn is_local_file(uri: &Uri<&str>) -> bool {
    let host = uri.authority().map_or("", |authority| authority.host());
    uri.scheme().as_str().eq_ignore_ascii_case("file")
        && (host.is_empty() || host.eq_ignore_ascii_case("localhost"))
}

pub fn from_path(path: &Path) -> String {
    let mut escaped = EString::<encoder::Path>::new();
    for segment in path.to_string_lossy().trim_start_matches(MAIN_SEPARATOR).split(MAIN_SEPARATOR) {
        escaped.push('/');
        escaped.encode_str::<encoder::Data>(segment);
    }
    format!("file://{escaped}")
}
