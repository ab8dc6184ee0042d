//! `placeguard setup`

mod args;
mod report;
mod step;

use std::process::ExitCode;

use serde_json::json;

use super::bridge;
use super::person::Presence;
use crate::config::Config;
use crate::home::Home;
use crate::journal::{self, Journal};
use crate::model::{Class, Decision, Intent, Outcome, PERSON, Settlement};
use crate::problem::{Problem, Result};
use crate::setup::chrrxs::{self, Chrrxs};
use crate::setup::clients::known;
use crate::setup::program::{self, Program};
use crate::setup::{Action, Gap, Machine, Plan, Wishes, find_gaps, plan_removal, plan_setup};
use crate::studio::plugin::{Install, studio_folder};
pub use args::Args;
use report::Report;
use step::Step;

const ACT: &str = "Setting up";

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    let mut presence = Presence::here(&config);
    if !args.dry_run {
        presence = presence.unless_absent(ACT)?;
    }
    let mut machine = Machine::here(&home)?;
    // The clients' configs will name these, so they come first, and nothing goes ahead without them.
    let mut first = Vec::new();
    if !args.remove {
        let program = Program::plan(&home, &machine)?;
        machine.program.clone_from(&program.file);
        first.push(Step::Program(program));
    }
    let chrrxs = args.chrrxs.then(|| Chrrxs::prepare(&home, &machine));
    let chrrxs = chrrxs.transpose()?;
    let mut plan = match args.touches_clients() {
        true => plan(&args, &home, &config, &machine, chrrxs.as_ref())?,
        false => Plan::default(),
    };
    first.extend(chrrxs.map(Step::Chrrxs));
    let last = last_steps(&args, &home, &machine, &plan)?;

    let steps = || first.iter().chain(&last);
    let asks = !plan.changes.is_empty() || steps().any(Step::needs_consent);
    let steps = steps().filter(|_| asks || args.dry_run);
    let mut report = Report::new(&args, steps.flat_map(|it| it.preview(&home)).collect());
    report.preview(&plan)?;
    if args.dry_run {
        let gaps = gaps_left(&args, &machine, &mut plan);
        return report.end(&plan, &gaps);
    }
    let outline = report.outline(&plan);
    if !presence.confirm(ACT, &outline, &["Go ahead?"], args.yes || !asks)? {
        return Err(Problem::new("Nothing was changed."));
    }

    first
        .iter()
        .try_for_each(|it| it.take(&home, &mut report))?;
    // Only now: this migrates it, which an older controller cannot follow.
    let journal = Journal::open(&home)?;
    for change in &plan.changes {
        match change.apply(&home) {
            Ok(backup) => report.wrote(change, backup),
            Err(problem) => plan.problems.push(problem),
        }
    }
    plan.problems.extend(plan.drop_spent_receipts(&home).err());
    // A config that could not be changed still names what it started before.
    let is_done = plan.problems.is_empty();
    for step in last.iter().filter(|it| is_done || !it.deletes_a_program()) {
        plan.problems.extend(step.take(&home, &mut report).err());
    }
    if args.remove && args.plugin.is_some() && report.deeds.is_empty() {
        report.tell("No plugin is installed.");
    }
    if !report.deeds.is_empty() {
        let intent = Intent {
            arguments: json!({ "remove": args.remove }),
            reason: Some(report.deeds.join(" ")),
            ..Intent::new(PERSON, "setup", Class::Admin, Decision::Allow, "person")
        };
        let logged = journal.log(&[(journal::now(), intent, Settlement::bare(Outcome::Done))]);
        plan.problems.extend(logged.err());
    }
    let gaps = gaps_left(&args, &machine, &mut plan);
    report.advise(&home, &machine, &plan);
    report.end(&plan, &gaps)
}

fn last_steps(args: &Args, home: &Home, machine: &Machine, plan: &Plan) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    match &args.plugin {
        Some(folder) if !args.remove => {
            steps.push(Step::Plugin(folder.clone().map_or_else(studio_folder, Ok)?));
        }
        Some(_) => steps.push(Step::RemovePlugin),
        None if args.removes_all() => {
            steps.push(Step::RemovePlugin);
            let chrrxs = chrrxs::folder(home);
            if chrrxs.exists() && !plan.keeps_a_program_in(&chrrxs) {
                steps.push(Step::RemoveChrrxs);
            }
            let program = program::installed(machine).filter(|_| !plan.keeps_placeguard(machine));
            steps.extend(program.map(Step::RemoveProgram));
        }
        None if args.remove => {}
        // An upgrade includes the plugin.
        None => {
            let installed = Install::load(home).ok().flatten();
            let outdated = installed.filter(|it| it.file.is_file() && !it.is_current());
            steps.extend(outdated.and_then(|it| Some(Step::Plugin(it.file.parent()?.to_owned()))));
        }
    }
    Ok(steps)
}

/// The ways past the gate, read from the files as they now are. One that is certain is a problem,
/// unless it is in a client that the person left out.
fn gaps_left(args: &Args, machine: &Machine, plan: &mut Plan) -> Vec<Gap> {
    if args.remove {
        return Vec::new();
    }
    let mut gaps = find_gaps(machine);
    gaps.retain(|gap| !(args.dry_run && plan.closes(gap)));
    gaps.retain(|gap| !plan.problems.iter().any(|it| it.cause == gap.way));
    let is_due = |gap: &Gap| {
        gap.client
            .map_or(args.touches_clients(), |id| args.includes(id))
    };
    if gaps.iter().any(|gap| gap.certain && is_due(gap)) {
        let problem =
            Problem::new("An agent can still reach Studio without going through placeguard.");
        plan.problems
            .push(problem.hint("Each line that starts with \"Not covered\" says how to fix it."));
    }
    gaps
}

fn plan(
    args: &Args,
    home: &Home,
    config: &Config,
    machine: &Machine,
    chrrxs: Option<&Chrrxs>,
) -> Result<Plan> {
    let clients = known().clients.iter();
    let clients = Vec::from_iter(clients.filter(|client| args.includes(&client.id)));
    if args.remove {
        return Ok(plan_removal(home, machine, &clients));
    }
    let command = chrrxs.map(Chrrxs::command).transpose()?;
    let wishes = Wishes {
        named: !args.client.is_empty(),
        chrrxs: command.as_deref(),
        no_deny: args.no_deny,
        hook: args.hook,
    };
    let mut plan = plan_setup(home, machine, &clients, wishes);

    let mut actions = plan.changes.iter().flat_map(|change| &change.actions);
    if !args.chrrxs && actions.any(|(_, action)| *action == Action::Add) {
        plan.notes.extend(match bridge::configured(config) {
            Ok(spec) => Some(format!("A new entry reaches Studio through `{}`.", spec.label())),
            Err(_) if args.plugin.is_some() => None,
            Err(_) => Some("Studio's own MCP server was not found, so a new entry has no way to Studio yet. Run `placeguard setup --plugin` or `placeguard setup --chrrxs`.".to_owned()),
        });
    }
    if plan.changes.is_empty()
        && plan.gated.is_empty()
        && plan.problems.is_empty()
        && find_gaps(machine).iter().all(|gap| gap.client.is_none())
    {
        plan.problems.push(Problem::new("No MCP client was found.").hint(
            "Open your AI app (such as Claude or Cursor) once and try again, or name it with --client. For an app that setup does not know, put `placeguard mcp --` before the bridge's command in its config.",
        ));
    }
    Ok(plan)
}
