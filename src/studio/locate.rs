//! The open Studios, and which of them holds the place of a record.

use std::sync::Arc;

use super::adapter::EDIT;
use super::link::Link;
use super::runtime::Identity;
use super::vm::Vm;
use crate::model::{Place, Window};
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};

/// The Studio that a write goes to.
pub struct ResolvedStudio {
    pub window: Window,
    /// The ids of the other open windows.
    pub beside: Vec<String>,
}

impl ResolvedStudio {
    pub fn among(window: Window, windows: &[Window]) -> Self {
        let others = windows.iter().filter(|other| other.id != window.id);
        Self {
            beside: others.map(|other| other.id.clone()).collect(),
            window,
        }
    }

    /// All that a record says of where it ran, given what the runtime said, if it was asked.
    pub fn place(&self, vm: &Vm, reported: Option<&Place>) -> Place {
        let listed = || Place {
            place_id: self.window.place_id,
            data_model: vm.data_model().to_owned(),
            ..Place::default()
        };
        Place {
            beside: self.beside.clone(),
            ..vm.located(reported.cloned().unwrap_or_else(listed))
        }
    }
}

/// A line for each, for a person or an agent who must choose.
pub fn list(windows: &[Window]) -> String {
    let lines = windows.iter().map(|window| match window.place_id {
        0 => format!("\n  {}: {} (unpublished)", window.id, window.name),
        place => format!("\n  {}: {} (place {place})", window.id, window.name),
    });
    lines.collect()
}

pub struct OpenPlace {
    pub vm: Vm,
    pub identity: Arc<Identity>,
    pub studio: ResolvedStudio,
}

pub enum Found {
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
        let chosen =
            selector.map(|selector| StudioSelector::from(&self.studio.window).is(selector));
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
        place.beside.contains(&self.studio.window.id)
    }
}

/// The place in each of a bridge's Studios. A Studio that has died can stay listed for a while, so
/// `afresh` asks even those that are known.
pub async fn all(link: &Arc<Link>, afresh: bool) -> Result<Vec<OpenPlace>> {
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
            studio: ResolvedStudio::among(window.clone(), &windows),
        }));
    }
    Ok(places)
}

/// `selector` is what a person gave to choose among several that could be it.
pub async fn find(link: &Arc<Link>, place: &Place, selector: Option<&str>) -> Result<Found> {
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
        let studio = ResolvedStudio::among(window.clone(), &windows);
        let open = OpenPlace {
            vm,
            identity,
            studio,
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
        (None, _) => Err(Problem::new(format!("{name} is not open. These places are open:{}", list(&windows)))
            .hint("Open it in Studio. If it has been renamed since, choose it with `placeguard undo RECORD --studio STUDIO`.")),
    }
}
