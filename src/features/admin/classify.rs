//! A person's word on a tool, an argument or a value that no rule has seen.

use std::io::Write;

use serde::Deserialize;
use serde_json::json;

use super::actions::Done;
use crate::config::Config;
use crate::home::Home;
use crate::journal::{Journal, RightsLock};
use crate::model::{Class, Decision, Intent, PERSON};
use crate::policy::novelty::{Choice, Novelty};
use crate::policy::{Catalogue, InForce, Policy, USER_FILE};
use crate::problem::{Context, Problem, Result};
use crate::text;
use crate::toml_file::TomlFile;

pub const REASON: &str = "Classified by the user.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    bridge: String,
    name: String,
    choice: Choice,
}

/// What is new to the rules in force.
pub fn waiting(home: &Home) -> Result<Vec<Novelty>> {
    let in_force = InForce::load(home, &Config::load(home)?)?;
    Ok(in_force.policy.novelties(&Catalogue::all(home)?))
}

/// What is new to the file as it is saved: all of it, or what has one of these `names`.
pub fn chosen(home: &Home, in_force: &InForce, names: &[String]) -> Result<Vec<Novelty>> {
    in_force.unbroken()?;
    let policy = Policy::with_user_rules(&saved(home, in_force))?;
    let mut new = policy.novelties(&Catalogue::all(home)?);
    if let Some(name) = names
        .iter()
        .find(|&name| new.iter().all(|new| new.name() != *name))
    {
        return Err(Problem::new(format!(
            "`{}` is not one of the new tools, arguments or values.",
            text::escape(name)
        ))
        .hint("Run `placeguard policy check` to list them."));
    }
    new.retain(|new| names.is_empty() || names.contains(&new.name()));
    Ok(new)
}

/// For the dashboard, where whoever asks is the person.
pub fn accept(
    home: &Home,
    Answer {
        bridge,
        name,
        choice,
    }: Answer,
) -> Result<Done> {
    let _turn = RightsLock::take(home)?;
    let in_force = InForce::load(home, &Config::load(home)?)?;
    // Adding to the file confirms all of it, and they have been shown only this.
    if let Some(problem) = in_force.problem().filter(|_| choice != Choice::Deny) {
        return Err(problem);
    }
    let new = chosen(home, &in_force, std::slice::from_ref(&name))?;
    let own = new.iter().find(|new| new.bridge.to_string() == bridge);
    let own = own.ok_or_else(|| {
        Problem::new("That is no longer in this bridge's list of new tools and arguments.")
    })?;
    let deed = Intent::new(
        PERSON,
        "policy accept",
        Class::Admin,
        Decision::Allow,
        "person",
    );
    add_rules(home, &in_force, &[(own, choice)], REASON, deed)?;
    let said = format!("Classified {name} as {choice}, in {USER_FILE}.");
    Ok(Done {
        said,
        warning: None,
    })
}

fn saved(home: &Home, in_force: &InForce) -> TomlFile {
    TomlFile {
        name: home.file(USER_FILE).display().to_string(),
        text: in_force.saved.clone(),
    }
}

/// Appends to the file, so that the user's comments and layout stay as they are.
/// Denials confirm nothing. For anything else, a person must have confirmed the file as it is.
pub fn add_rules(
    home: &Home,
    in_force: &InForce,
    answers: &[(&Novelty, Choice)],
    reason: &str,
    deed: Intent,
) -> Result<()> {
    let denies = answers.iter().all(|(_, choice)| *choice == Choice::Deny);
    let (mut file, unconfirmed) = (saved(home, in_force), denies && in_force.hold.is_some());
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
    Policy::with_user_rules(&file)
        .context("Nothing was added, because the rules would then fail to load")?;

    let append = || {
        let out = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&path);
        let appended = out.and_then(|mut out| out.write_all(addition.as_bytes()));
        appended.context(format!("Cannot write {}", path.display()))
    };
    Journal::open(home)?.log_before(intent(answers, &rules, deed), || match unconfirmed {
        true => append(),
        false => InForce::confirm(home, &file.text, append),
    })
}

fn intent(answers: &[(&Novelty, Choice)], rules: &str, deed: Intent) -> Intent {
    let said = answers
        .iter()
        .map(|(novelty, choice)| format!("{} as {choice}", novelty.name()));
    Intent {
        arguments: json!({ "rules": rules }),
        reason: Some(format!("Classified {}.", Vec::from_iter(said).join(", "))),
        ..deed
    }
}
