//! Reaching the place that an undo is for, which may mean starting its bridge.

use std::collections::HashSet;
use std::sync::Arc;

use super::request::Request;
use crate::model::{Place, Record};
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};
use crate::studio::locate::{self, Found, OpenPlace};
use crate::studio::places::{self, PlaceChoice};
use crate::studio::{Attachment, Bridges};
use crate::text;

/// The one open place that all the records belong to, and whether that is certain.
pub(super) async fn open_place(
    bridges: &Bridges,
    records: &[Record],
    request: &Request,
) -> Result<(Arc<Attachment>, OpenPlace, bool)> {
    let newest = records
        .first()
        .ok_or_else(|| Problem::new("There is nothing to undo."))?;
    let attachment = bridges
        .attach(bridges.spec_for(newest.intent.bridge.as_deref())?)
        .await;
    attachment.await_studio().await;
    let mut placed = Vec::from_iter(
        (records.iter()).filter_map(|record| Some((record, record.intent.place.as_ref()?))),
    );
    let mut seen = HashSet::new();
    placed.retain(|(_, place)| seen.insert(&place.session));
    let several_places = || several_places(placed.iter().map(|(_, place)| *place));

    let (mut found, mut certain) = (None::<OpenPlace>, true);
    for &(record, place) in &placed {
        let open = locate::find(&attachment.link, place, request.studio.as_deref()).await;
        // Another bridge may have it open.
        let is_other = |(other, theirs): &(&Record, &Place)| {
            !places::is_same(place, theirs)
                || (!place.has_id() && other.intent.bridge != record.intent.bridge)
        };
        if open.is_err() && placed.iter().any(is_other) {
            return Err(several_places());
        }
        let open = match open? {
            Found::Open(open) | Found::Reopened(open) => open,
            Found::Likely(open) => {
                certain &= request.confirmed.as_ref() == Some(&open.identity.place.session);
                open
            }
        };
        if found.is_some_and(|other| other.vm.window.id != open.vm.window.id) {
            return Err(several_places());
        }
        found = Some(open);
    }
    let open =
        found.ok_or_else(|| Problem::new("The records do not say which place they changed."))?;
    Ok((attachment, open, certain))
}

fn several_places<'a>(all: impl Iterator<Item = &'a Place>) -> Problem {
    let all = Vec::from_iter(all);
    let mut choices = Vec::from_iter(
        places::recorded(all.iter().copied())
            .into_iter()
            .map(|it| it.1),
    );
    // Unpublished places of one name, on two bridges.
    if choices.len() < 2 {
        choices = places::choices(&Vec::from_iter(all.into_iter().map(StudioSelector::of)));
    }
    let each = choices.iter().map(|PlaceChoice { name, studio }| {
        format!(
            "\n  {}",
            text::shown(&format!("{name}: --studio {studio:?}"))
        )
    });
    Problem::new(
        "These records belong to several places, and an undo works on one place at a time.",
    )
    .hint(format!("Choose one:{}", String::from_iter(each)))
}
