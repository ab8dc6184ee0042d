//! `placeguard policy accept`.

use clap::ValueEnum;

use super::check::table;
use super::confirm::{admin, confirm_rules};
use crate::cli::person::{Presence, confirm, prompt};
use crate::cli::stdout::{fields, json_line, print};
use crate::config::Config;
use crate::features::admin::classify;
use crate::home::Home;
use crate::policy::novelty::{Choice, Novelty};
use crate::policy::{InForce, USER_FILE};
use crate::problem::Result;
use crate::text;

const ACT: &str = "Classifying a tool";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only these, as `policy check` names them; by default, all that is new
    names: Vec<String>,
    /// Classify them all as this, instead of asking about each
    #[arg(long = "as", value_name = "CLASS", ignore_case = true)]
    choice: Option<Choice>,
    /// The reason that the new rules give
    #[arg(long, default_value = classify::REASON)]
    reason: String,
    /// Answer yes to every question
    #[arg(long)]
    yes: bool,
}

pub fn run(home: &Home, args: &Args, json: bool) -> Result<()> {
    let config = Config::load(home)?;
    let in_force = InForce::load(home, &config)?;
    let new = classify::chosen(home, &in_force, &args.names)?;
    // Denying only lowers rights, so anyone may do it. It confirms nothing either.
    let denies = args.choice == Some(Choice::Deny);
    let only_lists = json && args.choice.is_none() && !args.yes;
    if in_force.hold.is_some() && !denies && !only_lists {
        let confirmed = confirm_rules(home, &config, &in_force, args.yes, json)?;
        if !confirmed || new.is_empty() {
            return Ok(());
        }
    }
    if json {
        print(&new.iter().map(json_line).collect::<Result<String>>()?)?;
    } else if new.is_empty() {
        print("Nothing is new: the rules cover every tool that a bridge has listed.\n")?;
    } else {
        print(&table(&new))?;
    }
    if new.is_empty() || ((json || args.yes) && args.choice.is_none()) {
        return Ok(());
    }
    let presence = (!denies).then(|| Presence::here(&config).unless_absent(ACT));
    let presence = presence.transpose()?;
    let answers = match args.choice {
        None => interview(&new)?,
        Some(choice) if confirm(&format!("Classify these as {choice}?"), args.yes)? => {
            new.iter().map(|novelty| (novelty, choice)).collect()
        }
        Some(_) => Vec::new(),
    };
    if !answers.is_empty() {
        // Only now, since anything can type an answer in a terminal.
        let each = answers
            .iter()
            .map(|(new, choice)| text::shown(&format!("{} as {choice}", new.name())));
        let details = Vec::from_iter(each).join("\n");
        presence.map_or(Ok(()), |presence| presence.require(ACT, &details))?;
        classify::add_rules(home, &in_force, &answers, &args.reason, admin())?;
    }
    let added = text::count(answers.len() as u64, "rule");
    if !json {
        print(&format!(
            "Added {added} to {}.\n",
            home.file(USER_FILE).display()
        ))?;
    }
    Ok(())
}

fn interview(new: &[Novelty]) -> Result<Vec<(&Novelty, Choice)>> {
    let choices = Choice::value_variants()
        .iter()
        .filter_map(Choice::to_possible_value);
    let rows = choices.map(|choice| {
        let help = choice.get_help().map(ToString::to_string);
        [choice.get_name().to_owned(), help.unwrap_or_default()]
    });
    print(&format!("\n{}", text::table(&["ANSWER", "MEANING"], rows)))?;
    let mut answers = Vec::new();
    for novelty in new {
        let about = fields([
            ("New", format!("{} {}", novelty.kind(), novelty.name())),
            ("Arguments", Vec::from_iter(novelty.arguments()).join(", ")),
            ("It says", novelty.description.clone()),
        ]);
        print(&format!("\n{about}"))?;
        answers.extend(ask()?.map(|choice| (novelty, choice)));
    }
    Ok(answers)
}

fn ask() -> Result<Option<Choice>> {
    loop {
        let answer = prompt("read, session, place, external or deny? Enter skips it.")?;
        let choice = Choice::from_str(&answer, true).ok();
        if choice.is_some() || answer.is_empty() {
            return Ok(choice);
        }
    }
}
