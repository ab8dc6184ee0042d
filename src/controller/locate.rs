//! Finding the open Studio that holds the place of a record.

use std::sync::Arc;

use super::aim::{ResolvedStudio, aim_at, list};
use crate::model::Place;
use crate::problem::{Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::runtime::Identity;
use crate::studio::{Link, Vm};

pub(super) struct OpenPlace {
    pub vm: Vm,
    pub identity: Arc<Identity>,
    pub destination: ResolvedStudio,
}

pub(super) enum Found {
    /// The very Studio that the record was made in.
    Open(OpenPlace),
    /// The same published place, or the same file, opened again.
    Reopened(OpenPlace),
    /// An unpublished place has no id: only a person can say that this is the same one.
    Likely(OpenPlace),
}

impl OpenPlace {
    /// Whether this may be that place, opened again.
    pub fn could_be(&self, place: &Place, selector: Option<&str>) -> bool {
        let now = self.vm.located(self.identity.place.clone());
        let chosen = selector.map(|selector| aim_at(&self.destination.window).is(selector));
        !self.was_beside(place)
            && match (place.has_id(), chosen) {
                (_, Some(false)) => false,
                (true, _) => (now.place_id, &now.file) == (place.place_id, &place.file),
                // It may have been published or saved under another name since.
                (false, Some(true)) => now.file.is_none(),
                (false, None) => now.file.is_none() && now.name == place.name,
            }
    }

    pub fn was_beside(&self, place: &Place) -> bool {
        place.beside.contains(&self.destination.window.id)
    }
}

/// The place in each of a bridge's Studios. A Studio that has died can stay listed for a while, so
/// `afresh` asks even those that are known.
pub(super) async fn all(link: &Arc<Link>, afresh: bool) -> Result<Vec<OpenPlace>> {
    let (windows, adapter) = (link.windows().await?, link.adapter()?);
    let mut places = Vec::new();
    for window in &windows {
        let vm = link.vm(window.clone(), adapter.route_to(EDIT))?;
        let identity = match !afresh && adapter.names_one_window(&window.id) {
            true => vm.identity().await,
            false => vm.identify().await,
        };
        places.extend(identity.map(|identity| OpenPlace {
            vm,
            identity,
            destination: ResolvedStudio::among(window.clone(), &windows),
        }));
    }
    Ok(places)
}

/// `selector` is what a person gave to choose among several that could be it.
pub(super) async fn find(link: &Arc<Link>, place: &Place, selector: Option<&str>) -> Result<Found> {
    let windows = link.windows().await?;
    let route = link.adapter()?.route_to(EDIT);
    let mut candidates = Vec::new();
    // A window that was open beside the record's cannot be that one, reopened or not.
    let eligible = windows
        .iter()
        .filter(|window| !place.beside.contains(&window.id));
    for window in eligible {
        let vm = link.vm(window.clone(), route.clone())?;
        let identity = match vm.identify().await {
            Ok(identity) => identity,
            Err(fault) if place.studio.as_ref() == Some(&window.id) => {
                return Err(Problem::new(format!(
                    "Cannot reach {} in Studio. {fault}",
                    window.name
                )));
            }
            Err(_) => continue,
        };
        let destination = ResolvedStudio::among(window.clone(), &windows);
        let open = OpenPlace {
            vm,
            identity,
            destination,
        };
        if open.identity.place.session == place.session {
            return Ok(Found::Open(open));
        }
        if open.could_be(place, selector) {
            candidates.push(if place.has_id() {
                Found::Reopened(open)
            } else {
                Found::Likely(open)
            });
        }
    }
    let name = &place.name;
    match (candidates.pop(), candidates.is_empty()) {
        (Some(found), true) => Ok(found),
        (Some(_), false) => Err(Problem::new(format!("Several open Studios could be {name}:{}", list(&windows)))
            .hint("Choose one: placeguard undo RECORD --studio STUDIO")),
        (None, _) if windows.is_empty() => Err(Problem::new(format!("{name} is not open: no Studio is connected."))
            .hint("Open it in Studio, then try again.")),
        (None, _) => Err(Problem::new(format!("{name} is not open. These are:{}", list(&windows)))
            .hint("Open it in Studio. If it has been renamed since, choose it with `placeguard undo RECORD --studio STUDIO`.")),
    }
}
