//! The places that the journal knows, and the names of those that have a mode of their own. A lock
//! mostly holds only a place's id.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::controller::BridgeStatus;
use crate::features::review::client_aliases;
use crate::journal::{Journal, names, places};
use crate::kernel::gate::Modes;
use crate::model::Place;
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::studio::places::{PlaceChoice, recorded};

/// The places in the journal, so that each record is read only once.
#[derive(Default)]
pub(super) struct Places(Mutex<Known>);

#[derive(Default)]
struct Known {
    last_id: i64,
    latest_first: Vec<Place>,
}

impl Places {
    pub fn catch_up(&self, journal: &Journal) -> Result<()> {
        let (mut known, last_id) = (self.0.lock(), journal.last_id()?);
        let newer = places::after(journal, known.last_id.min(last_id))?;
        known.latest_first.retain(|place| !newer.contains(place));
        known.latest_first.splice(..0, newer);
        known.last_id = last_id;
        Ok(())
    }

    /// Each place that has records, as a person chooses among them.
    pub fn choices(&self, journal: &Journal) -> Result<Vec<PlaceChoice>> {
        self.catch_up(journal)?;
        let known = self.0.lock();
        let places = recorded(&known.latest_first).into_iter();
        Ok(places.map(|(_, choice)| choice).collect())
    }

    /// What the timeline can be filtered by, from all of the journal.
    pub fn filters(&self, journal: &Journal) -> Result<Value> {
        let mut clients = BTreeSet::from_iter(names::clients(journal)?);
        clients.extend(client_aliases(journal)?.into_iter().map(|(entry, _)| entry));
        let (tools, places) = (names::tools(journal)?, self.choices(journal)?);
        Ok(json!({ "clients": clients, "tools": tools, "places": places }))
    }

    /// For each selector that fits a place. An open Studio's name comes before a recorded one.
    pub fn names(&self, selectors: &[String], bridges: &[BridgeStatus]) -> Vec<Value> {
        let known = self.0.lock();
        let named = selectors.iter().filter_map(|selector| {
            let open = bridges.iter().flat_map(|bridge| &bridge.studios);
            let recorded = known.latest_first.iter().map(StudioSelector::of);
            let mut studios = open.map(|studio| studio.selector()).chain(recorded);
            match studios.find(|studio| studio.is(selector))? {
                StudioSelector::Studio { name, place_id, .. } => {
                    Some(json!({ "selector": selector, "name": name, "place_id": place_id }))
                }
                _ => None,
            }
        });
        named.collect()
    }
}

/// What a person has called each Studio that is locked or has a mode of its own.
pub(super) fn selectors(modes: &Modes) -> Vec<String> {
    let own = modes.studios().map(|(selector, _)| selector.to_owned());
    own.chain(modes.locks().iter().cloned()).collect()
}
