//! What the reopened places lack, for `placeguard audit`. It changes nothing.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::backlog::Backlog;
use super::history::History;
use super::place::{Reopened, reachable, reopened};
use super::plan::Plan;
use super::report::{Missing, RedoStatus};
use super::rows::{self, Row};
use crate::features::undo::Request;
use crate::journal::JournalWriter;
use crate::problem::{Problem, Result};
use crate::studio::Bridges;

/// A glance is over once this many records have come since a place was reopened.
const GLANCE_DEPTH: usize = 300;

/// How long a glance may take. A person is waiting for a listing.
pub const GLANCE_TIME: Duration = Duration::from_secs(3);

/// As far as the running bridges can say at once.
pub(super) async fn glance(journal: &JournalWriter, bridges: &Bridges) -> Vec<Missing> {
    let (deadline, request) = (Instant::now() + GLANCE_TIME, Request::default());
    let find = async {
        let rows = rows::load(journal, &request, GLANCE_DEPTH).await.ok()?;
        rows.iter().find(|row| row.has_changes())?;
        Some(reopened(reachable(bridges, false).await, &rows, &request))
    };
    let places = timeout_at(deadline, find).await.ok().flatten();
    let mut all = Vec::new();
    for mut place in places.unwrap_or_default() {
        place.deadline = Some(deadline);
        let look = async {
            let rows = rows::load(journal, &request, rows::DEPTH).await?;
            in_place(journal, &place, rows).await
        };
        let late = |_| Err(Problem::new("Studio did not answer in time."));
        let found = timeout_at(deadline, look).await.unwrap_or_else(late);
        all.push(found.unwrap_or_else(|problem| Missing {
            problem: Some(problem.cause),
            ..unexamined(&place)
        }));
    }
    all
}

pub(super) async fn in_place(
    journal: &JournalWriter,
    place: &Reopened,
    rows: Vec<Row>,
) -> Result<Missing> {
    let history = History::of(journal, place, rows).await?;
    let backlog = Backlog::of(&history, place.session(), &[]);
    let mut records = Plan::of(place, backlog.pending).await?.statuses();
    let rows = records.keys().filter_map(|id| history.row(*id));
    let since = rows.map(|row| row.sent).min();
    records.extend(
        backlog
            .reverted
            .iter()
            .map(|id| (*id, RedoStatus::Reverted)),
    );
    Ok(Missing {
        since,
        records,
        ..unexamined(place)
    })
}

fn unexamined(place: &Reopened) -> Missing {
    Missing {
        place: place.name().to_owned(),
        studio: (!place.is_alone()).then(|| place.open.studio.window.id.clone()),
        certain: place.is_certain(),
        ..Missing::default()
    }
}
