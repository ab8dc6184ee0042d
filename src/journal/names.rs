//! The clients and the tools that records name.

use super::Journal;
use crate::problem::Result;

/// A client can make up any number of either.
const MOST: usize = 500;

pub fn clients(journal: &Journal) -> Result<Vec<String>> {
    distinct(journal, "client")
}

pub fn tools(journal: &Journal) -> Result<Vec<String>> {
    distinct(journal, "tool")
}

/// In order. Each takes one look into the column's index, however many records there are.
fn distinct(journal: &Journal, column: &'static str) -> Result<Vec<String>> {
    let next = |beyond| {
        format!(
            "SELECT {column} FROM records WHERE {column} COLLATE NOCASE > {beyond}
                ORDER BY {column} COLLATE NOCASE LIMIT 1"
        )
    };
    let query = format!(
        "WITH RECURSIVE names (name) AS (SELECT ({}) UNION ALL
            SELECT ({}) FROM names WHERE name IS NOT NULL LIMIT {MOST})
        SELECT name COLLATE NOCASE FROM names WHERE name IS NOT NULL
        UNION SELECT {column} FROM read_kinds WHERE {column} != '' ORDER BY 1 LIMIT {MOST}",
        next("''"),
        next("name"),
    );
    journal.read(|db| {
        let mut select = db.prepare_cached(&query)?;
        let names = select.query_map([], |row| row.get(0))?;
        Ok(names.collect::<Result<_, _>>()?)
    })
}
