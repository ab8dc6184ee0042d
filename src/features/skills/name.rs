//! A skill's name, which is also that of its file on every system.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::os::is_device;
use crate::problem::{Problem, Result};
use crate::text;

const LONGEST: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Problem;

    /// Letter case plays no part, as in the file systems of Windows and macOS.
    fn from_str(given: &str) -> Result<Self> {
        let name = given.to_ascii_lowercase();
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let fault = if name.len() > LONGEST
            || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.chars().all(plain)
        {
            format!("Use up to {LONGEST} letters, digits, `_` and `-`, such as count_parts.")
        } else if is_device(&name) {
            "Windows reserves that name for a device.".to_owned()
        } else {
            return Ok(Self(name));
        };
        let shown = text::shorten(given, LONGEST);
        Err(Problem::new(format!(
            "{shown:?} cannot be a skill's name. {fault}"
        )))
    }
}

impl TryFrom<String> for Name {
    type Error = Problem;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
