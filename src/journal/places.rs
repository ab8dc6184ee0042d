//! The places that records were made in.

use super::Journal;
use crate::model::Place;
use crate::problem::Result;

/// Those of the records after that id, the latest first. It reads every such record's row.
pub fn after(journal: &Journal, id: i64) -> Result<Vec<Place>> {
    let query =
        "SELECT place FROM (SELECT place, id FROM records WHERE id > ?1 AND place IS NOT NULL
            UNION ALL SELECT place, last_record FROM read_places WHERE last_record > ?1)
        GROUP BY place ORDER BY max(id) DESC";
    journal.read(|db| {
        db.prepare_cached(query)?
            .query_and_then([id], |row| {
                Ok(serde_json::from_str(&row.get::<_, String>(0)?)?)
            })?
            .collect()
    })
}
