//! Playtest scripts: named programs that stay in a playtest.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::action::{Dm, Install};
use super::failure::Done;
use super::memory::Installed;
use super::program::{End, Program, perform};
use super::stage::Stage;
use super::store::{Store, Stored};
use crate::events::EventKind;
use crate::problem::Problem;
use crate::rpc::{ToolResult, object};
use crate::studio::runtime::{Ending, Performance, Role};

/// It ends with its playtest long before.
const LIFETIME: Duration = Duration::from_hours(24 * 365);
const MOST_SCRIPTS: usize = 32;

pub async fn install(stage: &Stage, install: Install) -> Done {
    let (name, dm, cursor) = (&install.name, &install.dm, stage.cursor());
    let mut body = json!({ "name": name, "dm": dm, "running": false });
    let waits = install.persist == Some(true) && !stage.peers().await.contains(dm);
    if !waits {
        let running = run_script(stage, &install).await?;
        body = json!({ "name": name, "dm": dm, "running": running, "cursor": cursor });
        stage.stay_for_shell();
    }
    let persisted = persist(stage, install).map_err(|problem| match waits {
        true => problem,
        false => Problem {
            cause: format!("It was installed, but not persisted. {}", problem.cause),
            ..problem
        },
    })?;
    let mut body = object(body);
    body.insert("persisted".to_owned(), persisted.into());
    Ok(ToolResult::data(body.into()))
}

/// With no word on it, a script that is persisted stays so, with its new code.
fn persist(stage: &Stage, install: Install) -> Result<bool, Problem> {
    let store = Store::of(&stage.playtests.home, &stage.edit);
    let is_it = |stored: &Stored| stored.name == install.name && stored.dm == install.dm;
    let wanted = match install.persist {
        Some(wanted) => wanted,
        None => store.load().is_ok_and(|all| all.iter().any(is_it)),
    };
    if wanted {
        store.put(Stored {
            name: install.name,
            dm: install.dm,
            code: install.code,
            args: install.args,
            client: stage.checked.call().client.clone(),
            entry: stage.entry.clone(),
        })?;
    } else if install.persist.is_some() {
        store.remove(is_it)?;
    }
    Ok(wanted)
}

/// Says whether it still runs.
async fn run_script(stage: &Stage, install: &Install) -> Done<bool> {
    let (name, dm) = (&install.name, &install.dm);
    remove_scripts(stage, name, Some(dm)).await;
    {
        let mut all = stage.memory.scripts.lock();
        if all.len() >= MOST_SCRIPTS {
            all.retain(|other| other.is_running());
        }
        if all.len() >= MOST_SCRIPTS {
            let cause =
                format!("{MOST_SCRIPTS} playtest scripts are already running, which is the limit.");
            return Err(Problem::new(cause).hint("Uninstall some.").into());
        }
    }
    let performance = Performance {
        role: Role::Script,
        code: install.code.clone(),
        arguments: install.args.clone(),
        name: Some(name.to_owned()),
        limit: LIFETIME,
    };
    let mut program = perform(stage, dm, performance).await?;
    program.consult().await.map_err(End::failure)?;
    program.is_installed = true;
    if program.has_ended() {
        return match program.attend(&stage.cancel).await {
            end if is_done(&end) => Ok(false),
            end => Err(end.failure()),
        };
    }
    let installed = Arc::new(Installed {
        name: name.clone(),
        dm: dm.clone(),
        notes: Arc::clone(&program.notes),
        uninstall: CancellationToken::new(),
        over: CancellationToken::new(),
        ended: Mutex::default(),
    });
    stage.memory.scripts.lock().push(Arc::clone(&installed));
    tokio::spawn(keep(stage.clone(), program, installed));
    Ok(true)
}

async fn keep(stage: Stage, mut program: Program, installed: Arc<Installed>) {
    let _over = installed.over.clone().drop_guard();
    let end = program.attend(&installed.uninstall).await;
    let (name, dm) = (&installed.name, installed.dm.to_string());
    if let End::Cancelled | End::Gone = end {
        let mut all = stage.memory.scripts.lock();
        all.retain(|other| !Arc::ptr_eq(other, &installed));
        return;
    }
    let (kind, why) = match is_done(&end) {
        true => (EventKind::Milestone, "It is done.".to_owned()),
        false => (EventKind::Error, end.problem().to_string()),
    };
    if matches!(&end, End::Unapproved(_))
        || matches!(&end, End::Finished(summary) if matches!(summary.ending, Ending::Needs(_) | Ending::Refused { .. }))
    {
        stage.record_stop(&end.problem().cause);
    }
    let message = format!("Playtest script {name} ended. {why}");
    stage.emit(kind, &dm, message, json!({ "controller": name }));
    *installed.ended.lock() = Some(why);
}

/// Ends those of a name, and says how many there were.
async fn remove_scripts(stage: &Stage, name: &str, dm: Option<&Dm>) -> usize {
    let is_it = |it: &mut Arc<Installed>| it.name == name && dm.is_none_or(|dm| it.dm == *dm);
    let removed: Vec<_> = (stage.memory.scripts.lock().extract_if(.., is_it)).collect();
    for installed in &removed {
        installed.uninstall.cancel();
        installed.over.cancelled().await;
    }
    removed.len()
}

pub async fn uninstall(stage: &Stage, name: &str, dm: Option<&Dm>) -> Done {
    let store = Store::of(&stage.playtests.home, &stage.edit);
    let forgotten = store.remove(|it| it.name == name && dm.is_none_or(|dm| it.dm == *dm));
    match (remove_scripts(stage, name, dm).await, forgotten?) {
        (0, 0) => {
            let problem = Problem::new(format!("There is no playtest script named {name:?}."));
            Err(problem
                .hint("Use the action `list` to see their names.")
                .into())
        }
        (uninstalled, forgotten) => Ok(ToolResult::data(
            json!({ "uninstalled": uninstalled, "forgotten": forgotten }),
        )),
    }
}

pub fn list(stage: &Stage) -> Done {
    let stored = Store::of(&stage.playtests.home, &stage.edit).load()?;
    let persisted = stored
        .iter()
        .map(|it| json!({ "name": it.name, "dm": it.dm }));
    Ok(ToolResult::data(json!({
        "controllers": stage.memory.listed_scripts(),
        "persisted": Vec::from_iter(persisted),
    })))
}

/// Whether it called `ctx.done`.
fn is_done(end: &End) -> bool {
    matches!(end, End::Finished(summary)
        if !summary.halted && matches!(summary.ending, Ending::Returned(_)))
}
