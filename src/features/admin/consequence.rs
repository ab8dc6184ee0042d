//! What a person is told will happen once they have answered a request.

use crate::journal::APPROVAL_LIFETIME;
use crate::kernel::gate::Modes;
use crate::model::{Class, Intent, Mode, Place, Record};
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};
use crate::studio::adapter::EDIT;

/// It fails where the approval could never be used.
pub(super) fn of_approval(modes: &Modes, Record { id, intent, .. }: &Record) -> Result<String> {
    let place = intent.place.as_ref();
    let studio = StudioSelector::from(place);
    let is_held = |studio| intent.class != Class::Read && modes.mode(studio) == Mode::Safe;
    let within = format!("within {} minutes", APPROVAL_LIFETIME.as_mins());
    if !is_held(studio) {
        // A call that names no place may be for none, or for one that its bridge does not tell.
        let unless = match place.is_none() && is_held(StudioSelector::Unknown) {
            true => ", unless it could affect a Studio that is in Safe mode",
            false => "",
        };
        return Ok(match intent.resumes {
            Some(_) => "The call now continues.".to_owned(),
            None => format!(
                "If the agent is still waiting, it runs now. Otherwise it runs when the agent \
                 sends it again {within}{unless}."
            ),
        });
    }
    let safe = place.map_or("Safe mode is on".to_owned(), |place| {
        format!("{} is in Safe mode", place.name)
    });
    let lift = modes.lifting(studio);
    let lift = format!("Run {}", lift.as_deref().unwrap_or("`placeguard edit`"));
    if intent.resumes.is_some() {
        let cause = format!("Request {id} cannot be approved now: {safe}, which ends its call.");
        return Err(Problem::new(cause).hint(format!("{lift}, then have the agent send it again.")));
    }
    let limit = match intent.class {
        Class::Luau => "it can only read",
        _ => "it cannot run",
    };
    Ok(format!(
        "But {safe}, so {limit}. {lift}, then have the agent send it again {within}."
    ))
}

/// For a request of the paused `call`, which `is_running` until it learns of the denial.
pub(super) fn of_denial(intent: &Intent, call: i64, is_running: bool) -> String {
    let fate = match is_running {
        true => format!("The call ends, and {}", on_ending(intent.place.as_ref())),
        false => "The call had already ended.".to_owned(),
    };
    format!("{fate} See `placeguard audit show {call}`.")
}

/// What each answer would do while `call` is paused. The preview says where its edits are meanwhile.
pub(super) fn of_waiting(place: Option<&Place>, call: i64) -> String {
    format!(
        "The call (record {call}) is paused there, and continues when you approve. If you deny it, {}",
        on_ending(place)
    )
}

fn on_ending(place: Option<&Place>) -> String {
    let edits = match place.is_some_and(|place| place.data_model != EDIT) {
        true => "its edits stay until the playtest stops",
        false => "its edits are rolled back",
    };
    format!("{edits}. Anything that it has already done outside the place stays.")
}
