//! Checks each link from a client's config to Studio, and looks for ways around the gate.

mod bridges;
mod checks;
mod entries;
mod processes;

pub use bridges::Bridges;
pub use checks::{Check, Link, Status};

use self::checks::Checks;
use super::machine::Machine;
use super::script_sync;
use crate::config::Config;
use crate::home::{Home, default_homes};
use crate::journal::Journal;
use crate::policy::InForce;

pub async fn examine(home: &Home, machine: &Machine, bridges: Bridges) -> Vec<Check> {
    let mut checks = Checks::default();
    let entries = entries::check(home, machine, &mut checks);
    let controller = if check_home(home, &mut checks) {
        bridges::check(home, machine, bridges, entries, &mut checks).await
    } else {
        let finding = "placeguard cannot start until the above is fixed, so no bridge was tried.";
        checks.add(Link::Controller, Status::Skipped, finding);
        None
    };
    if machine.chosen_home.is_none() {
        check_other_homes(home, &mut checks);
    }
    checks.add_gaps(script_sync::gaps(machine));
    processes::check(controller, &mut checks);
    checks.0.sort_by_key(|check| check.link);
    checks.0
}

fn check_other_homes(home: &Home, checks: &mut Checks) {
    let own = home.root().display();
    for other in default_homes().iter().skip(1).map(|it| it.display()) {
        let finding = format!(
            "There are two homes: {own}, and {other}, which a packaged app such as Claude Desktop has for itself. \
             That app goes by the mode, the rules and the history in its own."
        );
        let fix = format!(
            "Close that app, and move {other} somewhere else. To read its history there, set PLACEGUARD_HOME."
        );
        checks.advise(Link::Config, Status::Failed, finding, fix);
    }
}

/// Whether a controller could start.
fn check_home(home: &Home, checks: &mut Checks) -> bool {
    let in_force = Config::load(home).and_then(|config| InForce::load(home, &config));
    let rules_serve = in_force.as_ref().is_ok_and(|it| it.may_start().is_ok());
    let folder = home.root().display();
    let valid = in_force.and_then(|in_force| match in_force.problem() {
        Some(problem) => Err(problem),
        None => Ok(format!(
            "The config and the rules in {folder} are in force."
        )),
    });
    let opened = Journal::open(home).and_then(|journal| journal.last_id());
    let opened = opened.map(|_| "It opens.".to_owned());
    let is_sound = rules_serve && opened.is_ok();
    for (link, result) in [(Link::Config, valid), (Link::Journal, opened)] {
        match result {
            Ok(finding) => checks.add(link, Status::Ok, finding),
            Err(problem) => checks.fail(link, problem, "Correct that file."),
        }
    }
    is_sound
}
