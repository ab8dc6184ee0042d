//! `placeguard policy accept`.

use std::io::Write;

use clap::ValueEnum;
use serde_json::json;

use super::check::table;
use super::confirm::{admin, confirm_rules};
use crate::cli::person::{Presence, confirm, prompt};
use crate::cli::stdout::{fields, json_line, print};
use crate::config::Config;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::Intent;
use crate::policy::novelty::{Choice, Novelty};
use crate::policy::{Catalogue, InForce, Policy, USER_FILE};
use crate::problem::{Context, Problem, Result};
use crate::text;
use crate::toml_file::TomlFile;

const ACT: &str = "Classifying a tool";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only these, as `policy check` names them; by default, all that is new
    names: Vec<String>,
    /// Classify them all as this, instead of asking about each
    #[arg(long = "as", value_name = "CLASS", ignore_case = true)]
    choice: Option<Choice>,
    /// The reason that the new rules give
    #[arg(long, default_value = "Classified by the user.")]
    reason: String,
    /// Do not ask "are you sure?"
    #[arg(long)]
    yes: bool,
}

pub fn run(home: &Home, args: &Args, json: bool) -> Result<()> {
    let config = Config::load(home)?;
    let in_force = InForce::load(home, &config)?;
    let file = TomlFile {
        name: home.file(USER_FILE).display().to_string(),
        text: in_force.saved.clone(),
    };
    in_force.unbroken()?;
    let novelties = Policy::with_user_rules(&file)?.novelties(&Catalogue::all(home)?);
    let new = chosen(novelties, &args.names)?;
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
        add_rules(
            home,
            file,
            &answers,
            &args.reason,
            denies && in_force.hold.is_some(),
        )?;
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

fn chosen(mut new: Vec<Novelty>, names: &[String]) -> Result<Vec<Novelty>> {
    if let Some(name) = names
        .iter()
        .find(|&name| new.iter().all(|new| new.name() != *name))
    {
        return Err(Problem::new(format!(
            "`{}` is not among what is new.",
            text::escape(name)
        ))
        .hint("`placeguard policy check` lists what is."));
    }
    new.retain(|new| names.is_empty() || names.contains(&new.name()));
    Ok(new)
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

/// Appends to the file, so that the user's comments and layout stay as they are.
/// If the file is `unconfirmed`, it stays that too.
fn add_rules(
    home: &Home,
    mut file: TomlFile,
    answers: &[(&Novelty, Choice)],
    reason: &str,
    unconfirmed: bool,
) -> Result<()> {
    let path = home.file(USER_FILE);
    let line_end = match file.text.contains("\r\n") {
        true => "\r\n",
        false => "\n",
    };
    let rules = answers.iter().map(|(novelty, choice)| {
        let rule = novelty.rule(*choice, reason);
        // A line break inside a name must stay as it is.
        let (ended, read) = (rule.replace('\n', line_end), str::parse::<toml::Table>);
        if read(&ended) == read(&rule) {
            ended
        } else {
            rule
        }
    });
    let rules = Vec::from_iter(rules).join(line_end);
    let gap = match file.text.chars().next_back() {
        None => 0,
        Some('\n') => 1,
        Some(_) => 2,
    };
    let addition = line_end.repeat(gap) + &rules;
    file.text += &addition;
    Policy::with_user_rules(&file).context("Nothing was added, since the rules would not load")?;

    let append = || {
        let out = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&path);
        let appended = out.and_then(|mut out| out.write_all(addition.as_bytes()));
        appended.context(format!("Cannot write {}", path.display()))
    };
    Journal::open(home)?.log_before(intent(answers, &rules), || match unconfirmed {
        true => append(),
        false => InForce::confirm(home, &file.text, append),
    })
}

fn intent(answers: &[(&Novelty, Choice)], rules: &str) -> Intent {
    let said = answers
        .iter()
        .map(|(novelty, choice)| format!("{} as {choice}", novelty.name()));
    Intent {
        arguments: json!({ "rules": rules }),
        reason: Some(format!("Classified {}.", Vec::from_iter(said).join(", "))),
        ..admin()
    }
}
