//! Which Studio a person means to restart, and what it would be reopened on. Any doubt is a refusal.

use std::path::Path;

use jiff::Timestamp;

use crate::features::health::{Health, Sighting, State};
use crate::problem::{Problem, Result};
use crate::studio::app::{Census, Opening, Process, Vitals};
use crate::text;

const UNTOUCHED: &str = "Nothing was ended.";

pub struct Choice {
    pub health: Health,
    pub process: Process,
    pub is_running: bool,
    pub opening: Opening,
}

/// With no selector, the only Studio that is in trouble.
pub fn choose(studios: &[Sighting], selector: Option<&str>, file: Option<&Path>) -> Result<Choice> {
    let candidates = candidates(studios);
    let meant = match selector {
        Some(selector) => named(&candidates, studios, selector),
        None => Vec::from_iter(candidates.iter().filter(|it| it.health.problem.is_some())),
    };
    let cause = match (meant.as_slice(), selector) {
        ([only], _) => {
            // Whoever names a file means the Studio that has it, and not one that is called the same.
            let typed = selector.map(Path::new).filter(|it| it.is_file());
            return plan(only, file.or(typed.filter(|_| only.health.file.is_none())));
        }
        ([], Some(selector)) => format!("No Studio is known as {selector}."),
        ([], None) => "placeguard has not seen any Studio crash or freeze.".to_owned(),
        _ => "Several Studios could be meant.".to_owned(),
    };
    let hint = match candidates.is_empty() {
        true => "To open a place file, run `placeguard twin FILE`.".to_owned(),
        false => {
            let rows = String::from_iter(candidates.iter().map(row));
            format!("Name one by its process id or its file:{rows}")
        }
    };
    Err(Problem::new(format!("{cause} {UNTOUCHED}")).hint(hint))
}

/// Those that the controller has met, and the processes that the system alone shows to hold a file:
/// a Studio that hung before the controller started never connects.
fn candidates(studios: &[Sighting]) -> Vec<Sighting> {
    let is_there = |it: &&Sighting| !matches!(it.health.state, State::Closed | State::Ended);
    let met = studios.iter().filter(|it| !it.is_double).filter(is_there);
    let mut candidates = Vec::from_iter(met.cloned());
    for process in Census::take().studios {
        let is_met = (candidates.iter()).any(|it| it.process.as_ref() == Some(&process));
        if let Some(file) = process.file.clone().filter(|_| !is_met) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let health = Health {
                id: String::new(),
                name: name.into_owned(),
                place_id: 0,
                state: State::Lost,
                since: Timestamp::now(),
                pid: Some(process.pid),
                file: Some(file),
                problem: None,
            };
            candidates.push(Sighting {
                health,
                bridge: None,
                is_connected: false,
                is_double: false,
                process: Some(process),
                suspects: Vec::new(),
                universe: None,
            });
        }
    }
    candidates
}

fn named<'a>(candidates: &'a [Sighting], all: &[Sighting], selector: &str) -> Vec<&'a Sighting> {
    if let Ok(wanted) = Path::new(selector).canonicalize()
        && wanted.is_file()
    {
        let is_it = |file: &Path| file.canonicalize().is_ok_and(|file| file == wanted);
        let holders = candidates.iter();
        let holders = holders.filter(|it| it.health.file.as_deref().is_some_and(is_it));
        let holders = Vec::from_iter(holders);
        if !holders.is_empty() {
            return holders;
        }
        // One that has a namesake from another folder is not meant.
        let unknown = candidates.iter().filter(|it| it.health.file.is_none());
        return Vec::from_iter(unknown.filter(|it| it.health.answers_to(selector)));
    }
    // A bridge has its own id for a Studio that our plugin watches.
    let double = all
        .iter()
        .find(|it| it.is_double && it.health.id == selector);
    let pid = double.map_or(selector.parse().ok(), |it| it.health.pid);
    let is_it =
        |it: &&Sighting| it.health.answers_to(selector) || (pid.is_some() && it.health.pid == pid);
    candidates.iter().filter(is_it).collect()
}

fn row(studio: &Sighting) -> String {
    let Health { name, file, .. } = &studio.health;
    let pid = studio
        .health
        .pid
        .map_or("?".to_owned(), |it| it.to_string());
    let place = (file.as_ref()).map_or(name.clone(), |it| it.display().to_string());
    format!("\n  {pid}: {}", text::escape(&place))
}

fn plan(studio: &Sighting, file: Option<&Path>) -> Result<Choice> {
    let health = studio.health.clone();
    let name = text::escape(&health.name).into_owned();
    let refuse = |why: String, hint: &str| Problem::new(format!("{why} {UNTOUCHED}")).hint(hint);
    let by_hand = "Close that Studio yourself. `placeguard twin FILE` opens a file again.";
    let Some(process) = studio.process.clone() else {
        let why = format!("The system does not show which Studio process has {name} open.");
        return Err(refuse(why, by_hand));
    };
    let (is_running, pid) = (process.vitals() != Vitals::Gone, process.pid);
    // A process that is out of touch, or has let go of its file, may have opened another place.
    let is_in_touch = studio.is_connected || health.state.is_silent();
    let own = (process.file.as_deref()).filter(|file| process.holds(file));
    let opening = match (file.or(own), studio.universe) {
        (Some(file), _) if is_running && !process.holds(file) => {
            let why = format!("Process {pid} does not have {} open.", file.display());
            return Err(refuse(why, "Give --file the file that it has open."));
        }
        (Some(file), _) => Opening::file(file, Some(&process))?,
        (None, _) if is_running && !is_in_touch => {
            let why = format!("Nothing shows that process {pid} still has {name} open.");
            return Err(refuse(why, by_hand));
        }
        (None, Some(universe)) => Opening::Place {
            id: health.place_id,
            universe,
        },
        (None, None) if health.place_id != 0 => {
            let why = format!("Studio has not said which experience {name} belongs to.");
            return Err(refuse(
                why,
                "Close that Studio yourself, and open the place again.",
            ));
        }
        (None, None) => {
            let why = format!("Nothing shows which file {name} was opened from.");
            return Err(refuse(why, "Name it with --file."));
        }
    };
    Ok(Choice {
        health,
        process,
        is_running,
        opening,
    })
}
