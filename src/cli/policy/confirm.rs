//! The first half of `placeguard policy accept`: a person's word for rules that loosen the gate.

use serde_json::json;

use crate::cli::person::Presence;
use crate::cli::stdout::{json_line, print};
use crate::config::Config;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::{Class, Decision, Intent};
use crate::policy::{Hold, InForce, USER_FILE};
use crate::problem::Result;
use crate::text;

/// Shows what loosens, and says whether the file is in force now.
pub fn confirm_rules(
    home: &Home,
    config: &Config,
    in_force: &InForce,
    yes: bool,
    json: bool,
) -> Result<bool> {
    let Some(Hold::Loosens(ways)) = &in_force.hold else {
        return Ok(in_force.hold.is_none());
    };
    let lines = ways
        .iter()
        .map(|way| format!("  It {}.\n", text::escape(way)));
    let details = format!(
        "{USER_FILE} loosens the gate:\n{}",
        String::from_iter(lines)
    );
    print(&match json {
        true => json_line(&json!({ "unconfirmed": ways }))?,
        false => details.clone(),
    })?;
    let question = ["Put these rules in force?"];
    let confirmed =
        Presence::here(config).confirm("Loosening the rules", &details, &question, yes)?;
    if confirmed {
        let intent = Intent {
            arguments: json!({ "rules": in_force.saved }),
            reason: Some(format!("Confirmed {USER_FILE}. It {}.", ways.join("; it "))),
            ..admin()
        };
        Journal::open(home)?.log_before(intent, || {
            InForce::confirm(home, &in_force.saved, || Ok(()))
        })?;
    }
    match (json, confirmed) {
        (true, _) => {}
        (false, true) => drop(print("They are in force.\n")?),
        (false, false) => drop(print("The earlier rules stay in force.\n")?),
    }
    Ok(confirmed)
}

pub fn admin() -> Intent {
    Intent::new(
        "cli",
        "policy accept",
        Class::Admin,
        Decision::Allow,
        "person",
    )
}
