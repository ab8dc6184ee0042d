//! `placeguard` with no command: how things stand, and the likely next step. It only reads.

use std::io::stdin;
use std::process::ExitCode;

use jiff::SignedDuration;

use super::person::was_double_clicked;
use super::status;
use super::stdout::{fields, print};
use crate::features::tasks::{self, Task};
use crate::front::daemon::Running;
use crate::front::health;
use crate::home::{Home, chosen_home, default_homes};
use crate::journal::{self, Filter, Journal};
use crate::kernel::gate::Modes;
use crate::model::{Mode, Outcome, PERSON, VERSION};
use crate::problem::Result;
use crate::setup::clients::known;
use crate::setup::{Action, Machine, Wishes, find_gaps, plan_setup};
use crate::text;

/// A task that began longer ago is not what the person has come for.
const RECENT: SignedDuration = SignedDuration::from_hours(3);

#[derive(Default)]
struct State {
    has_problem: bool,
    is_set_up: bool,
    /// An agent can reach Studio without passing placeguard.
    has_gap: bool,
    mode: String,
    may_edit: bool,
    clients: Vec<String>,
    studios: Vec<String>,
    has_crash: bool,
    waiting: usize,
    held: usize,
    task: Option<Task>,
    /// Since that task.
    was_refused: bool,
}

pub fn run() -> Result<ExitCode> {
    let state = match is_first_use() {
        true => State::default(),
        false => State::read().unwrap_or_else(|_| State {
            has_problem: true,
            ..State::default()
        }),
    };
    let (advice, words) = state.next_step();
    print(&format!(
        "placeguard {VERSION}: a read-only mode, a history and an undo for AI agents in Roblox Studio\n\n\
         {}{advice}\n\n  {} {words}\n\nTo list every command, run `placeguard help`.\n",
        state.describe(),
        program(),
    ))?;
    // Its window would close before anyone could read it.
    if was_double_clicked() {
        print(
            "\nplaceguard is used by typing. Open PowerShell from the Start menu, and type that command there.\n\
             Press Enter to close this window.\n",
        )?;
        let _ = stdin().read_line(&mut String::new());
    }
    Ok(ExitCode::SUCCESS)
}

/// Asked first, since opening a home or its journal makes it.
fn is_first_use() -> bool {
    let root = chosen_home().or_else(|| default_homes().into_iter().next());
    root.is_none_or(|root| !root.join(journal::FILE).exists())
}

/// What to type to start this program, which a newcomer may only just have downloaded.
fn program() -> String {
    if std::env::var_os("npm_command").is_some_and(|it| it == "exec") {
        return "npx placeguard".to_owned();
    }
    let (Err(_), Ok(file)) = (which::which("placeguard"), crate::os::this_program()) else {
        return "placeguard".to_owned();
    };
    let file = text::escape(&file.to_string_lossy()).into_owned();
    let is_plain = |c: char| c.is_alphanumeric() || r"/\:._-".contains(c);
    match (file.chars().all(is_plain), cfg!(windows)) {
        (true, _) => file,
        (false, true) => format!("& '{}'", file.replace('\'', "''")),
        (false, false) => format!("'{}'", file.replace('\'', r"'\''")),
    }
}

impl State {
    fn read() -> Result<Self> {
        let home = Home::locate()?;
        let (journal, machine) = (Journal::open(&home)?, Machine::here(&home)?);
        let (modes, task) = (Modes::in_force(&home), tasks::latest(&journal, None)?);
        let refusals = Filter {
            after_id: task.as_ref().and_then(|it| it.records.last().copied()),
            outcomes: vec![Outcome::Refused],
            limit: Some(1),
            ..Filter::default()
        };
        let mut state = Self {
            has_problem: !health::problems(&home).is_empty(),
            is_set_up: has_gated_client(&home, &machine),
            has_gap: find_gaps(&machine).iter().any(|gap| gap.certain),
            mode: describe_mode(&modes),
            may_edit: modes.any_edit(),
            waiting: journal.all_waiting()?.len(),
            held: journal.holds()?.len(),
            was_refused: !journal.list(&refusals)?.is_empty(),
            task,
            ..Self::default()
        };
        if let Some(running) = status::running(&home)? {
            state.add_connections(running);
        }
        Ok(state)
    }

    fn add_connections(&mut self, running: Running) {
        self.has_crash = running.studios.iter().any(|it| it.problem.is_some());
        for bridge in running.bridges {
            self.clients.extend(bridge.clients);
            let studios = bridge.studios.into_iter();
            self.studios.extend(studios.map(|studio| studio.name));
        }
        for names in [&mut self.clients, &mut self.studios] {
            names.sort();
            names.dedup();
        }
        // Its entry may have been written by hand, in a client that `setup` does not know.
        self.is_set_up |= !self.clients.is_empty();
    }

    fn describe(&self) -> String {
        if self.mode.is_empty() {
            return String::new();
        }
        let connected = |names: &[String]| match names {
            [] => "none is connected".to_owned(),
            names => names.join(", "),
        };
        let counts = [(self.waiting, "request"), (self.held, "suspicious insert")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let waiting = counts.map(|(count, noun)| text::count(count as u64, noun));
        let task = self.task.as_ref();
        let task = task.map(|it| format!("{} ({})", it.marked_title(), text::when(it.time)));
        let gap = "An agent can reach Studio without placeguard. `placeguard status` says how.";
        fields([
            ("Mode", self.mode.clone()),
            ("AI client", connected(&self.clients)),
            ("Studio", connected(&self.studios)),
            ("Last task", task.unwrap_or_default()),
            ("Waiting", Vec::from_iter(waiting).join(", ")),
            ("Warning", String::from_iter(self.has_gap.then_some(gap))),
        ]) + "\n"
    }

    /// A sentence, and the words of the command that it leads to.
    fn next_step(&self) -> (&'static str, &'static str) {
        let is_news = |task: &Task| {
            let age = journal::now().duration_since(task.time);
            task.client != PERSON && task.undone.is_none() && age < RECENT
        };
        let is_stopped = self.was_refused && !self.may_edit;
        if self.has_problem {
            (
                "Something is wrong with placeguard's files. To see what, run:",
                "status",
            )
        } else if self.waiting > 0 {
            (
                "An agent is waiting for your answer. To see what it asks, run:",
                "approvals",
            )
        } else if self.held > 0 {
            (
                "A model that an agent inserted looks suspicious. To see why, run:",
                "held",
            )
        } else if !self.is_set_up {
            (
                "It is not set up yet. To connect it to your AI clients, run:",
                "setup",
            )
        } else if self.has_crash {
            (
                "Studio has crashed or stopped answering. To reopen your place, run:",
                "restart",
            )
        } else if self.clients.is_empty() {
            (
                "Open your AI client, and a place in Studio. If they are open already, run:",
                "doctor",
            )
        } else if self.studios.is_empty() {
            (
                "Open a place in Studio. If one is open already, run:",
                "doctor",
            )
        } else if self.task.as_ref().is_some_and(is_news) && !is_stopped {
            (
                "An agent has changed your place. To see how, before you keep or undo it, run:",
                "diff",
            )
        } else if self.may_edit {
            (
                "Ask your agent for a change. To mark a point that you can come back to, first run:",
                "checkpoint",
            )
        } else {
            (
                "To let agents change your place for 15 minutes, run:",
                "edit --for 15m",
            )
        }
    }
}

fn has_gated_client(home: &Home, machine: &Machine) -> bool {
    let clients = Vec::from_iter(&known().clients);
    let plan = plan_setup(home, machine, &clients, Wishes::default());
    let mut actions = plan.changes.iter().flat_map(|change| &change.actions);
    // An entry that would be updated starts another copy of placeguard.
    !plan.gated.is_empty() || actions.any(|(_, action)| *action == Action::Update)
}

fn describe_mode(modes: &Modes) -> String {
    let general = modes.general();
    let meaning = match general.mode {
        Mode::Safe => "agents can look, but cannot change anything",
        Mode::Edit => "agents can change your place",
    };
    let own = modes.studios().filter(|(_, own)| own.mode != general.mode);
    let mut others = Vec::from_iter(own.map(|(name, _)| name));
    if general.mode == Mode::Edit {
        others.extend(modes.locks().iter().map(String::as_str));
    }
    let except = (!others.is_empty()).then(|| format!(", except in {}", others.join(", ")));
    let mode = status::describe(general);
    format!("{mode} ({meaning}{})", except.unwrap_or_default())
}
