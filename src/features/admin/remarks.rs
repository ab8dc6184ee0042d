//! What a person is told beside the mode: its terms, the requests that they missed, and the writes
//! that are still under way.

use jiff::SignedDuration;

use crate::journal::{self, Filter, Journal, Summary, order};
use crate::kernel::gate::Setting;
use crate::model::{Outcome, PERSON};
use crate::policy::StudioSelector;
use crate::text;

/// How many requests or writes a remark names.
const MOST_NAMED: usize = 10;
/// A generator's job takes minutes.
const LONGEST_UNDER_WAY: SignedDuration = SignedDuration::from_mins(30);

/// What an Edit mode lets happen with nobody there, a sentence each.
pub fn terms(setting: Setting) -> impl Iterator<Item = String> {
    let kinds = setting.allow.iter();
    let away = "You are away: a call that needs you answers \"Pending\" at once.";
    (kinds.map(|kind| format!("Without asking, agents can {} ({}).", kind.lets, kind.name)))
        .chain(setting.away.then(|| away.to_owned()))
}

/// Names the requests that have expired since the latest change of mode, if that was to `--away`.
pub fn missed(journal: &Journal) -> Option<String> {
    let latest = |tool: &str| {
        let filter = Filter {
            client: Some(PERSON.to_owned()),
            tool: Some(tool.to_owned()),
            limit: Some(1),
            ..Filter::default()
        };
        Some(journal.list(&filter).ok()?.first()?.id)
    };
    let left = latest("edit").max(latest("safe"))?;
    let arguments = journal.existing(left).ok()?.intent.arguments;
    arguments.get("away").filter(|away| **away == true)?;
    let filter = Filter {
        after_id: Some(left),
        outcomes: vec![Outcome::Expired],
        ..Filter::default()
    };
    let rows = journal.list(&filter).ok().filter(|it| !it.is_empty())?;
    let ids = Vec::from_iter(rows.iter().take(MOST_NAMED).map(|row| row.id.to_string()));
    Some(format!(
        "While you were away, {} expired (newest first: {}). Run `placeguard audit show ID` \
         to see what was asked.",
        text::count(rows.len() as u64, "request"),
        ids.join(", ")
    ))
}

/// A sentence for each write that Safe mode has come too late to keep back.
pub(super) fn under_way(journal: &Journal, studio: Option<&str>) -> Vec<String> {
    let filter = Filter {
        since: Some(journal::now() - LONGEST_UNDER_WAY),
        outcomes: vec![Outcome::Pending, Outcome::Unknown],
        limit: Some(MOST_NAMED),
        ..Filter::default()
    };
    let mut rows = order::list(journal, &filter).unwrap_or_default();
    // With evidence it has been looked into, and is over.
    rows.retain(|row| {
        journal
            .existing(row.id)
            .is_ok_and(|it| it.settlement.evidence.is_none())
    });
    let is_there = |row: &Summary| {
        let place = StudioSelector::from(row.place.as_ref());
        studio.is_none_or(|studio| place.is(studio))
    };
    let sentence = |Summary { id, tool, .. }| {
        format!(" Record {id} ({tool}) was sent before this, and may still be running.")
    };
    rows.into_iter().filter(is_there).map(sentence).collect()
}
