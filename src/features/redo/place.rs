//! Which open places have been reopened, and which records are theirs.

use std::sync::Arc;

use tokio::time::Instant;

use super::rows::Row;
use crate::features::undo::Request;
use crate::model::Place;
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};
use crate::studio::locate::{self, OpenPlace, list};
use crate::studio::{Attachment, Bridges};

/// An open place that has records from a session which has ended.
pub(super) struct Reopened {
    /// Keeps its bridge running.
    _bridge: Arc<Attachment>,
    pub open: OpenPlace,
    /// When Studio is to give up comparing, because nobody waits any longer.
    pub deadline: Option<Instant>,
    /// The place as the latest of those records has it.
    earlier: Place,
    /// The sessions of the other open windows.
    others: Vec<String>,
}

/// The open places, each with a bridge that reaches it.
pub(super) type Reachable = Vec<(Arc<Attachment>, OpenPlace)>;

fn is_same(one: &Place, other: &Place) -> bool {
    (one.place_id, &one.file) == (other.place_id, &other.file)
        && (one.has_id() || one.name == other.name)
}

fn was_beside(one: &Place, other: &Place) -> bool {
    let lists = |one: &Place, other: &Place| other.studio.iter().any(|id| one.beside.contains(id));
    one.session != other.session && (lists(one, other) || lists(other, one))
}

impl Reopened {
    pub fn session(&self) -> &str {
        &self.open.identity.place.session
    }

    pub fn name(&self) -> &str {
        &self.open.studio.window.name
    }

    /// An unpublished place has no id, so only a person can say that it is the same one.
    pub fn is_certain(&self) -> bool {
        self.earlier.has_id()
    }

    pub fn is_alone(&self) -> bool {
        self.others.is_empty()
    }

    fn could_hold(&self, place: &Place) -> bool {
        let was_here = is_same(place, &self.earlier) || self.open.could_be(place, None);
        was_here && !self.open.was_beside(place) && !self.others.contains(&place.session)
    }

    /// The rows of this place. Two windows that were open side by side are never mixed.
    pub fn own(&self, mut rows: Vec<Row>) -> Result<Vec<Row>> {
        rows.retain(|row| row.place.session == self.session() || self.could_hold(&row.place));
        let is_twins = |row: &Row| {
            row.place.session != self.session() && was_beside(&row.place, &self.earlier)
        };
        if (rows.iter()).any(|row| row.wanted && row.has_changes() && is_twins(row)) {
            return Err(Problem::new(format!(
                "Two Studios that could each be {} were open at the same time, so placeguard \
                 cannot tell which records to redo.",
                self.name()
            ))
            .hint(
                "Give the ids of the records to redo. `placeguard audit show ID` says which \
                Studio a record came from.",
            ));
        }
        rows.retain(|row| !is_twins(row));
        Ok(rows)
    }
}

/// The rows that are asked for and whose Studio has closed, newest first.
fn orphans<'a>(rows: &'a [Row], places: &Reachable) -> Vec<&'a Row> {
    let is_open = |row: &Row| {
        (places.iter()).any(|(_, open)| open.identity.place.session == row.place.session)
    };
    let counts = |row: &Row| row.wanted && (row.has_changes() || row.is_unrecorded());
    let closed = rows.iter().rev().filter(|row| counts(row) && !is_open(row));
    closed.collect()
}

/// A window that the request chooses, and that has no records under its own name, is taken for the
/// latest unpublished place. If it is published, that must have been asked for by id.
pub(super) fn reopened(places: Reachable, rows: &[Row], request: &Request) -> Vec<Reopened> {
    let selector = request.studio.as_deref();
    let orphans = orphans(rows, &places);
    let sessions = places.iter().map(|(_, open)| &open.identity.place.session);
    let sessions = Vec::from_iter(sessions.cloned());
    let chosen = places.into_iter().filter(|(_, open)| {
        selector.is_none_or(|selector| StudioSelector::from(&open.studio.window).is(selector))
    });
    let found = chosen.filter_map(|(attachment, open)| {
        let latest = |selector| (orphans.iter()).find(|row| open.could_be(&row.place, selector));
        let may_be_renamed = open.identity.place.place_id == 0 || !request.ids.is_empty();
        let renamed = selector.filter(|_| may_be_renamed);
        let earlier = latest(None).or_else(|| latest(renamed))?.place.clone();
        let mut others = sessions.clone();
        others.retain(|session| *session != open.identity.place.session);
        Some(Reopened {
            _bridge: attachment,
            open,
            deadline: None,
            earlier,
            others,
        })
    });
    found.collect()
}

/// What the bridges that are running reach. It starts none.
pub(super) async fn reachable(bridges: &Bridges, afresh: bool) -> Reachable {
    let mut places = Reachable::new();
    for attachment in bridges.attached() {
        let link = &attachment.link;
        if link.bridge.uptime().is_err() || link.adapter().is_err() {
            continue;
        }
        for open in locate::all(link, afresh).await.unwrap_or_default() {
            let session = &open.identity.place.session;
            if !(places.iter()).any(|(_, known)| known.identity.place.session == *session) {
                places.push((Arc::clone(&attachment), open));
            }
        }
    }
    places
}

/// The reopened places that a request concerns, for which it may start a bridge. There are
/// none if the Studios of its records are all still open.
pub(super) async fn seek_reopened(
    bridges: &Bridges,
    rows: &[Row],
    request: &Request,
) -> Result<Vec<Reopened>> {
    let mut started = None;
    loop {
        let places = reachable(bridges, true).await;
        let Some(&latest) = orphans(rows, &places).first() else {
            return Ok(Vec::new());
        };
        let windows = places.iter().map(|(_, open)| &open.studio.window);
        let windows = Vec::from_iter(windows.cloned());
        let found = reopened(places, rows, request);
        if !found.is_empty() {
            return Ok(found);
        }
        if started.is_some() {
            let name = &latest.place.name;
            let is_unknown =
                |chosen: &&str| !windows.iter().any(|it| StudioSelector::from(it).is(chosen));
            let name = request.studio.as_deref().filter(is_unknown).unwrap_or(name);
            return Err(match windows.is_empty() {
                true => Problem::new(format!("{name} is not open: no Studio is connected."))
                    .hint("Open it in Studio, then try again."),
                false => Problem::new(format!("{name} is not open. These places are open:{}", list(&windows)))
                    .hint("Open it in Studio. If it is unpublished and has another name now, choose it with `placeguard redo --studio STUDIO`."),
            });
        }
        let bridge = bridges.spec_for(latest.summary.bridge.as_deref())?;
        let attachment = bridges.attach(bridge).await;
        attachment.await_studio().await;
        // Says why, if the bridge does not start.
        attachment.link.windows().await?;
        started = Some(attachment);
    }
}
