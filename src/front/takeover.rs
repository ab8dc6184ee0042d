//! A newer controller takes the place of the one that runs, and that one's clients reconnect to it.
//!
//! This is the only talk between two releases. So `Purpose::Status` with the fields of [`Holder`],
//! `Purpose::Stop`, and the purposes with which a client reconnects must stay as they are.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::client::ask_running;
use super::socket::{self, Purpose};
use crate::home::Home;
use crate::problem::{Context, Problem, Result};

/// The one that stops may have a place to save, and the one that starts a journal to migrate.
const LIMIT: Duration = Duration::from_secs(60);

/// The controller that has a home.
#[derive(Debug, Deserialize)]
pub struct Holder {
    pid: u32,
    pub version: String,
}

impl Holder {
    pub async fn of(home: &Home) -> Option<Self> {
        ask_running(home, &Purpose::Status).await.ok()?
    }

    fn is_of_this_release(&self) -> bool {
        self.version == env!("CARGO_PKG_VERSION")
    }

    /// Has `program`, a copy of this one, take over, and waits until it answers.
    pub async fn replace(&self, home: &Home, program: &Path) -> Result<()> {
        let mut successor = socket::spawn_controller(program, home, &["--take-over"])?;
        let deadline = Instant::now() + LIMIT;
        while Instant::now() < deadline {
            let now = Self::of(home).await;
            if now.is_some_and(|now| now.pid != self.pid && now.is_of_this_release()) {
                return Ok(());
            }
            if matches!(successor.status(), Ok(Some(status)) if !status.success()) {
                return Err(socket::failure(home));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Err(still_running())
    }
}

/// Takes the home's lock, unless another controller is to keep it.
pub(super) async fn claim(home: &Home, lock: &File, takes_over: bool) -> Result<bool> {
    let (deadline, mut has_stopped_one) = (Instant::now() + LIMIT, false);
    while Instant::now() < deadline {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if takes_over => {}
            Err(TryLockError::WouldBlock) => return Ok(false),
            locked => {
                return locked
                    .map(|()| true)
                    .context("Cannot lock placeguard's home");
            }
        }
        // A client that loses its controller starts another at once, perhaps of its own release.
        match Holder::of(home).await {
            Some(holder) if has_stopped_one && holder.is_of_this_release() => return Ok(false),
            Some(_) => {
                let _ = ask_running::<()>(home, &Purpose::Stop).await;
                has_stopped_one = true;
            }
            None => tokio::time::sleep(Duration::from_millis(1)).await,
        }
    }
    Err(still_running())
}

fn still_running() -> Problem {
    Problem::new("The older placeguard is still running in the background.")
        .hint("Close your MCP clients, wait a few seconds, and open them again.")
}
