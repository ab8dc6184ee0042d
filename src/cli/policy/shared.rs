//! What other commands take of the rules.

use crate::config::Config;
use crate::home::Home;
use crate::policy::InForce;
use crate::problem::Result;
use crate::text;

/// For a command that goes by the rules: those in force, with a warning if the file's are not.
pub fn in_force(home: &Home, config: &Config) -> Result<InForce> {
    let in_force = InForce::load(home, config)?;
    in_force.may_start()?;
    if let Some(problem) = in_force.problem() {
        let warning = text::mask(&problem.to_string()).into_owned();
        eprintln!("warning: {}", text::escape_lines(&warning));
    }
    Ok(in_force)
}

/// The name in `--as`. It can be part of a file's name, and never one of our own, such as `(call)`.
pub fn entry(name: &str) -> Result<String, &'static str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ((1..=64).contains(&name.len()) && name.chars().all(plain))
        .then(|| name.to_ascii_lowercase())
        .ok_or("expected up to 64 letters, digits, dots, dashes and underscores")
}
