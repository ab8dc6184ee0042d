//! Keeping changes of rights and their records in one order, among all processes.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use crate::home::Home;
use crate::problem::{Context, Problem, Result};

/// Longer than a holder waits for the journal.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(5);

/// Held over a change of mode or an approval together with its record, so that the journal's last
/// word is what is in force.
#[must_use]
pub struct RightsLock(File);

impl RightsLock {
    pub fn take(home: &Home) -> Result<Self> {
        const DOING: &str = "Cannot open mode.lock in placeguard's home";
        let mut options = File::options();
        options.create(true).write(true).truncate(false);
        let file = options.open(home.file("mode.lock")).context(DOING)?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if began.elapsed() < PATIENCE => {
                    std::thread::sleep(PAUSE);
                }
                Err(TryLockError::WouldBlock) => {
                    let cause = "Another placeguard command is stuck while it changes the mode.";
                    return Err(Problem::new(cause).hint("End that command, then try again."));
                }
                locked => return locked.context(DOING).map(|()| Self(file)),
            }
        }
    }
}

impl Drop for RightsLock {
    /// Closing is not enough while a child that is being started has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
