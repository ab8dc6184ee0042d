//! Controllers: named programs that stay in a playtest.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Done;
use super::action::{Dm, Install};
use super::program::{End, Notes, Program};
use super::stage::Stage;
use super::store::{Store, Stored};
use crate::events::EventKind;
use crate::problem::Problem;
use crate::rpc::{ToolResult, object};
use crate::studio::runtime::{Ending, Performance, Role};

/// It ends with its lease long before.
const LIFETIME: Duration = Duration::from_hours(24 * 365);
const MOST_CONTROLLERS: usize = 32;
const MOST_FAILING_SHOWN: usize = 20;

pub struct Installed {
    pub name: String,
    pub dm: Dm,
    notes: Arc<Mutex<Notes>>,
    uninstall: CancellationToken,
    over: CancellationToken,
    /// Why it no longer runs.
    ended: Mutex<Option<String>>,
}

impl Installed {
    pub fn is_running(&self) -> bool {
        !self.over.is_cancelled()
    }

    fn to_json(&self) -> Value {
        let notes = self.notes.lock();
        let with = |wanted| notes.results.iter().filter(move |(_, ok)| **ok == wanted);
        let failing = with(false).map(|(name, _)| name).take(MOST_FAILING_SHOWN);
        let mut body = object(json!({
            "name": self.name,
            "dm": self.dm,
            "running": self.is_running(),
            "passing": with(true).count(),
            "failing": Vec::from_iter(failing),
        }));
        body.extend((self.ended.lock().clone()).map(|why| ("ended".to_owned(), why.into())));
        body.into()
    }
}

impl Stage {
    pub async fn install(&self, install: Install) -> Done {
        let (name, dm, cursor) = (&install.name, &install.dm, self.cursor());
        let mut body = json!({ "name": name, "dm": dm, "running": false });
        let waits = install.persist == Some(true) && !self.peers().await.contains(dm);
        if !waits {
            let running = self.run_controller(&install).await?;
            body = json!({ "name": name, "dm": dm, "running": running, "cursor": cursor });
            self.stay_for_shell();
        }
        let persisted = self.persist(install).map_err(|problem| match waits {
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

    /// With no word on it, a controller that is persisted stays so, with its new code.
    fn persist(&self, install: Install) -> Result<bool, Problem> {
        let store = Store::of(&self.controller.home, &self.edit);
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
                client: self.checked.call().client.clone(),
                entry: self.entry.clone(),
            })?;
        } else if install.persist.is_some() {
            store.remove(is_it)?;
        }
        Ok(wanted)
    }

    /// Says whether it still runs.
    async fn run_controller(&self, install: &Install) -> Done<bool> {
        let (name, dm) = (&install.name, &install.dm);
        self.remove_controllers(name, Some(dm)).await;
        {
            let mut all = self.memory.controllers.lock();
            if all.len() >= MOST_CONTROLLERS {
                all.retain(|other| other.is_running());
            }
            if all.len() >= MOST_CONTROLLERS {
                let cause = format!("{MOST_CONTROLLERS} controllers run already.");
                return Err(Problem::new(cause).hint("Uninstall some.").into());
            }
        }
        let performance = Performance {
            role: Role::Controller,
            code: install.code.clone(),
            arguments: install.args.clone(),
            name: Some(name.to_owned()),
            limit: LIFETIME,
        };
        let mut program = self.perform(dm, performance).await?;
        if program.has_ended() {
            return match program.attend(&self.cancel).await {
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
        self.memory.controllers.lock().push(Arc::clone(&installed));
        tokio::spawn(self.clone().keep(program, installed));
        Ok(true)
    }

    async fn keep(self, mut program: Program, installed: Arc<Installed>) {
        let _over = installed.over.clone().drop_guard();
        let end = program.attend(&installed.uninstall).await;
        let (name, dm) = (&installed.name, installed.dm.to_string());
        if let End::Cancelled | End::Gone = end {
            let mut all = self.memory.controllers.lock();
            all.retain(|other| !Arc::ptr_eq(other, &installed));
            return;
        }
        let (kind, why) = match is_done(&end) {
            true => (EventKind::Milestone, "It is done.".to_owned()),
            false => (EventKind::Error, end.problem().to_string()),
        };
        if let End::Finished(summary) = &end
            && matches!(summary.ending, Ending::Needs(_) | Ending::Refused { .. })
        {
            self.record_stop(&end.problem().cause);
        }
        let message = format!("Controller {name} ended. {why}");
        self.emit(kind, &dm, message, json!({ "controller": name }));
        *installed.ended.lock() = Some(why);
    }

    /// Ends those of a name, and says how many there were.
    async fn remove_controllers(&self, name: &str, dm: Option<&Dm>) -> usize {
        let is_it = |it: &mut Arc<Installed>| it.name == name && dm.is_none_or(|dm| it.dm == *dm);
        let removed: Vec<_> = (self.memory.controllers.lock().extract_if(.., is_it)).collect();
        for installed in &removed {
            installed.uninstall.cancel();
            installed.over.cancelled().await;
        }
        removed.len()
    }

    pub async fn uninstall(&self, name: &str, dm: Option<&Dm>) -> Done {
        let store = Store::of(&self.controller.home, &self.edit);
        let forgotten = store.remove(|it| it.name == name && dm.is_none_or(|dm| it.dm == *dm));
        match (self.remove_controllers(name, dm).await, forgotten?) {
            (0, 0) => {
                let problem = Problem::new(format!("There is no controller named {name:?}."));
                Err(problem.hint("`list` shows those that there are.").into())
            }
            (uninstalled, forgotten) => Ok(ToolResult::data(
                json!({ "uninstalled": uninstalled, "forgotten": forgotten }),
            )),
        }
    }

    /// For when no test runs: what is left is of the last one.
    pub async fn forget_controllers(&self) {
        for installed in self.memory.controllers.lock().drain(..) {
            installed.uninstall.cancel();
        }
        self.memory.restored.lock().await.clear();
    }

    pub fn controllers(&self) -> Vec<Value> {
        let all = self.memory.controllers.lock();
        all.iter().map(|installed| installed.to_json()).collect()
    }

    pub fn list(&self) -> Done {
        let stored = Store::of(&self.controller.home, &self.edit).load()?;
        let persisted = stored
            .iter()
            .map(|it| json!({ "name": it.name, "dm": it.dm }));
        Ok(ToolResult::data(json!({
            "controllers": self.controllers(),
            "persisted": Vec::from_iter(persisted),
        })))
    }
}

/// Whether it called `ctx.done`.
fn is_done(end: &End) -> bool {
    matches!(end, End::Finished(summary)
        if !summary.halted && matches!(summary.ending, Ending::Returned(_)))
}
