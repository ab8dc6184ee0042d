//! `placeguard audit reset`.

use std::fs::File;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use crate::cli::person::Presence;
use crate::cli::progress;
use crate::cli::stdout::{json_line, print};
use crate::config::Config;
use crate::front::client;
use crate::front::socket::Purpose;
use crate::home::{CONTROLLER_LOCK, Home};
use crate::journal::Journal;
use crate::problem::{Context, Problem, Result};
use crate::text;

/// A headless Studio may take half of this to save its place.
const STOP_LIMIT: Duration = Duration::from_secs(60);

pub fn run(home: &Home, yes: bool, json: bool) -> Result<ExitCode> {
    let act = "Starting a new journal";
    let presence = Presence::here(&Config::load(home)?).unless_absent(act)?;
    let checked = Journal::open(home).and_then(|journal| super::verify::check(&journal, None));
    let Err(damage) = Journal::require_sound(home) else {
        checked?;
        return Err(Problem::new("The journal is intact, and stays as it is.")
            .hint("To drop old records, use `placeguard audit prune`."));
    };
    if !yes {
        eprintln!("{}", text::escape(&damage.cause));
    }
    let question = "Move it away and start a new one? Its records can then no longer be undone.";
    if !presence.confirm(act, &damage.cause, &[question], yes)? {
        return Err(Problem::new("Nothing was changed."));
    }
    let _no_controller = progress::during("Stopping the controller", || {
        crate::cli::block_on(keep_controllers_out(home))
    })?;
    let folder = Journal::reset(home)?;
    print(&match json {
        true => json_line(&json!({ "moved_to": folder.to_string_lossy() }))?,
        false => format!(
            "A new journal has begun. The damaged one is in {}.\n",
            text::escape(&folder.display().to_string())
        ),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Stops the controller, which has the file open and knows its records by id. Its clients start
/// another once the lock that this gives has been dropped.
async fn keep_controllers_out(home: &Home) -> Result<File> {
    const DOING: &str = "Cannot stop the controller";
    let lock = File::create(home.file(CONTROLLER_LOCK)).context(DOING)?;
    let mut locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
    let stop = async {
        loop {
            let _ = client::ask_running::<()>(home, &Purpose::Stop).await;
            if let Ok(lock) = tokio::time::timeout(Duration::from_millis(200), &mut locked).await {
                return lock.context(DOING)?.context(DOING);
            }
        }
    };
    tokio::time::timeout(STOP_LIMIT, stop)
        .await
        .context(DOING)?
}
