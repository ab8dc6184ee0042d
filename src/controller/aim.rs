//! Which Studio a call is for.

use super::Controller;
use super::pipeline::CallContext;
use crate::gate::{Modes, StudioSelector};
use crate::model::{Mode, Place, Scope};
use crate::problem::{Problem, Result};
use crate::studio::Vm;
use crate::studio::adapter::{EDIT, Window};

/// The argument with which our own tools name a Studio.
const OUR_ARGUMENT: &str = "studio";

/// The Studio that a write goes to.
pub(super) struct ResolvedStudio {
    pub window: Window,
    /// The ids of the other open windows.
    pub beside: Vec<String>,
}

pub(super) fn aim_at(window: &Window) -> StudioSelector<'_> {
    StudioSelector::Studio {
        id: &window.id,
        name: &window.name,
        place_id: window.place_id,
    }
}

impl Controller {
    /// The mode of this moment, for work that goes on after the gate has decided.
    pub(super) fn is_safe(&self, window: &Window) -> bool {
        Modes::in_force(&self.home).mode(aim_at(window)) == Mode::Safe
    }
}

pub(super) fn list(windows: &[Window]) -> String {
    let lines = windows.iter().map(|window| match window.place_id {
        0 => format!("\n  {}: {} (unpublished)", window.id, window.name),
        place => format!("\n  {}: {} (place {place})", window.id, window.name),
    });
    lines.collect()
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

impl CallContext {
    pub(super) fn studio_argument(&self) -> Option<&'static str> {
        let adapter = self.link().adapter().ok()?;
        Some(if self.is_native() {
            OUR_ARGUMENT
        } else {
            adapter.studio_argument()
        })
    }

    /// The Studio that the call names, or that its client picked earlier.
    pub(super) fn named_studio(&self) -> Option<String> {
        let named = self.checked.call().arguments.get(self.studio_argument()?);
        let named = named.and_then(|id| id.as_str()).map(str::to_owned);
        named.or_else(|| self.caller.chosen.lock().clone())
    }

    /// Whether the call is pointless without a Studio, unlike an upload or launching one.
    pub(super) fn needs_studio(&self) -> bool {
        let rule = self.checked.classification();
        rule.luau.is_some() || rule.recording.is_some()
    }

    /// Finds the one Studio that a write is for; `None` if it is for none.
    pub(super) async fn destination(&self) -> Result<Option<ResolvedStudio>> {
        if self.is_placeless() {
            return Ok(None);
        }
        let Some(argument) = self.studio_argument() else {
            return if self.needs_studio() {
                self.link().adapter().map(|_| None)
            } else {
                Ok(None)
            };
        };
        let takes_one = self
            .tool
            .as_ref()
            .is_none_or(|tool| tool.input.declares(argument));
        let in_studio = self.checked.classification().scope != Some(Scope::External);
        if !takes_one && !in_studio && self.link().switching_tool().is_none() {
            return Ok(None);
        }
        let tool = &self.checked.call().tool;
        if self.link().adapter()?.manages_studios(tool) && self.named_studio().is_none() {
            return Ok(None);
        }
        let acts_in_one = self.is_ours("look")
            || self.is_native() && self.checked.classification().scope == Some(Scope::Session);
        let windows = self.link().windows().await?;
        let window = match (self.named_studio(), windows.as_slice()) {
            (Some(id), _) => {
                let named = |window: &&Window| window.id == id || window.aliases.contains(&id);
                windows.iter().find(named).ok_or_else(|| {
                    let problem = Problem::new(format!("no open Studio has the id {id:?}."));
                    match windows.as_slice() {
                        [] => problem,
                        _ => problem.hint(format!("These are open:{}", list(&windows))),
                    }
                })?
            }
            (None, [only]) => only,
            (None, []) if !self.needs_studio() && !acts_in_one => return Ok(None),
            (None, []) => {
                let cause = match self.link().is_plugin() {
                    true => "no Studio is connected to placeguard's plugin.",
                    false => "no Studio is connected to the bridge.",
                };
                return Err(Problem::new(cause)
                    .hint("Ask the user to open the place in Studio, then send this call again."));
            }
            (None, _) => {
                let how = match self.link().switching_tool() {
                    Some(tool) if !self.is_native() => format!("Pick one with {tool}"),
                    _ => format!("Name one in `{argument}`"),
                };
                let cause = "several Studios are open, and this call does not say which it is for.";
                return Err(Problem::new(cause).hint(format!("{how}:{}", list(&windows))));
            }
        };
        Ok(Some(ResolvedStudio::among(window.clone(), &windows)))
    }

    /// The VM in which the call's code runs, or in which its write is watched.
    pub(super) fn vm(&self, window: Window) -> Result<Vm> {
        let (adapter, call) = (self.link().adapter()?, self.checked.call());
        let route = match call.arguments.get("dm").and_then(|dm| dm.as_str()) {
            Some(data_model) if self.is_native() => adapter.route_to(&data_model.replace(':', "-")),
            _ if !self.is_native() && self.checked.classification().luau.is_some() => {
                adapter.route_of(call)
            }
            _ => adapter.route_to(EDIT),
        };
        self.link().vm(window, route)
    }

    /// As [`Self::vm`], leaving it to the bridge to find the Studio: a read needs no more.
    pub(super) fn vm_unlisted(&self) -> Result<Vm> {
        let id = self.named_studio().unwrap_or_default();
        self.vm(Window {
            name: id.clone(),
            id,
            ..Window::default()
        })
    }
}
