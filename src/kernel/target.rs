//! Where a write goes, and the queue that it waits in.

use serde_json::{Value, json};

use super::call::CallContext;
use super::gate::Location;
use super::queue::queue_of;
use crate::model::{Place, Scope, Window};
use crate::policy::UNGUARDED_RULE;
use crate::problem::{Problem, Result};
use crate::studio::Vm;
use crate::studio::adapter::EDIT;
use crate::studio::locate::{OpenPlace, ResolvedStudio};

#[derive(Clone)]
pub struct WriteTarget {
    pub(super) location: Location,
    /// `None` when the call is for no Studio that we can reach.
    pub vm: Option<Vm>,
    pub place: Option<Place>,
    /// Writes that could meet share one. A playtest's changes are never read back, and have none.
    pub queue: Option<String>,
    /// The same for as long as approvals that were given for it should hold.
    pub identity: Value,
}

impl WriteTarget {
    /// The editor of a place that has been found already.
    pub fn of(open: &OpenPlace) -> Self {
        Self::in_studio(open.vm.clone(), &open.studio, Some(&open.identity.place))
    }

    /// No Studio. It is in Edit mode only if the general mode is.
    pub fn nowhere() -> Self {
        Self {
            location: Location::Nowhere,
            vm: None,
            place: None,
            queue: None,
            identity: Value::Null,
        }
    }

    /// A service outside Studio, under the mode and the rules of the place that a record names.
    pub fn outside(place: Option<Place>, queue: &str) -> Self {
        let window = |place: &Place| Window {
            id: place.studio.clone().unwrap_or_default(),
            name: place.name.clone(),
            place_id: place.place_id,
            aliases: Vec::new(),
        };
        Self {
            location: place
                .as_ref()
                .map(window)
                .map_or(Location::Unknown, Location::Studio),
            place,
            queue: Some(queue.to_owned()),
            ..Self::nowhere()
        }
    }

    fn in_studio(vm: Vm, studio: &ResolvedStudio, reported: Option<&Place>) -> Self {
        let place = studio.place(&vm, reported);
        Self {
            location: Location::Studio(studio.window.clone()),
            vm: Some(vm),
            queue: reported.map(queue_of),
            // A bridge that restarts gives the same Studio a new id, so that is the second choice.
            identity: match place.session.as_str() {
                "" => json!(place.studio),
                session => json!(session),
            },
            place: Some(place),
        }
    }

    /// Asks the Studio of a client's call which place it holds, if the call can touch that.
    pub(super) async fn survey(
        call: &CallContext,
        studio: Option<&ResolvedStudio>,
    ) -> Result<Self> {
        let Some(studio) = studio else {
            let location = call.location(None);
            return Ok(Self {
                location,
                ..Self::nowhere()
            });
        };
        let (mut vm, rule) = (
            call.vm(studio.window.clone())?,
            call.checked.classification(),
        );
        // No write may come between the preflight and the start, whatever `dm` the call is for.
        let plays_place = rule.starts_playtest && !call.routing.patches;
        if plays_place {
            vm = vm.in_data_model(EDIT)?;
        }
        let touches_place = call.needs_studio()
            || rule.rule == UNGUARDED_RULE
            || plays_place
            || !matches!(rule.scope, Some(Scope::Session | Scope::External));
        if !(vm.is_edit() && touches_place) {
            return Ok(Self::in_studio(vm, studio, None));
        }
        match vm.identity().await {
            Ok(identity) => Ok(Self::in_studio(vm, studio, Some(&identity.place))),
            Err(fault) if call.needs_studio() => Err(Problem::new(format!(
                "placeguard cannot reach the place to record this. {fault}"
            ))),
            Err(_) => Ok(Self::in_studio(vm, studio, None)),
        }
    }

    /// Empty unless Studio has been asked.
    pub fn session(&self) -> &str {
        self.place.as_ref().map_or("", |place| &place.session)
    }

    pub fn is_editor(&self) -> bool {
        self.vm.as_ref().is_some_and(Vm::is_edit)
    }

    pub fn require_vm(&self) -> Result<&Vm> {
        (self.vm.as_ref()).ok_or_else(|| Problem::new("No Studio is connected."))
    }
}
