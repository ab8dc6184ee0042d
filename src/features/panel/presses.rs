//! Keeps each panel up to date, and carries its presses out. A press is a person's act, and is journalled as one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::view::{self, Lists};
use crate::features::admin::actions::{Action, Extent, USUAL_TIMED_APPROVAL, Via, perform_apart};
use crate::features::undo::{Request, Status, Undo};
use crate::home::Home;
use crate::journal::JournalWriter;
use crate::kernel::gate::{Modes, TimedApproval};
use crate::problem::{Problem, Result};
use crate::studio::plugin::{Hub, Press};

/// Commands in other processes change the mode and the journal, so both are looked at this often.
const REFRESH_TIME: Duration = Duration::from_millis(400);

pub struct Panels {
    pub home: Home,
    pub journal: Arc<JournalWriter>,
    pub plugins: Arc<Hub>,
    pub undo: Arc<Undo>,
}

impl Panels {
    pub async fn run(self: Arc<Self>, mut presses: mpsc::Receiver<Press>) {
        // What became of the last press, by Studio.
        let mut notices = HashMap::new();
        // An undo may wait long for its turn, and Safe must not wait behind it.
        let mut acts = JoinSet::new();
        loop {
            tokio::select! {
                Some(press) = presses.recv() => {
                    let panels = Arc::clone(&self);
                    acts.spawn(async move {
                        let window = press.peer.window();
                        let said = panels.press(&press.act).await;
                        (window.id, said.unwrap_or_else(|problem| problem.to_string()))
                    });
                    continue;
                }
                Some(Ok((studio, said))) = acts.join_next() => drop(notices.insert(studio, said)),
                () = self.plugins.arrivals.notified() => {}
                () = tokio::time::sleep(REFRESH_TIME) => {}
            }
            self.draw(&notices).await;
        }
    }

    async fn draw(&self, notices: &HashMap<String, String>) {
        let peers = self.plugins.peers();
        if peers.is_empty() {
            return;
        }
        let lists = self.journal.run(Lists::read).await;
        let (modes, timed) = (Modes::in_force(&self.home), TimedApproval::all(&self.home));
        for peer in peers {
            let window = peer.window();
            let notice = notices.get(&window.id).map_or("", String::as_str);
            peer.show(view::draw(&window, &modes, &timed, notice, &lists));
        }
    }

    async fn press(&self, button: &str) -> Result<String> {
        let (verb, id) = button.split_once(' ').unwrap_or((button, ""));
        let approve = |id, extent| Action::Approve { id, extent };
        let act = match (verb, id.parse::<i64>()) {
            ("safe", _) => Action::Safe {
                studio: None,
                lock: false,
            },
            ("edit", _) => Action::Edit {
                studio: None,
                duration: None,
                unlock: false,
                allow: Default::default(),
                away: false,
            },
            ("approve", Ok(id)) => approve(id, Extent::Once),
            ("approve-call", Ok(id)) => approve(id, Extent::RestOfCall),
            ("approve-kind", Ok(id)) => approve(id, Extent::For(USUAL_TIMED_APPROVAL)),
            ("deny", Ok(id)) => Action::Deny { id },
            ("undo", Ok(id)) => return self.undo_from_panel(id).await,
            _ => return Err(Problem::new("That button is not known.")),
        };
        let done = perform_apart(&self.home, Via::Panel, act).await?;
        Ok(match done.warning {
            Some(warning) => format!("{}\nWarning: {warning}", done.said),
            None => done.said,
        })
    }

    async fn undo_from_panel(&self, id: i64) -> Result<String> {
        let request = Request {
            ids: vec![id],
            attended: true,
            ..Request::default()
        };
        let report = self.undo.run(&request, &CancellationToken::new()).await?;
        let said = report.describe(false);
        let said = said.lines().take(3).collect::<Vec<_>>().join("\n");
        Ok(match report.status {
            Status::Undone => said,
            Status::Partial => format!("{said}\nSee `placeguard audit show {id}`."),
            _ => format!("{said}\nTo continue, run `placeguard undo {id}` in a terminal."),
        })
    }
}
