//! The clients' entries for Studio, and the program that they start.

use std::path::Path;

use super::{Checks, Link, Status};
use crate::home::{HOME_VARIABLE, Home};
use crate::model::VERSION;
use crate::setup::binary::is_copy;
use crate::setup::clients::{Client, Scope, known};
use crate::setup::config_file::ConfigFile;
use crate::setup::entry::{Entry, Route};
use crate::setup::gaps;
use crate::setup::installation::Installation;
use crate::setup::machine::{Machine, same_file};

/// Gives the gated entries whose bridges may be started, or `None` if none is gated.
pub(super) fn check(home: &Home, machine: &Machine, checks: &mut Checks) -> Option<Vec<Entry>> {
    let (mut startable, mut any_gated) = (Vec::new(), false);
    for client in &known().clients {
        let found = Installation::of(client, machine);
        for problem in found.files.iter().filter_map(|it| it.as_ref().err()) {
            checks.fail(Link::Client, problem.clone(), "Correct that file.");
        }
        let mut is_gated = false;
        for (file, entry) in found.entries() {
            let route = entry.route(machine);
            let is_off = entry.is_disabled() || found.is_denied(entry);
            is_gated |= matches!(route, Route::Gated | Route::GatedOtherwise);
            check_route(file, entry, route, is_off, checks);
            if matches!(route, Route::Gated) && !is_off {
                check_program(file, entry, machine, checks);
                if check_home(file, entry, home, machine, checks)
                    && can_be_tried(file, entry, checks)
                {
                    startable.push(entry.clone());
                }
            }
        }
        check_plugins(&found, is_gated, checks);
        checks.add_gaps(gaps::in_client(&found, machine));
        any_gated |= is_gated;
    }
    if !any_gated {
        let finding = "No client that placeguard knows has an entry for it.";
        let fix = "Run `placeguard setup`.";
        checks.advise(Link::Client, Status::Failed, finding, fix);
    }
    any_gated.then_some(startable)
}

fn setup(file: &ConfigFile) -> String {
    format!("Run `placeguard setup --client {}`", file.client.id)
}

fn check_plugins(found: &Installation, is_gated: bool, checks: &mut Checks) {
    for plugin in found.plugins.iter().filter(|it| !found.is_open(it)) {
        let finding = format!(
            "{} is blocked from reaching Studio.",
            plugin.locate(found.client)
        );
        let caution = found.caution().map(str::to_owned);
        checks.push(Link::Bypass, Status::Ok, finding, caution);
        if !is_gated {
            let Client { id, name, .. } = found.client;
            let finding =
                format!("{name} has no entry for placeguard, and so cannot reach Studio.");
            let fix = format!("Run `placeguard setup --client {id}`.");
            checks.advise(Link::Client, Status::Warning, finding, fix);
        }
    }
}

fn check_route(file: &ConfigFile, entry: &Entry, route: Route, is_off: bool, checks: &mut Checks) {
    let place = file.locate(entry);
    match route {
        Route::Gated | Route::GatedOtherwise if is_off => {
            let finding = format!("{place} goes through placeguard, but is switched off.");
            let fix = "Switch it on in the client, if you want it.";
            checks.advise(Link::Client, Status::Warning, finding, fix);
        }
        Route::Gated | Route::GatedOtherwise => {
            let finding = format!("{place} goes through placeguard.");
            checks.add(Link::Client, Status::Ok, finding);
        }
        Route::Direct(_) | Route::DirectHttp if is_off => {
            let finding =
                format!("{place} is switched off, and would reach Studio without placeguard.");
            checks.advise(
                Link::Bypass,
                Status::Warning,
                finding,
                "Leave it off, or delete it.",
            );
        }
        Route::Unsure => {
            let finding = format!("{place} is not a bridge that placeguard knows.");
            let fix = "If it reaches Studio, put `placeguard mcp --` before its command.";
            checks.advise(Link::Bypass, Status::Warning, finding, fix);
        }
        // One that is on is among the gaps.
        Route::Direct(_) | Route::DirectHttp | Route::Unrelated => {}
    }
}

fn check_program(file: &ConfigFile, entry: &Entry, machine: &Machine, checks: &mut Checks) {
    let words = entry.words();
    let program = words.first().map_or("", String::as_str);
    let path = Path::new(program);
    let is_this_program = path.is_absolute() && is_copy(path, Path::new(&machine.program));
    let (status, what) = if is_this_program {
        let finding = format!("{program} is this program, version {VERSION}.");
        return checks.add(Link::Program, Status::Ok, finding);
    } else if program.contains("${") || (file.scope == Scope::Project && is_on_path(program)) {
        let finding = format!("{} looks up `{program}` itself.", file.client.name);
        return checks.add(Link::Program, Status::Skipped, finding);
    } else if is_on_path(program) {
        (
            Status::Warning,
            "which a client may not find, since it may not have your PATH",
        )
    } else if path.is_file() {
        (Status::Warning, "which is another build of placeguard")
    } else {
        (Status::Failed, "which is not there")
    };
    let finding = format!("{} starts {program}, {what}.", file.locate(entry));
    let fix = match file.scope == Scope::Project && !program.contains(['/', '\\']) {
        true => "Put placeguard's folder on your PATH.".to_owned(),
        false => format!("{}.", setup(file)),
    };
    checks.advise(Link::Program, status, finding, fix);
}

fn is_on_path(program: &str) -> bool {
    !program.contains(['/', '\\']) && which::which(program).is_ok()
}

/// Whether the entry may well use the home that is being checked.
fn check_home(
    file: &ConfigFile,
    entry: &Entry,
    home: &Home,
    machine: &Machine,
    checks: &mut Checks,
) -> bool {
    let (place, ours) = (file.locate(entry), home.root().display());
    let fix = format!("Set {HOME_VARIABLE} to {ours} in that entry's `env`.");
    match entry.home() {
        Some(theirs) if !theirs.contains("${") && !same_file(Path::new(theirs), home.root()) => {
            let finding = format!(
                "{place} keeps its mode and history in {theirs}, so `placeguard safe` has no effect on it."
            );
            checks.advise(Link::Config, Status::Failed, finding, fix);
            return false;
        }
        None if machine.chosen_home.is_some() => {
            let finding = format!(
                "{place} may not get your {HOME_VARIABLE}, and would then keep its own mode and history."
            );
            checks.advise(Link::Config, Status::Warning, finding, fix);
        }
        _ => {}
    }
    true
}

fn can_be_tried(file: &ConfigFile, entry: &Entry, checks: &mut Checks) -> bool {
    let (place, words) = (file.locate(entry), entry.words());
    let first = match words.get(2) {
        Some(option) if option == "--as" => words.get(4),
        Some(option) if option.starts_with("--as=") => words.get(3),
        first => first,
    };
    let why = match first.map(String::as_str) {
        Some(first) if !first.starts_with("--") => {
            let finding = format!("{place} has no `--` before its bridge's command.");
            let fix = "Put `--` before that command in its `args`.";
            checks.advise(Link::Program, Status::Failed, finding, fix);
            return false;
        }
        // A client asks before it runs what came with a repository, and so must not be forestalled.
        _ if file.scope == Scope::Project => "it belongs to the project",
        _ if words.iter().skip(1).any(|word| word.contains("${")) => {
            "only the client can fill in its variables"
        }
        _ if entry.project().is_some_and(|it| !Path::new(it).is_dir()) => "that folder is gone",
        None | Some("--" | "--no-bridge") => return true,
        Some(_) => "it is on a place file",
    };
    let finding = format!("The bridge of {place} was not started: {why}.");
    let fix = "Run this while that client is open, or name the bridge: `placeguard doctor -- CMD…`, or `--place FILE`.";
    checks.advise(Link::Bridge, Status::Skipped, finding, fix);
    false
}
