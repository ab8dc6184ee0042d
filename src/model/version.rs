//! Which release this program is.

use semver::Version;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn this_version() -> Version {
    VERSION.parse().unwrap_or(Version::new(0, 0, 0))
}
