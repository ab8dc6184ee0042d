//! What `placeguard setup` says: first what it would do, then what it did.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::Args;
use crate::cli::stdout::{has_colour, json_line, print};
use crate::home::Home;
use crate::kernel::gate::Modes;
use crate::model::Mode;
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::setup::{Action, Change, Gap, Machine, Plan, program, search_path};
use crate::text;

pub struct Report<'a> {
    args: &'a Args,
    /// What is planned beside the changes to files.
    steps: Vec<String>,
    /// What was done, a sentence each.
    pub deeds: Vec<String>,
    /// Each file that was written, and its backup.
    written: Vec<(PathBuf, Option<PathBuf>)>,
    lines: String,
    /// What the person is to do next, in order.
    next: Vec<String>,
}

fn line(text: &str) -> String {
    format!("{}\n", text::shown(text))
}

fn heading(change: &Change) -> String {
    let actions = change.actions.iter();
    let actions = actions.map(|(name, action)| format!("{} `{name}`", verb(*action)));
    let (client, actions) = (&change.client.name, Vec::from_iter(actions).join(", "));
    line(&format!("{client}: {actions} in {}", change.file.display()))
}

impl<'a> Report<'a> {
    pub fn new(args: &'a Args, steps: Vec<String>) -> Self {
        Self {
            args,
            steps,
            deeds: Vec::new(),
            written: Vec::new(),
            lines: String::new(),
            next: Vec::new(),
        }
    }

    pub fn preview(&self, plan: &Plan) -> Result<()> {
        let Args { json, yes, .. } = *self.args;
        let mut out = String::new();
        for change in &plan.changes {
            out += &heading(change);
            out += &change.diff(!json && has_colour());
            out += "\n";
        }
        out.extend(self.steps.iter().map(|step| line(step)));
        let gated = plan.gated.iter();
        out.extend(gated.map(|place| line(&format!("{place} already goes through placeguard."))));
        // With nothing to agree to, the notes come last.
        if !plan.changes.is_empty() {
            out += &notes(plan);
        }
        match json {
            false => drop(print(&out)?),
            // Nobody is asked to agree to what they have not seen.
            true if !yes && !self.args.dry_run => eprint!("{out}"),
            true => {}
        }
        Ok(())
    }

    /// The preview without its diffs.
    pub fn outline(&self, plan: &Plan) -> String {
        let steps = self.steps.iter().map(|step| line(step));
        plan.changes.iter().map(heading).chain(steps).collect()
    }

    pub fn tell(&mut self, sentence: &str) {
        self.lines += &line(sentence);
    }

    pub fn did(&mut self, deed: String) {
        self.tell(&deed);
        self.deeds.push(deed);
    }

    pub fn ask_for(&mut self, action: &str) {
        self.next.push(action.to_owned());
    }

    /// Adds what is left for the person to do, once all else is done.
    pub fn advise(&mut self, home: &Home, machine: &Machine, plan: &Plan) {
        let changes = plan.changes.iter();
        let changed = changes.filter(|it| self.written.iter().any(|(file, _)| *file == it.file));
        let mut clients = Vec::from_iter(changed.map(|change| change.client.name.as_str()));
        clients.dedup();
        if !clients.is_empty() {
            self.ask_for(&format!("Restart {}.", clients.join(", ")));
        }
        if self.args.remove {
            if self.args.removes_all() && !self.deeds.is_empty() {
                let folder = home.root().display();
                self.tell(&format!("Your history and settings are still in {folder}."));
            }
            return;
        }
        self.next.splice(..0, search_path::advice(machine));
        self.next.extend(program::left_behind(home, machine));
        if !self.deeds.is_empty() && plan.problems.is_empty() {
            self.ask_for("Open a place in Studio, and run `placeguard doctor` to check that all is connected.");
        }
        let is_safe = Modes::in_force(home).mode(StudioSelector::Unknown) == Mode::Safe;
        if !clients.is_empty() && is_safe {
            self.ask_for("Agents are in Safe mode, where they can only read. `placeguard edit` lets them build.");
        }
    }

    pub fn wrote(&mut self, change: &Change, backup: Option<PathBuf>) {
        let verb = match (&backup, change.file.exists()) {
            (None, _) => "Created",
            (Some(_), true) => "Changed",
            (Some(_), false) => "Deleted",
        };
        let deed = format!("{verb} {}.", change.file.display());
        let copy = backup
            .as_ref()
            .map(|it| format!(" Backup: {}", it.display()));
        self.tell(&format!("{deed}{}", copy.unwrap_or_default()));
        self.deeds.push(deed);
        self.written.push((change.file.clone(), backup));
    }

    pub fn end(mut self, plan: &Plan, gaps: &[Gap]) -> Result<ExitCode> {
        let code = match plan.problems.is_empty() {
            true => ExitCode::SUCCESS,
            false => ExitCode::FAILURE,
        };
        if self.args.json {
            return print(&json_line(&self.as_json(plan, gaps))?).map(|_| code);
        }
        if self.args.dry_run {
            self.tell("This was a dry run: nothing was changed.");
        } else if self.lines.is_empty() && plan.problems.is_empty() && gaps.is_empty() {
            self.tell("Nothing needs to change.");
        }
        if plan.changes.is_empty() {
            self.lines += &notes(plan);
        }
        self.lines
            .extend(gaps.iter().flat_map(Gap::lines).map(|it| it + "\n"));
        print(&self.lines)?;
        for problem in &plan.problems {
            let problem = problem.to_string();
            eprintln!("error: {}", text::escape_lines(&text::mask(&problem)));
        }
        print(&numbered(&self.next))?;
        Ok(code)
    }

    fn as_json(&self, plan: &Plan, gaps: &[Gap]) -> Value {
        let files = plan.changes.iter().map(|change| {
            let written = self.written.iter().find(|(file, _)| *file == change.file);
            let entries = change.actions.iter();
            let entries = entries.map(|(name, action)| json!({ "name": name, "action": action }));
            let backup = written.and_then(|(_, backup)| backup.as_ref());
            json!({
                "client": change.client.id,
                "file": change.file.to_string_lossy(),
                "entries": Vec::from_iter(entries),
                "diff": change.diff(false),
                "written": written.is_some(),
                "backup": backup.map(|backup| backup.to_string_lossy()),
            })
        });
        json!({
            "dry_run": self.args.dry_run,
            "files": Vec::from_iter(files),
            "steps": self.steps,
            "done": self.deeds,
            "next": self.next,
            "gated": plan.gated,
            "notes": plan.notes,
            "not_covered": Vec::from_iter(gaps.iter().map(Gap::as_json)),
            "problems": plan.problems,
        })
    }
}

fn numbered(actions: &[String]) -> String {
    let items = (1..).zip(actions).map(|(number, action)| {
        let lines = Vec::from_iter(action.lines().map(text::shown));
        format!("  {number}. {}\n", lines.join("\n       "))
    });
    let heading = actions.first().map(|_| "\nNext:\n".to_owned());
    heading.into_iter().chain(items).collect()
}

fn notes(plan: &Plan) -> String {
    let notes = plan.notes.iter();
    notes.map(|note| line(&format!("note: {note}"))).collect()
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Add => "add",
        Action::Wrap => "wrap",
        Action::Update => "update",
        Action::Deny => "deny",
        Action::Hook => "have each prompt run",
        Action::Restore => "restore",
        Action::Remove => "remove",
    }
}
