//! The rules in force. They follow `rules.toml` for as long as it only tightens. A copy of them is
//! kept in the home, so that restarting the controller confirms nothing.

use std::fs::File;
use std::io::ErrorKind;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Policy, USER_FILE};
use crate::config::Config;
use crate::home::Home;
use crate::model::{Class, Decision, Intent};
use crate::problem::{Context, Problem, Result};
use crate::text;
use crate::toml_file::TomlFile;

pub const KEPT_FILE: &str = "rules-in-force.json";
const LOCK_FILE: &str = "rules.lock";

pub struct InForce {
    pub policy: Arc<Policy>,
    /// Why the rules in force are not those in the file, if they are not.
    pub hold: Option<Hold>,
    /// The file as it was read. A confirmation is for this text, whatever the file holds by then.
    pub saved: String,
}

pub enum Hold {
    Broken(Problem),
    /// Each reads on from "It ".
    Loosens(Vec<String>),
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Kept {
    /// The last version of the file that took effect whole.
    rules: String,
    /// Later versions that wait for a person. What they ask about or deny is in force already.
    stricter: Vec<String>,
    /// A digest of the last state that the journal was told of.
    journalled: String,
}

impl InForce {
    pub fn load(home: &Home, config: &Config) -> Result<Self> {
        Ok(Self::follow(home, config, false)?.0)
    }

    /// The same, with a record for the journal the first time that the file is seen in this state.
    pub fn load_with_news(home: &Home, config: &Config) -> Result<(Self, Option<Intent>)> {
        Self::follow(home, config, true)
    }

    /// What to tell a person while the file is not in force.
    pub fn problem(&self) -> Option<Problem> {
        Some(match self.hold.as_ref()? {
            Hold::Broken(problem) if self.policy.is_bare() => problem.clone(),
            Hold::Broken(problem) => Problem::new(problem.to_string())
                .hint("Your earlier rules still apply until the file is fixed."),
            Hold::Loosens(ways) => {
                let ways = ways
                    .iter()
                    .map(|way| format!("\n  It {}.", text::escape(way)));
                Problem::new(format!(
                    "{USER_FILE} now allows more than before, and that has not been confirmed:{}",
                    ways.collect::<String>()
                ))
                .hint(
                    "The earlier rules still apply, along with any new ask or deny rules. To \
                     confirm, run `placeguard policy accept` in a terminal.",
                )
            }
        })
    }

    /// Fails if the file is broken and there are no earlier rules: starting with none of the
    /// user's would look as if all were well.
    pub fn may_start(&self) -> Result<()> {
        self.unbroken()
            .or_else(|problem| match self.policy.is_bare() {
                true => Err(problem),
                false => Ok(()),
            })
    }

    pub fn unbroken(&self) -> Result<()> {
        match &self.hold {
            Some(Hold::Broken(problem)) => Err(problem.clone()),
            _ => Ok(()),
        }
    }

    /// Puts `rules` in force on a person's word. `save` may bring the file up to that text, and
    /// nobody sees the one step without the other.
    pub fn confirm(home: &Home, rules: &str, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let _lock = lock(home);
        save()?;
        let kept = Kept {
            rules: rules.to_owned(),
            stricter: Vec::new(),
            journalled: digest(rules, None),
        };
        kept.write(home)
    }

    fn follow(home: &Home, config: &Config, journals: bool) -> Result<(Self, Option<Intent>)> {
        let _lock = lock(home);
        let file = TomlFile::read(&home.file(USER_FILE));
        let saved = file.as_ref().map(|file| file.text.clone());
        let saved = saved.unwrap_or_default();
        let new = file.and_then(|file| Policy::with_user_rules(&file));
        let before = Kept::read(home);
        // A copy that is damaged vouches for nothing.
        let earlier = before.clone().and_then(|kept| Some((kept.policy()?, kept)));
        let (mut policy, mut kept) = match earlier {
            Some(earlier) => earlier,
            None => (parse("")?, Kept::default()),
        };
        let hold = match new {
            Err(problem) => Some(Hold::Broken(problem)),
            Ok(new) => {
                let mut ways = policy.loosenings(&new);
                // An editor also leaves it so for a moment, and what went then would not return.
                if ways.is_empty() && saved.is_empty() && !policy.is_bare() {
                    ways.push("is empty or gone".to_owned());
                }
                let inherited = before.is_none() && !new.lifts_built_in_rules();
                if ways.is_empty() || inherited || !config.require_terminal {
                    (kept.rules, kept.stricter, policy) = (saved.clone(), Vec::new(), new);
                    None
                } else {
                    kept.stricter
                        .extend(policy.tighten(&new).then(|| saved.clone()));
                    Some(Hold::Loosens(ways))
                }
            }
        };
        let in_force = Self {
            policy: Arc::new(policy),
            hold,
            saved,
        };
        let state = digest(&in_force.saved, in_force.hold.as_ref());
        let is_news = state != kept.journalled && (before.is_some() || in_force.hold.is_some());
        if journals || !is_news {
            kept.journalled = state;
        }
        // A first file that is broken has yet to have its start.
        let started = before.is_some() || !matches!(in_force.hold, Some(Hold::Broken(_)));
        if started
            && before.as_ref() != Some(&kept)
            && let Err(problem) = kept.write(home)
        {
            tracing::warn!("{problem}");
        }
        let news = (journals && is_news).then(|| in_force.news());
        Ok((in_force, news))
    }

    fn news(&self) -> Intent {
        let (decision, reason) = match &self.hold {
            None => (Decision::Allow, format!("The new {USER_FILE} now applies.")),
            Some(Hold::Broken(problem)) => (
                Decision::Deny,
                format!("The earlier rules still apply: {}", problem.cause),
            ),
            Some(Hold::Loosens(ways)) => (
                Decision::Deny,
                format!(
                    "The earlier rules still apply until {USER_FILE} is confirmed. It {}.",
                    ways.join("; it ")
                ),
            ),
        };
        Intent {
            arguments: json!({ "rules": self.saved }),
            reason: Some(reason),
            ..Intent::new("(rules)", "reload", Class::Admin, decision, "reload")
        }
    }
}

impl Kept {
    /// `None` only if there has never been one.
    fn read(home: &Home) -> Option<Self> {
        match std::fs::read(home.file(KEPT_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => Some(serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()),
        }
    }

    fn write(&self, home: &Home) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).context("Cannot save the current rules")?;
        home.write(KEPT_FILE, &json)
    }

    fn policy(&self) -> Option<Policy> {
        let mut policy = parse(&self.rules).ok()?;
        for text in &self.stricter {
            policy.tighten(&parse(text).ok()?);
        }
        Some(policy)
    }
}

fn parse(text: &str) -> Result<Policy> {
    Policy::with_user_rules(&TomlFile {
        name: USER_FILE.to_owned(),
        text: text.to_owned(),
    })
}

fn digest(text: &str, hold: Option<&Hold>) -> String {
    let state = match hold {
        None => "in force",
        Some(Hold::Broken(_)) => "broken",
        Some(Hold::Loosens(_)) => "held",
    };
    format!("{state} {:.16}", blake3::hash(text.as_bytes()).to_hex())
}

/// Keeps a command and the controller from undoing each other's update of the copy. On a full disk
/// there is no lock, and no update either.
fn lock(home: &Home) -> Option<File> {
    let mut options = File::options();
    let file = options.create(true).truncate(false).write(true);
    let file = file.open(home.file(LOCK_FILE)).ok()?;
    file.lock().ok().map(|()| file)
}
