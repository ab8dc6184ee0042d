//! `placeguard protect`

use std::process::ExitCode;

use super::person::require_person;
use super::progress;
use super::stdout::{json_line, print};
use crate::config::Config;
use crate::features::admin::actions::Via;
use crate::features::protect::{self, Authority, Change, Protection};
use crate::front::protect::check_spelling;
use crate::home::Home;
use crate::model::Decision;
use crate::problem::Result;
use crate::text;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Args {
    /// The instance; all that is inside it is protected too
    #[arg(group = "what")]
    path: Option<String>,

    /// Have agents ask you first, instead of refusing them
    #[arg(long, conflicts_with_all = ["list", "remove"])]
    ask: bool,

    /// List what is protected
    #[arg(long, group = "what")]
    list: bool,

    /// Print JSON, one object a line
    #[arg(long, conflicts_with_all = ["path", "remove"])]
    json: bool,

    /// Stop protecting this path
    #[arg(long, value_name = "PATH", group = "what")]
    remove: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let (path, decision) = match (args.path, args.remove) {
        (Some(path), _) if args.ask => (path, Some(Decision::Ask)),
        (Some(path), _) => (path, Some(Decision::Deny)),
        (None, Some(path)) => (path, None),
        (None, None) => return list(&home, args.json),
    };
    let (change, mut authority) = (Change { path, decision }, Authority::Anyone);
    let done = loop {
        if let Some(done) = protect::perform(&home, Via::Terminal, authority, &change)? {
            break done;
        }
        let path = text::escape(&change.path);
        let act = match decision {
            Some(_) => format!("Letting agents ask to change {path}"),
            None => format!("Removing the protection of {path}"),
        };
        require_person(&Config::load(&home)?, &act)?;
        authority = Authority::Person;
    };
    let check = async { Ok(check_spelling(&home, &change, done).await) };
    let done = progress::during("Looking for it in Studio", || super::block_on(check))?;
    super::approvals::report(&done).map(|()| ExitCode::SUCCESS)
}

fn list(home: &Home, json: bool) -> Result<ExitCode> {
    let protected = protect::list(home)?;
    // For its warning, if the rules in force are not the file's.
    super::policy::in_force(home, &Config::load(home)?)?;
    print(&match (json, protected.is_empty()) {
        (true, _) => protected.iter().map(json_line).collect::<Result<_>>()?,
        (false, true) => {
            "Nothing is protected. Add a path with `placeguard protect PATH`.\n".into()
        }
        (false, false) => text::table(
            &["PATH", "DECISION", "LINE", "REASON"],
            protected.iter().map(row),
        ),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn row(protection: &Protection) -> [String; 4] {
    let only = protection.only.iter();
    let only = Vec::from_iter(only.map(|(key, value)| format!("{key} {value}")));
    let decision = match only.is_empty() {
        true => protection.decision.to_string(),
        false => format!("{} ({})", protection.decision, only.join(", ")),
    };
    let (path, line) = (protection.path.clone(), protection.line.to_string());
    [path, decision, line, protection.reason.clone()].map(|cell| text::mask(&cell).into_owned())
}
