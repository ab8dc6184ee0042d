//! `placeguard restart`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::choice::{Choice, choose};
use super::{Opened, Opener, Options};
use crate::cli::person::Presence;
use crate::cli::progress::Progress;
use crate::config::Config;
use crate::features::health::{AFTERWARDS, Sighting};
use crate::front::studios::Question;
use crate::home::Home;
use crate::problem::{Problem, Result};
use crate::text;

const ACT: &str = "Restarting Studio";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Which Studio: its place's name, file or id, or its process id [default: the one in trouble]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    studio: Option<String>,

    /// The file that it has open, if placeguard cannot tell
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    file: Option<PathBuf>,

    /// Do not ask, though unsaved work is lost
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    let presence = Presence::here(&config).unless_absent(ACT)?;
    crate::cli::block_on(async {
        let mut opener = Opener::new(&home, &config).await?;
        let (choice, before) = args.agree(&mut opener, &presence).await?;
        let (opening, process) = (&choice.opening, &choice.process);
        let arguments = json!({
            "studio": choice.health.id,
            "name": choice.health.name,
            "place_id": choice.health.place_id,
            "state": choice.health.state,
            "pid": process.pid,
            "started": process.started,
            "file": opening.path(),
        });
        let said = match choice.is_running {
            true => format!(
                "Ended Studio's process {} to reopen {opening}.",
                process.pid
            ),
            false => format!("Reopened {opening}, whose Studio had gone."),
        };
        let record = opener.begin("restart", arguments, said)?;
        let opened = args.carry_out(&mut opener, &choice, &before).await;
        let opened = opener.settle(record, opened)?;
        let mut json = opened.json(opening, record);
        if let Some(json) = json.as_object_mut() {
            let ended = choice.is_running.then_some(process.pid);
            json.insert("ended".to_owned(), json!(ended));
        }
        let lines = format!("{}\n{AFTERWARDS}", opened.line());
        args.options.report(&json, &lines)
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    async fn agree(
        &self,
        opener: &mut Opener,
        presence: &Presence,
    ) -> Result<(Choice, Vec<Sighting>)> {
        let pick = |all: &[Sighting]| choose(all, self.studio.as_deref(), self.file.as_deref());
        let progress = Progress::spinner("Looking for Studio");
        let before = opener.lookout.ask(&Question::Gathered).await?;
        drop(progress);
        let choice = pick(&before)?;
        if self.yes && presence.is_proven() {
            return Ok((choice, before));
        }
        if !presence.confirm(ACT, "", &[&question(&choice)], false)? {
            return Err(Problem::new("Nothing was restarted."));
        }
        // A person can take minutes to answer.
        let before = opener.lookout.ask(&Question::Now).await?;
        let now = pick(&before).ok().filter(|now| {
            let has_recovered = choice.health.problem.is_some() && now.health.problem.is_none();
            now.process == choice.process && now.opening == choice.opening && !has_recovered
        });
        let now = now.ok_or_else(|| {
            Problem::new("That Studio has answered or changed meanwhile. Nothing was ended.")
                .hint("`placeguard status` shows how it is now.")
        })?;
        Ok((now, before))
    }

    async fn carry_out(
        &self,
        opener: &mut Opener,
        choice: &Choice,
        before: &[Sighting],
    ) -> Result<Opened> {
        if choice.is_running {
            let _progress = Progress::spinner("Closing Studio");
            let ending = |is_so| Question::Ending(choice.process.clone(), is_so);
            opener.lookout.ask(&ending(true)).await?;
            if let Err(problem) = choice.process.end().await {
                let _ = opener.lookout.ask(&ending(false)).await;
                return Err(problem);
            }
            // So that the controller has seen it go before its successor comes.
            let _ = opener.lookout.ask(&Question::Now).await;
        }
        let limit = self.options.timeout;
        opener.open(&choice.opening, before, limit).await
    }
}

fn question(choice: &Choice) -> String {
    let (name, pid, opening) = (&choice.health.name, choice.process.pid, &choice.opening);
    let mut lines = match choice.is_running {
        false => vec![
            format!("The Studio with {name} has gone, and its unsaved work with it."),
            format!("Reopen {opening}?"),
        ],
        true => vec![
            format!("This ends process {pid}, the Studio with {name}, and reopens {opening}."),
            "Whatever is not saved in that Studio will be lost. Go on?".to_owned(),
        ],
    };
    if choice.health.problem.is_none() && !choice.health.id.is_empty() {
        lines.insert(0, format!("{name} does not seem to be frozen."));
    }
    Vec::from_iter(lines.iter().map(|line| text::escape(line))).join("\n")
}
