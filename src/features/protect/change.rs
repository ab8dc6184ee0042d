//! Adding, changing and removing the protection of one path.

use serde::Deserialize;
use serde_json::json;

use super::listing::{Protection, protections};
use super::rewrite;
use crate::config::Config;
use crate::features::admin::actions::{Done, Via};
use crate::home::Home;
use crate::journal::{Journal, RightsLock};
use crate::model::{Class, Decision, Intent, PERSON};
use crate::os;
use crate::policy::{Hold, InForce, Subtree, USER_FILE};
use crate::problem::{Context, Problem, Result};
use crate::toml_file::TomlFile;

/// An agent reads it in a refusal.
const REASON: &str = "It is on the user's list of protected paths.";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub path: String,
    /// `None` removes the protection.
    pub decision: Option<Decision>,
}

/// Who is known to have asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    Anyone,
    Person,
}

/// The file as a change leaves it.
struct Draft {
    file: TomlFile,
    loosens: bool,
}

/// `None` if the change loosens the gate and no person has asked for it. Nothing is done then.
pub fn perform(
    home: &Home,
    via: Via,
    authority: Authority,
    change: &Change,
) -> Result<Option<Done>> {
    let (subtree, config) = (parse(&change.path)?, Config::load(home)?);
    let _turn = RightsLock::take(home)?;
    let before = InForce::load(home, &config)?;
    before.unbroken().map_err(|problem| {
        Problem::new(problem.to_string())
            .hint(format!("Fix {USER_FILE} first. It was not changed."))
    })?;
    let mut draft = Draft {
        file: TomlFile {
            name: home.file(USER_FILE).display().to_string(),
            text: before.saved.clone(),
        },
        loosens: false,
    };
    draft.apply(&subtree, change.decision)?;
    let rules = &draft.file.text;
    let is_new = *rules != before.saved;
    let said = headline(&subtree.path, change.decision, is_new);

    if draft.loosens {
        // A confirmation is for the whole file.
        if let Some(Hold::Loosens(ways)) = &before.hold {
            let ways = ways.join("; it ");
            let cause =
                format!("Another change to {USER_FILE} has not been confirmed yet. It {ways}.");
            return Err(Problem::new(cause).hint(
                "Confirm that change with `placeguard policy accept`, or remove it from the \
                 file. Then try again.",
            ));
        }
        if authority != Authority::Person {
            return Ok(None);
        }
    }
    if is_new {
        let intent = Intent {
            arguments: json!({ "path": subtree.path, "decision": change.decision, "via": via }),
            reason: Some(said.clone()),
            ..Intent::new(PERSON, "protect", Class::Admin, Decision::Allow, "person")
        };
        let save = || save(home, &before.saved, rules);
        Journal::open(home)?.log_before(intent, || match draft.loosens {
            true => InForce::confirm(home, rules, save),
            false => save(),
        })?;
    }
    // From here on, deleting the new rule by hand needs a person, also if no controller has seen it.
    let waiting = InForce::load(home, &config)?.problem();
    let covering = protections(&draft.file)?;
    let covering = covering.iter().filter(|other| {
        let is_stricter = |own| own == Decision::Ask && other.decision == Decision::Deny;
        other.subtree.holds(&subtree) && change.decision.is_none_or(is_stricter)
    });
    Ok(Some(Done {
        said: said + &covering.map(still_covered).collect::<String>(),
        warning: waiting.map(|problem| problem.to_string()),
    }))
}

impl Draft {
    /// A removal takes the path from every rule. Anything else leaves alone the rules that the user
    /// has held to some places, clients or tools.
    fn apply(&mut self, subtree: &Subtree, wanted: Option<Decision>) -> Result<()> {
        let is_concerned = |own: &Protection| {
            own.subtree.names == subtree.names && (wanted.is_none() || own.only.is_empty())
        };
        let mut reason = REASON.to_owned();
        // One edit at a time, since each moves what follows it.
        loop {
            let mut own = protections(&self.file)?;
            own.retain(is_concerned);
            let text = &self.file.text;
            let other = own.iter().find(|own| Some(own.decision) != wanted);
            let edited = match (other, wanted) {
                (None, Some(wanted)) if own.is_empty() => {
                    Some(rewrite::append(text, &subtree.path, wanted, &reason))
                }
                (None, _) => return Ok(()),
                (Some(other), _) => {
                    self.loosens |= wanted != Some(Decision::Deny);
                    reason.clone_from(&other.reason);
                    match wanted.filter(|_| other.position.among.is_none()) {
                        Some(wanted) => rewrite::set_decision(text, other.position.rule, wanted),
                        None => rewrite::remove(text, other.position),
                    }
                }
            };
            let name = self.file.name.clone();
            let edited = edited.map(|text| TomlFile { name, text });
            self.file = edited
                .filter(|file| protections(file).is_ok())
                .ok_or_else(|| {
                    let cause = format!("placeguard cannot edit {USER_FILE}, because of the way its rules are written.");
                    Problem::new(cause)
                        .hint("Write each rule as a `[[rule]]` table, or make this change by hand.")
                })?;
        }
    }
}

fn parse(path: &str) -> Result<Subtree> {
    Subtree::parse(path).map_err(|why| {
        let problem = Problem::new(format!("{why}."));
        match path.contains('#') {
            true => problem.hint("Leave out a number like #2: a protected path covers every instance with that name."),
            false => problem.hint("Write its whole path from the Explorer, like ServerScriptService.Shop.Purchases."),
        }
    })
}

fn headline(path: &str, decision: Option<Decision>, is_new: bool) -> String {
    let now = if is_new { "now" } else { "already" };
    match decision {
        Some(Decision::Ask) => format!("{path} is {now} protected: agents must ask to change it."),
        Some(_) => format!("{path} is {now} protected: agents cannot change it."),
        None if is_new => format!("Removed the protection of {path}."),
        None => format!("No rule in {USER_FILE} names {path}, so there is nothing to remove."),
    }
}

fn still_covered(other: &Protection) -> String {
    let verb = match other.decision {
        Decision::Deny => "denies",
        _ => "asks about",
    };
    let some = if other.only.is_empty() { "" } else { "some " };
    let (line, path) = (other.line, &other.path);
    format!(" The rule on line {line} still {verb} {some}changes in {path}.")
}

/// Keeps a link a link, and the file's permissions.
fn save(home: &Home, read: &str, rules: &str) -> Result<()> {
    let path = home.file(USER_FILE);
    let doing = format!("Cannot write {}", path.display());
    if TomlFile::read(&path)?.text != read {
        return Err(
            Problem::new(format!("{doing}: something else has just changed it."))
                .hint("Try again."),
        );
    }
    let path = std::fs::canonicalize(&path).unwrap_or(path);
    let permissions = std::fs::metadata(&path).ok().map(|it| it.permissions());
    if permissions.as_ref().is_some_and(|it| it.readonly()) {
        return Err(Problem::new(format!("{doing}: it is read-only.")));
    }
    os::replace_file(&path, rules.as_bytes()).context(&doing)?;
    // The rule is in the file by now, so this must not fail the change.
    let _ = permissions.map(|kept| std::fs::set_permissions(&path, kept));
    Ok(())
}
