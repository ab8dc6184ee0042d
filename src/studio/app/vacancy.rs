//! Whether a Studio may open a place file.

use std::io;
use std::path::Path;

use super::Process;
use super::lock::{Lock, path_of};
use crate::problem::{Context, Problem, Result};

/// Refuses a place that a Studio other than `leaving` has open. A crash's lock is left to Studio.
pub(super) fn require_free(place: &Path, leaving: Option<&Process>) -> Result<()> {
    let (name, path) = (place.display(), path_of(place));
    let unless_stale = |problem: Problem| {
        let path = path.display();
        problem.hint(format!("If no Studio has it open, delete {path}."))
    };
    let lock = match Lock::read(place) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        lock => lock.context(format!("Cannot read the lock file of {name}")),
    };
    let lock = lock.map_err(unless_stale)?;
    if leaving.is_some_and(|process| process.has(&lock)) {
        return Ok(());
    }
    if Process::find(lock.pid).is_some_and(|process| process.has(&lock)) {
        let pid = lock.pid;
        let cause = format!("{name} is already open, in the Studio with process id {pid}.");
        return Err(
            Problem::new(cause).hint("To open it in a second Studio, make a copy of the file.")
        );
    }
    if lock.is_from_elsewhere() {
        let cause = format!("{name} is locked by a Studio on {}.", lock.host.trim());
        return Err(unless_stale(Problem::new(cause)));
    }
    Ok(())
}
