//! What a listing says of the records that a reopened place lacks.

use std::time::Duration;

use jiff::Timestamp;

use crate::cli::progress;
use crate::features::redo::{GLANCE_TIME, Missing, RedoStatus, which};
use crate::features::undo::Request;
use crate::front::client;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::problem::Result;
use crate::text;

/// What the controller may take to answer, besides the glance itself.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct MissingWrites(Vec<Missing>);

impl MissingWrites {
    /// What a running controller can say at once. Any trouble leaves the listing as it would be without one.
    pub fn at_a_glance(home: &Home) -> Self {
        let missing = crate::cli::block_on(async {
            let limit = GLANCE_TIME + MARGIN;
            let asked = tokio::time::timeout(limit, client::ask_running(home, &Purpose::Glance));
            asked.await.unwrap_or(Ok(None))
        });
        Self(missing.ok().flatten().unwrap_or_default())
    }

    /// It may start the controller and a bridge.
    pub fn in_full(home: &Home, since: Option<Timestamp>) -> Result<Self> {
        let request = Request {
            since,
            ..Request::default()
        };
        let ask = || crate::cli::block_on(client::ask(home, &Purpose::Missing(request)));
        progress::during("Looking for lost changes", ask).map(Self)
    }

    pub fn of(&self, id: i64) -> Option<RedoStatus> {
        self.0
            .iter()
            .find_map(|missing| missing.records.get(&id).copied())
    }

    pub fn oldest(&self) -> Option<i64> {
        let firsts = self
            .0
            .iter()
            .filter_map(|missing| missing.records.keys().next());
        firsts.min().copied()
    }

    pub fn is_any_reopened(&self) -> bool {
        !self.0.is_empty()
    }

    /// What goes before the change in a record's row.
    pub fn mark(&self, id: i64) -> &'static str {
        match self.of(id) {
            None => "",
            Some(RedoStatus::Redoable) => "[lacking] ",
            Some(RedoStatus::Conflict) => "[conflict] ",
            Some(RedoStatus::Lost) => "[lost] ",
            Some(RedoStatus::Reverted) => "[reverted] ",
        }
    }

    /// A line for each place that lacks anything.
    pub fn closing(&self) -> String {
        let lines = self.0.iter().filter_map(closing);
        let lines = lines.map(|line| format!("{}\n", text::shown(&line)));
        lines.collect()
    }
}

fn closing(missing: &Missing) -> Option<String> {
    let place = &missing.place;
    if let Some(problem) = &missing.problem {
        return Some(format!(
            "{place} has been reopened. {problem} To see what it lacks: placeguard audit --lacking"
        ));
    }
    let among = |statuses: &[RedoStatus]| {
        let records = missing.records.iter();
        Vec::from_iter(records.filter_map(|(id, it)| statuses.contains(it).then_some(*id)))
    };
    let (redoable, blocked) = (
        among(&[RedoStatus::Redoable]),
        among(&[RedoStatus::Conflict, RedoStatus::Lost]),
    );
    // With a T for the space, a date needs no quotes in any shell.
    let mut command = format!(
        "placeguard redo --since {}",
        text::when(missing.since?).replace(' ', "T")
    );
    command.extend(missing.studio.iter().map(|id| format!(" --studio {id}")));
    let reopened = match missing.certain {
        true => format!("{place} has been reopened, and"),
        false => format!("If the open {place} is the same place reopened, it"),
    };
    let them = if redoable.len() == 1 { "it" } else { "them" };
    Some(match (redoable.is_empty(), blocked.is_empty()) {
        (false, true) => format!(
            "{reopened} lacks {}. To apply {them} again: {command}",
            which(&redoable)
        ),
        (false, false) => format!(
            "{reopened} lacks {}, and differs from {}. To apply what fits: {command} --partial",
            which(&redoable),
            which(&blocked)
        ),
        (true, _) => format!(
            "{reopened} differs from {}. To see how: {command} --dry-run",
            which(&blocked)
        ),
    })
}
