//! An undo or a redo needs a person only at times: in Safe mode, say, or inside a protected path.

use std::io::{IsTerminal, stdout};

use serde::de::DeserializeOwned;

use super::presence::Presence;
use crate::cli::executor::block_on;
use crate::cli::progress;
use crate::features::undo::Request;
use crate::front::client;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::kernel::gate::Modes;
use crate::problem::Result;
use crate::text;

/// The report of an undo or a redo.
pub trait Restore: DeserializeOwned {
    /// It reads like "This undo".
    const ACT: &str;
    /// What the progress line says during a dry run, and during the real one.
    const PLANNING: &str;
    const DOING: &str;
    const PURPOSE: fn(Request) -> Purpose;

    fn ask(home: &Home, request: &Request) -> Result<Self> {
        let label = match request.dry_run {
            true => Self::PLANNING,
            false => Self::DOING,
        };
        let purpose = Self::PURPOSE(request.clone());
        progress::during(label, || block_on(client::ask(home, &purpose)))
    }

    /// Whether it was not done, for a reason that a person may be able to lift.
    fn was_stopped(&self) -> bool;

    /// For a dry run that would do something: keeps the request to it, and words it.
    fn agree_to(&self, request: &mut Request) -> Option<String>;
}

/// Where it takes a window to prove a person, one opens only if the request fails without them,
/// and its dry run does not.
pub fn send<R: Restore>(home: &Home, presence: &Presence, request: &mut Request) -> Result<R> {
    if !presence.takes_a_window() || request.dry_run {
        return R::ask(home, request);
    }
    request.attended = false;
    // With Safe mode everywhere, a try would only leave its refusal in the history.
    let tried = (Modes::in_force(home).any_edit()).then(|| R::ask(home, request));
    let refusal = match tried {
        Some(Ok(report)) if !report.was_stopped() => return Ok(report),
        tried => tried.and_then(Result::err),
    };
    let mut attended = Request {
        attended: true,
        dry_run: true,
        ..request.clone()
    };
    let preview = R::ask(home, &attended).map_err(|problem| refusal.unwrap_or(problem))?;
    let Some(details) = preview.agree_to(&mut attended) else {
        return Ok(preview);
    };
    presence.require(R::ACT, &details)?;
    *request = Request {
        dry_run: false,
        ..attended
    };
    R::ask(home, request)
}

/// Whether a report's `caveats` still stand on the screen, above the question that was `asked` with them.
pub fn is_on_screen(caveats: &str, asked: Option<&str>) -> bool {
    asked == Some(caveats) && stdout().is_terminal()
}

/// An unpublished place has no id, so only a person can know it again.
pub fn confirm_place(presence: &Presence, name: &str, yes: bool) -> Result<bool> {
    let question = format!(
        "{} is unpublished and has been reopened. Is it the place that these edits were made in?",
        text::escape(name)
    );
    let act = "Confirming that a reopened place is the same one";
    presence.confirm(act, "", &[&question], yes)
}
