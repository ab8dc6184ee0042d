//! One way to Studio that does not pass placeguard.

use serde_json::{Value, json};

use crate::problem::Problem;
use crate::text;

pub struct Gap {
    /// The id of the client that has it. Script Sync is open to all.
    pub client: Option<&'static str>,
    /// The entry, plugin or folder, or why a file cannot be read.
    pub way: String,
    /// Otherwise, what can be seen from here does not prove that an agent has this way.
    pub certain: bool,
    pub finding: String,
    pub fix: String,
}

impl Gap {
    pub fn lines(&self) -> [String; 2] {
        let lines = [
            format!("Not covered: {}", self.finding),
            format!("  {}", self.fix),
        ];
        lines.map(|line| text::shown(&line))
    }

    pub fn as_json(&self) -> Value {
        json!({
            "client": self.client,
            "certain": self.certain,
            "finding": text::mask(&self.finding),
            "fix": text::mask(&self.fix),
        })
    }

    pub(super) fn unseen(client: Option<&'static str>, problem: &Problem) -> Self {
        Self {
            client,
            way: problem.cause.clone(),
            certain: false,
            finding: format!(
                "There may be a way around placeguard that it cannot see. {}",
                problem.cause
            ),
            fix: "Correct that, then run `placeguard doctor`.".to_owned(),
        }
    }
}
