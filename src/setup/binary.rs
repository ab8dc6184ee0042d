//! What a file that is called placeguard really is.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use semver::Version;

use super::machine::same_file;

pub(super) fn version_of(file: &Path) -> Option<Version> {
    let mut command = Command::new(file);
    let output = command.arg("--version").stdin(Stdio::null()).output();
    let said = String::from_utf8(output.ok()?.stdout).ok()?;
    said.trim().strip_prefix("placeguard ")?.parse().ok()
}

/// A link belongs to a package manager, and a script to whoever wrote it. Neither is ours to touch.
pub(super) fn is_ours(file: &Path) -> bool {
    let mut start = [0; 2];
    file.symlink_metadata().is_ok_and(|it| it.is_file())
        && File::open(file)
            .and_then(|mut it| it.read_exact(&mut start))
            .is_ok()
        && start != *b"#!"
        && version_of(file).is_some()
}

pub(super) fn is_copy(one: &Path, other: &Path) -> bool {
    let digest = |path| {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path).ok()?).ok()?;
        Some(hasher.finalize())
    };
    same_file(one, other) || digest(one).is_some_and(|it| Some(it) == digest(other))
}
