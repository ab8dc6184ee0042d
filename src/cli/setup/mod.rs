//! `placeguard setup`

mod args;
mod report;

use std::process::ExitCode;

use serde_json::json;

use super::bridge;
use super::person::{confirm, require_person};
use crate::config::Config;
use crate::home::Home;
use crate::journal::{self, Journal};
use crate::model::{Class, Decision, Intent, Outcome, PERSON, Settlement};
use crate::problem::{Problem, Result};
use crate::setup::chrrxs::{self, Chrrxs};
use crate::setup::clients::known;
use crate::setup::{Action, Machine, Plan, plan_removal, plan_setup};
use crate::studio::plugin::Install;
pub use args::Args;
use args::Plugin;
use report::Report;

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    if !args.dry_run {
        require_person(&config, "Setting up")?;
    }
    let plugin = args.plugin()?;
    let (mut plan, chrrxs) = match args.touches_clients() {
        true => plan(&args, &home, &config)?,
        false => (Plan::default(), None),
    };
    let mut steps = chrrxs.as_ref().map(Chrrxs::missing).unwrap_or_default();
    let asks = !plan.changes.is_empty() || !steps.is_empty();
    if asks || args.dry_run {
        steps.extend(foretell(&home, &plugin));
    }
    let mut report = Report::new(&args, steps);
    report.preview(&plan)?;
    if args.dry_run {
        return report.end(&plan);
    }
    if asks && !confirm("Go ahead?", args.yes)? {
        return Err(Problem::new("Nothing was changed."));
    }

    let journal = Journal::open(&home)?;
    if let Some(chrrxs) = chrrxs.filter(|it| !it.missing().is_empty()) {
        chrrxs.install()?;
        let deed = format!("Installed chrrxs {} and its plugin.", chrrxs::VERSION);
        report.did(deed, "Restart Studio to load it.");
    }
    for change in &plan.changes {
        match change.apply(&home) {
            Ok(backup) => report.wrote(change, backup),
            Err(problem) => plan.problems.push(problem),
        }
    }
    plan.problems.extend(plan.drop_spent_receipts(&home).err());
    let done = set_plugin(&args, &home, &plugin, &mut report);
    plan.problems.extend(done.err());
    if !report.deeds.is_empty() {
        let intent = Intent {
            arguments: json!({ "remove": args.remove }),
            reason: Some(report.deeds.join(" ")),
            ..Intent::new(PERSON, "setup", Class::Admin, Decision::Allow, "person")
        };
        let logged = journal.log(&[(journal::now(), intent, Settlement::bare(Outcome::Done))]);
        plan.problems.extend(logged.err());
    }
    report.end(&plan)
}

fn plan(args: &Args, home: &Home, config: &Config) -> Result<(Plan, Option<Chrrxs>)> {
    let machine = Machine::here(home)?;
    let named = !args.client.is_empty();
    let is_named = |id: &str| args.client.iter().any(|it| it.eq_ignore_ascii_case(id));
    let clients = known().clients.iter();
    let clients = Vec::from_iter(clients.filter(|client| !named || is_named(&client.id)));
    if args.remove {
        return Ok((plan_removal(home, &machine, &clients), None));
    }
    let chrrxs = args.chrrxs.then(|| Chrrxs::prepare(home, &machine));
    let chrrxs = chrrxs.transpose()?;
    let command = chrrxs.as_ref().map(Chrrxs::command).transpose()?;
    let mut plan = plan_setup(home, &machine, &clients, named, command.as_deref());

    let mut actions = plan.changes.iter().flat_map(|change| &change.actions);
    if !args.chrrxs && actions.any(|(_, action)| *action == Action::Add) {
        plan.notes.extend(match bridge::configured(config) {
            Ok(spec) => Some(format!("A new entry reaches Studio through `{}`.", spec.label())),
            Err(_) if args.plugin.is_some() => None,
            Err(_) => Some("Studio's own MCP server was not found, so a new entry has no way to Studio yet. Run `placeguard setup --plugin` or `placeguard setup --chrrxs`.".to_owned()),
        });
    }
    if plan.changes.is_empty() && plan.gated.is_empty() && plan.problems.is_empty() {
        plan.problems.push(Problem::new("No MCP client was found.").hint(
            "Start yours once, or name it with --client. For any other, put `placeguard mcp --` before the bridge's command in its config.",
        ));
    }
    Ok((plan, chrrxs))
}

fn foretell(home: &Home, plugin: &Plugin) -> Option<String> {
    match plugin {
        Plugin::Keep => None,
        Plugin::Install(folder) => Some(format!(
            "Install placeguard's plugin in {}.",
            folder.display()
        )),
        Plugin::Remove => {
            let file = Install::load(home).ok()??.file;
            Some(format!("Remove placeguard's plugin, {}.", file.display()))
        }
    }
}

fn set_plugin(args: &Args, home: &Home, plugin: &Plugin, report: &mut Report) -> Result<()> {
    match plugin {
        Plugin::Keep => {}
        Plugin::Install(folder) => {
            let file = Install::create(home, folder)?.file;
            let next = "Restart Studio to load it. The file holds a secret: do not share it.";
            report.did(format!("Installed {}.", file.display()), next);
        }
        Plugin::Remove => match Install::remove(home)? {
            Some(file) => {
                let next = "A Studio that is open can no longer connect.";
                report.did(format!("Removed {}.", file.display()), next);
            }
            None if args.plugin.is_some() => report.tell("No plugin is installed."),
            None => {}
        },
    }
    Ok(())
}
