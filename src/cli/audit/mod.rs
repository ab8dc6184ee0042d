//! `placeguard audit`: review the journal.

mod export;
mod list;
mod missing;
mod paging;
mod prune;
mod reset;
mod show;
mod verify;

use std::process::ExitCode;

use crate::features::review::Listing;
use crate::home::Home;
use crate::journal::{Filter, Journal};
use crate::model::Class;
use crate::problem::{Problem, Result};
use crate::text;

pub use show::{describe, shown};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    filters: Filters,
    /// Also list the calls that only read
    #[arg(long)]
    all: bool,
    /// List only the changes that a reopened place is missing
    #[arg(long)]
    lacking: bool,
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show one record in full
    Show {
        /// The record's id, from `placeguard audit`
        id: i64,
    },
    /// Print whole records as JSON Lines, oldest first
    Export(Filters),
    /// Check that no record was altered or removed
    Verify {
        /// Also check that the history still holds this "Head" from an earlier run
        #[arg(long, value_name = "HASH")]
        expect: Option<String>,
    },
    /// Delete old records, which you can then no longer undo
    Prune(prune::Args),
    /// Move a damaged history aside, and start a new one
    Reset {
        /// Answer yes to every question
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
struct Filters {
    /// Only records since then: 10m, 14:30 or 2026-12-01
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only this AI client's records
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only changes to instances whose path has this text in it
    #[arg(long, value_name = "PATH")]
    target: Option<String>,
    /// With --target, only that very instance: Brick1 and not Brick10
    #[arg(long)]
    exact: bool,
    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,
    /// Only records of this class
    #[arg(long, ignore_case = true)]
    class: Option<Class>,
    /// Only records older than this one
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
    /// Only the newest N; the table's default is 50
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

/// The journal, for reading. It warns if that is damaged.
pub(super) fn open(home: &Home) -> Result<Journal> {
    let journal = Journal::open(home)?;
    if let Err(problem) = Journal::require_sound(home) {
        eprintln!("warning: {}", text::escape_lines(&problem.to_string()));
    }
    Ok(journal)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let journal = || open(&home);
    match args.command {
        None => {
            let journal = journal()?;
            let listing = args.filters.parse(&journal)?;
            match args.lacking {
                true => list::lacking(&home, &journal, listing, args.json),
                false => list::run(&home, &journal, listing, args.all, args.json),
            }
        }
        Some(Command::Export(own)) => {
            let journal = journal()?;
            export::run(&journal, own.or(args.filters).parse(&journal)?)
        }
        Some(Command::Show { id }) => show::run(&journal()?, id, args.json),
        Some(Command::Verify { expect }) => verify::run(&home, expect.as_deref(), args.json),
        Some(Command::Prune(own)) => prune::run(&home, &own, args.json),
        Some(Command::Reset { yes }) => reset::run(&home, yes, args.json),
    }
}

impl Filters {
    /// Filters count on either side of `export`.
    fn or(self, other: Self) -> Self {
        Self {
            since: self.since.or(other.since),
            client: self.client.or(other.client),
            tool: self.tool.or(other.tool),
            target: self.target.or(other.target),
            exact: self.exact || other.exact,
            studio: self.studio.or(other.studio),
            class: self.class.or(other.class),
            before: self.before.or(other.before),
            limit: self.limit.or(other.limit),
        }
    }

    fn parse(mut self, journal: &Journal) -> Result<Listing> {
        let exact = self.target.take_if(|_| self.exact);
        if self.exact && exact.is_none() {
            return Err(Problem::new("--exact goes with --target PATH."));
        }
        let filter = Filter {
            since: self.since.as_deref().map(text::parse_since).transpose()?,
            client: self.client,
            tool: self.tool,
            target: self.target,
            class: self.class,
            before_id: self.before,
            limit: self.limit,
            ..Filter::default()
        };
        let mut listing = Listing::new(journal, filter, self.studio)?;
        if let Some(path) = exact {
            listing.narrow_to(journal, &path, None)?;
        }
        Ok(listing)
    }
}
