//! An insert that is held for a person, as every surface shows it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::journal::Journal;
use crate::model::{Place, Record};
use crate::problem::{Context, Problem, Result};
use crate::scan::Finding;
use crate::text;

/// The arguments of a hold's record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HoldReport {
    /// The record of the insert, and whose call that was.
    pub insert: i64,
    pub client: String,
    pub tool: String,
    /// The suspicious ones, and how many more of those there are.
    pub findings: Vec<Finding>,
    pub omitted: usize,
    /// The scripts that the first findings are in.
    pub scripts: Vec<Source>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub text: String,
}

/// One line of `held --json`. Its texts are neither masked nor escaped.
#[derive(Debug, Clone, Serialize)]
pub struct Held {
    pub id: i64,
    pub time: Timestamp,
    pub place: Option<Place>,
    /// What a release would change.
    pub summary: String,
    /// What the hold could not take out, and what a release would not bring back.
    pub gaps: Vec<String>,
    #[serde(flatten)]
    pub evidence: HoldReport,
}

/// Oldest first.
pub fn list(journal: &Journal) -> Result<Vec<Held>> {
    let rows = journal.holds()?;
    rows.iter().rev().map(|row| load(journal, row.id)).collect()
}

/// The hold of that id, or of the insert of that id.
pub fn find(journal: &Journal, id: i64) -> Result<Held> {
    let rows = journal.holds()?;
    let row = (rows.iter()).find(|row| row.id == id || row.undoes.contains(&id));
    let row = row.ok_or_else(|| {
        Problem::new(format!("Record {id} is not a held insert."))
            .hint("Run `placeguard held` to list the suspicious inserts that placeguard took out.")
    })?;
    load(journal, row.id)
}

fn load(journal: &Journal, id: i64) -> Result<Held> {
    let Record {
        time,
        intent,
        settlement,
        ..
    } = journal.existing(id)?;

    Ok(Held {
        id,
        time,
        place: intent.place,
        summary: text::summary(&settlement.reversal()),
        gaps: settlement
            .error
            .into_iter()
            .chain(settlement.gaps)
            .collect(),
        evidence: serde_json::from_value(intent.arguments)
            .context(format!("Record {id} cannot be read"))?,
    })
}
