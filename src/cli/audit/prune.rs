//! `placeguard audit prune`.

use std::process::ExitCode;

use serde_json::json;

use crate::cli::person::Presence;
use crate::cli::progress;
use crate::cli::stdout::{json_line, print};
use crate::config::Config;
use crate::home::Home;
use crate::journal::{Journal, Plan, Retention, SET_ASIDE};
use crate::problem::{Problem, Result};
use crate::text::{self, size};

const MOST_NAMED: usize = 10;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("bound").required(true).multiple(true))]
pub struct Args {
    /// Delete the records from before then: 30d, 12h or 2026-12-01
    #[arg(long, value_name = "TIME", group = "bound")]
    older_than: Option<String>,
    /// Delete the oldest records until the journal fits: 500MB or 2GB
    #[arg(long, value_name = "SIZE", group = "bound", value_parser = text::parse_size)]
    max_size: Option<u64>,
    /// Say what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Answer yes to every question
    #[arg(long)]
    yes: bool,
}

pub fn run(home: &Home, args: &Args, json: bool) -> Result<ExitCode> {
    let act = "Pruning the journal";
    let presence = match args.dry_run {
        true => None,
        false => Some(Presence::here(&Config::load(home)?).unless_absent(act)?),
    };
    let journal = Journal::open(home)?;
    let retention = Retention {
        since: args
            .older_than
            .as_deref()
            .map(text::parse_since)
            .transpose()?,
        bytes: args.max_size,
    };
    let plan = progress::during("Finding old records", || journal.plan_prune(retention))?;
    let before = journal.size()?;
    let mut record = None;
    if let Some(presence) = presence {
        if let Some(damage) = super::verify::check(&journal, None)?.damage {
            let cause = format!(
                "Nothing was pruned: the journal is damaged. {}",
                damage.what
            );
            return Err(Problem::new(cause).hint(SET_ASIDE));
        }
        if plan.records > 0 {
            let details = describe(&plan, false);
            if !args.yes {
                eprint!("{details}");
            }
            if !presence.confirm(act, &details, &["Go on?"], args.yes)? {
                return Err(Problem::new("Nothing was pruned."));
            }
            record = Some(progress::during("Deleting old records", || {
                journal.prune(&plan)
            })?);
        }
        // Also with nothing to drop: an earlier prune may have been cut short.
        progress::during("Freeing the space", || journal.compact())?;
    }
    let after = journal.size()?;
    print(&match record {
        _ if json => json_line(&json!({
            "dry_run": args.dry_run,
            "record": record,
            "pruned": plan.records,
            "through": plan.through,
            "kept": plan.kept,
            "no_longer_undoable": plan.undoable,
            "checkpoints": plan.checkpoints,
            "bytes_before": before,
            "bytes": after,
        }))?,
        Some(id) => format!(
            "{}The journal went from {} to {}. This is record {id}.\n",
            describe(&plan, true),
            size(before),
            size(after)
        ),
        None => format!(
            "{}The journal takes {}.\n",
            describe(&plan, false),
            size(after)
        ),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(plan: &Plan, done: bool) -> String {
    let count = |number: usize, noun| text::count(number as u64, noun);
    let records = text::count(plan.records.unsigned_abs(), "record");
    let mut out = match (plan.records, done) {
        (0, _) => "There is nothing to prune.\n".to_owned(),
        (_, true) => format!("Pruned {records}, up to record {}.\n", plan.through),
        (_, false) => format!(
            "This would prune {records}, up to record {}.\n",
            plan.through
        ),
    };
    if !plan.undoable.is_empty() {
        let writes = count(plan.undoable.len(), "write");
        let can = if done { "can" } else { "could" };
        out += &format!(
            "{writes} {can} no longer be undone: {}.\n",
            named(&plan.undoable)
        );
    }
    if !plan.checkpoints.is_empty() {
        let names = plan.checkpoints.iter();
        let names = Vec::from_iter(names.map(|name| format!("\"{}\"", text::shown(name))));
        let costs = if done { "cost" } else { "would cost" };
        let checkpoints = count(names.len(), "checkpoint");
        out += &format!("It {costs} {checkpoints}: {}.\n", named(&names));
    }
    if !plan.kept.is_empty() {
        let records = count(plan.kept.len(), "older record");
        out += &format!(
            "It keeps {records}, still unfinished, waiting or held: {}.\n",
            named(&plan.kept)
        );
    }
    out
}

fn named(all: &[impl ToString]) -> String {
    let shown = Vec::from_iter(all.iter().take(MOST_NAMED).map(ToString::to_string)).join(", ");
    match all.len().saturating_sub(MOST_NAMED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
