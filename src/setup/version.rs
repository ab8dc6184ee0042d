//! Which release a binary is.

use std::path::Path;
use std::process::{Command, Stdio};

use semver::Version;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn this_version() -> Version {
    VERSION.parse().unwrap_or(Version::new(0, 0, 0))
}

pub(super) fn version_of(file: &Path) -> Option<Version> {
    let mut command = Command::new(file);
    let output = command.arg("--version").stdin(Stdio::null()).output();
    let said = String::from_utf8(output.ok()?.stdout).ok()?;
    said.trim().strip_prefix("placeguard ")?.parse().ok()
}
