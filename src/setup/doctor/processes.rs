//! Bridges that run without the controller above them. Whatever started one can edit the place.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Checks, Link, Status};
use crate::setup::clients::{Bridge, bridge_in, plain};
use crate::setup::entry::is_placeguard;

/// These are known by the script that they run. Any other program, such as an editor with a
/// bridge's file open, is known by its own name alone.
const INTERPRETERS: [&str; 4] = ["node", "nodejs", "bun", "deno"];

/// Windows reuses the id of a parent that has gone, so a line of parents can be a loop.
const MOST_ANCESTORS: usize = 32;

pub(super) fn check(controller: Option<u32>, checks: &mut Checks) {
    let mut system = System::new();
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let wanted = wanted.with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);

    let processes = system.processes().values();
    let mut bridges = Vec::from_iter(processes.filter_map(|it| Some((it, bridge_of(it)?))));
    bridges.sort_by_key(|(process, _)| process.pid());
    // `npx` and the bridge that it has started count as one.
    let launchers = bridges.iter().flat_map(|(it, _)| ancestors(&system, it));
    let launchers: Vec<Pid> = launchers.map(Process::pid).collect();
    bridges.retain(|(process, _)| !launchers.contains(&process.pid()));

    for (process, bridge) in bridges {
        let line = Vec::from_iter(ancestors(&system, process));
        let is_ours = |it: &&Process| Some(it.pid().as_u32()) == controller;
        if line.iter().any(is_ours) {
            continue;
        }
        let start = format!("Process {} is {}", process.pid(), bridge.name);
        if line.iter().any(|it| is_controller(it)) {
            // With no controller of ours to compare, it may be this home's.
            if controller.is_some() {
                let finding = format!("{start}, behind a placeguard with another home and mode.");
                let fix = "Close its client, unless you mean to keep two homes.";
                checks.advise(Link::Bypass, Status::Warning, finding, fix);
            }
            continue;
        }
        let names = line.iter().take(4).map(|it| it.name().to_string_lossy());
        let names = Vec::from_iter(names).join(" < ");
        let finding = format!("{start}, and runs without placeguard. It was started by: {names}.");
        let fix = "Run `placeguard setup` and restart that client, or end the process.";
        checks.advise(Link::Bypass, Status::Failed, finding, fix);
    }
    if checks.0.iter().all(|check| check.link != Link::Bypass) {
        let finding =
            "No entry, plugin, synced folder or process was found that goes around placeguard.";
        checks.add(Link::Bypass, Status::Ok, finding);
    }
}

fn words(process: &Process) -> Vec<String> {
    let words = process.cmd().iter();
    words.map(|it| it.to_string_lossy().into_owned()).collect()
}

fn bridge_of(process: &Process) -> Option<&'static Bridge> {
    let words = words(process);
    let program = plain(words.first()?);
    let name = program.rsplit('/').next()?.trim_end_matches(".exe");
    match INTERPRETERS.contains(&name) {
        // A client that is itself a script may be given a bridge's name among its arguments.
        true => {
            let script = words.iter().skip(1).find(|it| !it.starts_with('-'))?;
            bridge_in(std::slice::from_ref(script))
        }
        false => bridge_in(words.get(..1)?),
    }
}

fn is_controller(process: &Process) -> bool {
    matches!(words(process).as_slice(), [program, verb, ..] if is_placeguard(program) && verb == "controller")
}

fn ancestors<'a>(system: &'a System, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    let line = std::iter::successors(Some(process), |it| system.process(it.parent()?));
    line.skip(1).take(MOST_ANCESTORS)
}
