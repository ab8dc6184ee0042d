//! How an action ends.

use serde_json::Value;

use crate::problem::{Problem, Result};
use crate::rpc::ToolResult;
use crate::studio::runtime::{Fault, Need};

/// Why an action gave no result.
pub enum Failure {
    Certain(Problem),
    /// The request was sent, and may have run.
    Unknown(Problem),
    /// The guard stopped its code for a person.
    Needs(Box<Need>),
}

pub type Done<T = ToolResult> = Result<T, Failure>;

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Certain(problem)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Lost(problem) => Self::Unknown(problem),
            unsent => Self::Certain(unsent.into()),
        }
    }
}

/// Data that is an error unless `passed`, so that `placeguard call` exits with 1.
pub fn verdict(passed: bool, body: Value) -> ToolResult {
    let mut result = ToolResult::data(body);
    result.is_error = !passed;
    result
}

pub fn not_running() -> Problem {
    Problem::new("No playtest is running.").hint("Start one with `playtest`, action `start`.")
}

pub fn no_peer() -> Problem {
    Problem::new("A playtest is running, but placeguard cannot reach it.").hint(
        "Ask the user to stop it in Studio, and to turn on \"Load User Plugins In Run Modes\" \
         (LoadUserPluginsInRunModes) in Studio's settings.",
    )
}
