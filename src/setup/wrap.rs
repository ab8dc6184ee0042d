//! The plan that puts placeguard in front of each entry for Studio.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::change::{Action, Change, Plan};
use super::chrrxs;
use super::clients::{Client, Scope, bridge_in, known};
use super::config_file::{self, ConfigFile};
use super::document::{self, Edit};
use super::entry::{Entry, Route, behind_the_gate};
use super::hook;
use super::installation::Installation;
use super::machine::{Machine, same_file};
use super::receipt::Receipt;
use super::unwrap::without_our_change;
use crate::home::{HOME_VARIABLE, Home};
use crate::model::BridgeKind;
use crate::problem::Result;

/// The name in Roblox's own instructions, so that following them later makes no second entry.
const STUDIO_NAME: &str = "Roblox_Studio";
const CHRRXS_NAME: &str = "robloxstudio";

/// What the person has asked for.
#[derive(Clone, Copy, Default)]
pub struct Wishes<'a> {
    /// The clients get an entry even with no sign that they are installed.
    pub named: bool,
    /// Every client is to start this command, in place of any other copy of chrrxs.
    pub chrrxs: Option<&'a [String]>,
    /// A server that cannot be wrapped stays on.
    pub no_deny: bool,
    /// The clients that can are to report each prompt.
    pub hook: bool,
}

/// What is to happen to one entry.
struct Step {
    name: String,
    action: Action,
    edits: Vec<Edit>,
    /// The way past the gate that this closes.
    closes: Option<String>,
}

struct Planner<'a> {
    home: &'a Home,
    machine: &'a Machine,
    wishes: Wishes<'a>,
    /// The clients to which the hook is offered.
    unhooked: Vec<&'static str>,
    plan: Plan,
}

pub fn plan_setup(
    home: &Home,
    machine: &Machine,
    clients: &[&'static Client],
    wishes: Wishes,
) -> Plan {
    let mut planner = Planner {
        home,
        machine,
        wishes,
        unhooked: Vec::new(),
        plan: Plan::default(),
    };
    for client in clients {
        planner.client(&Installation::of(client, machine));
    }
    if !planner.unhooked.is_empty() {
        planner.plan.notes.push(format!(
            "To title each task in the history with the first line of your prompt, run `placeguard setup --hook`. It works in {}.",
            planner.unhooked.join(", ")
        ));
    }
    planner.plan
}

impl Planner<'_> {
    fn client(&mut self, found: &Installation) {
        let (client, machine) = (found.client, self.machine);
        let mut files = Vec::from_iter(found.files.iter().flatten().cloned());
        let unread = found.files.iter().filter_map(|it| it.as_ref().err());
        self.plan.problems.extend(unread.cloned());
        // A plugin may serve every project, so one project's entry cannot take its place.
        let stands_in = |(file, entry): &(&ConfigFile, &Entry)| {
            found.plugins.is_empty() || (file.scope != Scope::Project && entry.project().is_none())
        };
        // A file that cannot be read may hold the entry, and a second would be one too many.
        let needs_entry = files.len() == found.files.len()
            && !found
                .entries()
                .filter(stands_in)
                .any(|it| self.serves(it.1));
        if !files.iter().any(|it| it.scope == Scope::Main)
            && let Some(path) = client.first_file(machine, self.wishes.named)
            && path.symlink_metadata().is_err()
        {
            files.extend(self.open(client, Scope::Main, path));
        }
        let mut planned = Vec::from_iter(files.into_iter().map(|file| {
            let steps = self.steps(found, &file, needs_entry);
            (file, steps)
        }));
        let denials = client
            .deny_file(machine)
            .map(|it| (it, self.denials(found)));
        let is_installed = planned.iter().any(|it| it.0.scope == Scope::Main);
        let hook = is_installed.then(|| self.hook(client)).flatten();
        for (path, more) in denials
            .into_iter()
            .chain(hook)
            .filter(|it| !it.1.is_empty())
        {
            match planned.iter_mut().find(|it| same_file(&it.0.path, &path)) {
                Some((_, steps)) => steps.extend(more),
                None => {
                    let file = self.open(client, Scope::Other, path);
                    planned.extend(file.map(|file| (file, more)));
                }
            }
        }
        for (file, steps) in planned.into_iter().filter(|it| !it.1.is_empty()) {
            self.plan.take(change(self.home, machine, &file, steps));
        }
        self.plan.notes.extend(found.caution().map(str::to_owned));
    }

    fn open(&mut self, client: &'static Client, scope: Scope, path: PathBuf) -> Option<ConfigFile> {
        let file = ConfigFile::open(client, scope, path);
        let unread = file.as_ref().err();
        let unread = unread.filter(|it| !self.plan.problems.contains(it));
        self.plan.problems.extend(unread.cloned());
        file.ok()
    }

    /// The file of the client's hooks, and what is to change there. One that it has is kept working.
    fn hook(&mut self, client: &'static Client) -> Option<(PathBuf, Vec<Step>)> {
        let hook = client.hook.as_ref()?;
        let path = self.machine.expand(&hook.file).pop()?;
        let config = config_file::read_value(&path);
        if !self.wishes.hook && !config.as_ref().is_ok_and(|it| hook.is_in(client, it)) {
            self.unhooked.push(&client.name);
            return None;
        }
        let edits = config.and_then(|config| hook.edits(client, self.machine, &config));
        let problem = edits.as_ref().err();
        let problem = problem.filter(|it| !self.plan.problems.contains(it));
        self.plan.problems.extend(problem.cloned());
        let step = Step {
            name: hook::NAME.to_owned(),
            action: Action::Hook,
            edits: edits.ok().filter(|edits| !edits.is_empty())?,
            closes: None,
        };
        self.plan.notes.extend(hook.caution.clone());
        Some((path, vec![step]))
    }

    /// The additions to the client's deny list.
    fn denials(&self, found: &Installation) -> Vec<Step> {
        let Some(deny) = found.client.deny.as_ref().filter(|_| !self.wishes.no_deny) else {
            return Vec::new();
        };
        let entries = found.entries().filter(|(_, entry)| {
            matches!(entry.route(self.machine), Route::DirectHttp) && !entry.is_disabled()
        });
        let entries = entries.map(|(file, entry)| (file.locate(entry), entry));
        let servers = found.plugins.iter().flat_map(|plugin| {
            let servers = plugin.servers.iter();
            servers.map(|server| (plugin.locate(found.client), server))
        });
        let (mut list, mut steps) = (found.denied.clone(), Vec::new());
        for (way, entry) in entries.chain(servers).filter(|it| !found.is_denied(it.1)) {
            if let Some(item) = found.denial(entry, self.machine) {
                list.extend((!list.contains(&item)).then_some(item));
                steps.push(step(entry, Action::Deny, vec![deny.list.set(&list)]).closing(way));
            }
        }
        steps
    }

    /// Whether a client with this entry needs no other.
    fn serves(&self, entry: &Entry) -> bool {
        let is_chrrxs = bridge_in(&entry.words()).is_some_and(|it| it.kind == BridgeKind::Chrrxs);
        match entry.route(self.machine) {
            Route::Gated | Route::GatedOtherwise | Route::Direct(_) => {
                self.wishes.chrrxs.is_none() || is_chrrxs
            }
            Route::DirectHttp | Route::Unsure | Route::Unrelated => false,
        }
    }

    fn is_vacant(&self, entry: &Entry) -> bool {
        let words = entry.words();
        let names_none = match words.get(2..) {
            Some([option, name]) => {
                option == "--as" && known().clients.iter().any(|it| it.id == *name)
            }
            rest => rest.is_some_and(<[_]>::is_empty),
        };
        names_none && entry.project().is_none() && matches!(entry.route(self.machine), Route::Gated)
    }

    fn steps(&mut self, found: &Installation, file: &ConfigFile, needs_entry: bool) -> Vec<Step> {
        // Two clients may share one file through a link.
        let mut planned = self.plan.changes.iter();
        if planned.any(|change| same_file(&change.file, &file.path)) {
            return Vec::new();
        }
        let adds = needs_entry && file.scope == Scope::Main;
        // An entry that names no bridge can take chrrxs, and spare the client a second.
        let vacant = file.entries.iter().find(|it| adds && self.is_vacant(it));
        let others = file.entries.iter();
        let others = others.filter(|it| vacant.is_none_or(|vacant| vacant.path != it.path));
        let mut steps = Vec::from_iter(others.filter_map(|it| self.entry(file, it)));
        match vacant {
            Some(entry) => {
                let words = self.gate(file.client, self.wishes.chrrxs.unwrap_or_default());
                steps.push(step(entry, Action::Update, entry.start(&words).into()));
            }
            None if adds => steps.push(self.new_entry(found, file)),
            None => {}
        }
        if file.scope == Scope::Project && steps.iter().any(|it| it.action != Action::Deny) {
            self.plan.notes.push(format!(
                "The change to {} names a path on this computer. Keep it out of a shared repository.",
                file.path.display()
            ));
        }
        steps
    }

    fn entry(&mut self, file: &ConfigFile, entry: &Entry) -> Option<Step> {
        let place = file.locate(entry);
        match entry.route(self.machine) {
            Route::Direct(bridge) if entry.is_plain() => {
                if bridge.kind == BridgeKind::Generic {
                    self.plan.notes.push(format!(
                        "placeguard has no rules for {}: its tools are refused or held until you run `placeguard policy accept`.",
                        bridge.name
                    ));
                }
                Some(self.wrap(file.client, entry).closing(place))
            }
            Route::DirectHttp if !entry.is_disabled() && !self.wishes.no_deny => {
                let off = file.client.off.iter();
                let edits =
                    Vec::from_iter(off.map(|(key, it)| entry.set(&[key], Some(it.clone()))));
                (!edits.is_empty()).then(|| step(entry, Action::Deny, edits).closing(place))
            }
            route @ (Route::Gated | Route::GatedOtherwise) => {
                let is_ours = matches!(route, Route::Gated) && entry.is_plain();
                let step = is_ours.then(|| self.update(file, entry)).flatten();
                self.plan.gated.extend(step.is_none().then_some(place));
                step
            }
            Route::Unsure => {
                self.plan.notes.push(format!(
                    "{place} is not a bridge that placeguard knows, and stays as it is. If it reaches Studio, placeguard does not see its calls."
                ));
                None
            }
            Route::Direct(_) | Route::DirectHttp | Route::Unrelated => None,
        }
    }

    fn gate(&self, client: &Client, bridge: &[String]) -> Vec<String> {
        let words = [self.machine.program.as_str(), "mcp", "--as", &client.id];
        let mut words = Vec::from(words.map(str::to_owned));
        words.extend(bridge.first().map(|_| "--".to_owned()));
        words.extend(self.pinned(bridge));
        words
    }

    fn pinned(&self, bridge: &[String]) -> Vec<String> {
        match (self.wishes.chrrxs, chrrxs::options(bridge)) {
            (Some(ours), Some(options)) => [ours, options].concat(),
            _ => bridge.to_vec(),
        }
    }

    fn wrap(&self, client: &Client, entry: &Entry) -> Step {
        let mut edits = Vec::from(entry.start(&self.gate(client, &entry.words())));
        // In another home, the mode that the person sets would not reach this client.
        if let (Some(home), None) = (&self.machine.chosen_home, entry.home()) {
            edits.push(entry.set(&["env", HOME_VARIABLE], Some(json!(home))));
        }
        step(entry, Action::Wrap, edits)
    }

    fn update(&self, file: &ConfigFile, entry: &Entry) -> Option<Step> {
        let old = entry.words();
        let (program, _) = old.split_first()?;
        // Whoever wrote a variable, or a bare name in a shared file, meant it to suit any computer.
        let is_portable = program.contains("${")
            || (file.scope == Scope::Project && !program.contains(['/', '\\']));
        let bridge = behind_the_gate(&old).unwrap_or_default();
        let mut new = vec![match is_portable || self.machine.is_this_program(program) {
            true => program.clone(),
            false => self.machine.program.clone(),
        }];
        new.extend_from_slice(old.get(1..old.len() - bridge.len())?);
        new.extend(self.pinned(bridge));
        (new != old).then(|| step(entry, Action::Update, entry.start(&new).into()))
    }

    fn new_entry(&self, found: &Installation, file: &ConfigFile) -> Step {
        let mut name = self
            .wishes
            .chrrxs
            .map_or(STUDIO_NAME, |_| CHRRXS_NAME)
            .to_owned();
        while found.has_name(&name) {
            name.push_str("_gated");
        }
        let words = self.gate(file.client, self.wishes.chrrxs.unwrap_or_default());
        let mut members = file.client.extra.clone();
        members.insert("command".to_owned(), json!(words.first()));
        members.insert("args".to_owned(), json!(words.get(1..)));
        if let Some(home) = &self.machine.chosen_home {
            members.insert("env".to_owned(), json!({ HOME_VARIABLE: home }));
        }
        let edit = Edit {
            path: vec![file.client.key.clone(), name.clone()],
            value: Some(members.into()),
        };
        Step {
            name,
            action: Action::Add,
            edits: vec![edit],
            closes: None,
        }
    }
}

impl Step {
    fn closing(self, way: String) -> Self {
        let closes = Some(way);
        Self { closes, ..self }
    }
}

fn step(entry: &Entry, action: Action, edits: Vec<Edit>) -> Step {
    Step {
        name: entry.name().to_owned(),
        action,
        edits,
        closes: None,
    }
}

fn change(home: &Home, machine: &Machine, file: &ConfigFile, steps: Vec<Step>) -> Result<Change> {
    let edits = Vec::from_iter(steps.iter().flat_map(|step| step.edits.clone()));
    let text = file.text.as_deref();
    let after = document::edit(&file.path, text.unwrap_or_default(), &edits)?;
    let old_receipt = Receipt::of(home, &file.path)?;
    // One removal takes back every run, so a later run's receipt starts where the first did.
    let before = match (&old_receipt, text) {
        (Some(earlier), Some(text)) => without_our_change(file.client, machine, earlier, text)?.0,
        _ => file.text.clone(),
    };
    let missing = file.path.ancestors().skip(1).take_while(|it| !it.exists());
    let mut folders = Vec::from_iter(missing.map(Path::to_owned));
    folders.extend(old_receipt.iter().flat_map(|it| it.folders.clone()));
    Ok(Change {
        client: file.client,
        file: file.path.clone(),
        closes: steps.iter().filter_map(|it| it.closes.clone()).collect(),
        actions: steps.into_iter().map(|it| (it.name, it.action)).collect(),
        old: file.text.clone(),
        new: Some(after.clone()),
        old_receipt,
        new_receipt: Some(Receipt {
            client: file.client.id.clone(),
            file: file.path.clone(),
            before,
            after,
            folders,
        }),
    })
}
