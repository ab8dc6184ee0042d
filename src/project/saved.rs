//! A project's file as it was saved.

use std::io;
use std::path::Path;

use crate::text;

pub const LINK: &str = "placeguard does not follow symbolic links";

/// Whether any part of `path`, which is below `root`, is a link.
pub fn has_link(root: &Path, path: &Path) -> bool {
    let mut parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
    parts.any(|part| root.join(part).is_symlink())
}

/// An error reads on from the file's name.
pub fn read_saved(file: &Path, limit: usize) -> io::Result<String> {
    let kind = std::fs::symlink_metadata(file)?;
    if !kind.is_file() {
        let why = if kind.is_symlink() {
            LINK
        } else {
            "it is not a regular file"
        };
        return Err(io::Error::other(why));
    }
    text::read_within(file, limit)?
        .ok_or_else(|| io::Error::other(format!("it is over {} MiB", limit >> 20)))
}
