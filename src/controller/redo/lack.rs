//! What the reopened places lack, for `placeguard audit`. It changes nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::backlog::Backlog;
use super::place::{Reopened, reopened};
use super::plan::Plan;
use super::report::{Missing, RedoStatus};
use super::rows::{self, Row};
use crate::controller::Controller;
use crate::controller::undo::Request;
use crate::problem::{Problem, Result};

/// A glance is over once this many records have come since a place was reopened.
const GLANCE_DEPTH: usize = 300;

impl Controller {
    /// How long a glance may take. A person is waiting for a listing.
    pub const GLANCE_TIME: Duration = Duration::from_secs(3);

    /// It may start a bridge, and waits for Studio.
    pub async fn lacking(self: &Arc<Self>, request: &Request) -> Result<Vec<Missing>> {
        let rows = self.rows(request, rows::DEPTH).await?;
        let mut lacks = Vec::new();
        for place in self.seek_reopened(&rows, request).await? {
            lacks.push(self.lack_of(&place, rows.clone()).await?);
        }
        Ok(lacks)
    }

    /// The same, as far as the running bridges can say at once.
    pub async fn glance(&self) -> Vec<Missing> {
        let (deadline, request) = (Instant::now() + Self::GLANCE_TIME, Request::default());
        let find = async {
            let rows = self.rows(&request, GLANCE_DEPTH).await.ok()?;
            rows.iter().find(|row| row.has_changes())?;
            Some(reopened(self.reachable(false).await, &rows, &request))
        };
        let places = timeout_at(deadline, find).await.ok().flatten();
        let mut lacks = Vec::new();
        for mut place in places.unwrap_or_default() {
            place.deadline = Some(deadline);
            let look = async {
                let rows = self.rows(&request, rows::DEPTH).await?;
                self.lack_of(&place, rows).await
            };
            let late = |_| Err(Problem::new("Studio did not answer at once."));
            let found = timeout_at(deadline, look).await.unwrap_or_else(late);
            lacks.push(found.unwrap_or_else(|problem| Missing {
                problem: Some(problem.cause),
                ..unexamined(&place)
            }));
        }
        lacks
    }

    async fn lack_of(&self, place: &Reopened, rows: Vec<Row>) -> Result<Missing> {
        let history = self.history(place, rows).await?;
        let backlog = Backlog::of(&history, place.session(), &[]);
        let mut records = Plan::of(place, backlog.pending).await?.standings();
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
}

fn unexamined(place: &Reopened) -> Missing {
    Missing {
        place: place.name().to_owned(),
        studio: (!place.is_alone()).then(|| place.open.destination.window.id.clone()),
        certain: place.is_certain(),
        ..Missing::default()
    }
}
