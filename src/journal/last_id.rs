//! The last id given out, noted beside the journal. A journal that takes its place goes on from
//! there: an id that an agent or a person remembers must not come to mean another record.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

fn note(journal: &Path) -> PathBuf {
    journal.with_extension("last-id")
}

/// It follows each write, so it is neither synced nor allowed to fail one.
pub(super) fn store(journal: &Path, id: i64) {
    let mut options = File::options();
    options.create(true).write(true).truncate(false);
    let file = options.open(note(journal));
    let _ = file.and_then(|mut file| file.write_all(format!("{id:020}\n").as_bytes()));
}

/// 0 if there is none.
pub(super) fn load(journal: &Path) -> i64 {
    let text = std::fs::read_to_string(note(journal)).unwrap_or_default();
    plausible(text.trim().parse().ok())
}

/// Damage can leave any number, and ids must stay exact in JSON.
pub(super) fn plausible(id: Option<i64>) -> i64 {
    id.filter(|id| (0..1 << 40).contains(id)).unwrap_or(0)
}
