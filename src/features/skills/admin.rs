//! What a person does to skills, from whichever surface. Each act is journalled.

use serde_json::json;

use super::name::Name;
use super::skill::Skill;
use super::store::{By, Store};
use crate::features::admin::actions::Via;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::{Class, Decision, Intent, Outcome, PERSON, SHELL, Settlement};
use crate::policy::{Permission, Permissions};
use crate::problem::Result;
use crate::rpc::object;

#[derive(Debug, Clone)]
pub enum Action {
    Save(Skill),
    Snapshot,
    Rollback(Option<u32>),
    Delete,
    /// The caller vouches that a person has asked for these, and has seen the text with this digest.
    Grant(Permissions, String),
    Revoke(Permissions),
}

/// Gives what to tell the person. It needs no controller, and it waits for the disk.
/// Unless it is `attended`, an agent may be at the shell.
pub fn perform(home: &Home, via: Via, attended: bool, name: &Name, act: &Action) -> Result<String> {
    let store = Store::of(home);
    let (client, by) = match attended {
        true => (PERSON, By::Person(PERSON)),
        false => (SHELL, By::Agent(SHELL)),
    };
    let (verb, detail) = match act {
        Action::Save(_) => ("save", json!({})),
        Action::Snapshot => ("snapshot", json!({})),
        Action::Rollback(to) => ("rollback", json!({ "snapshot": to })),
        Action::Delete => ("delete", json!({})),
        Action::Grant(permissions, _) => ("grant", json!({ "permissions": permissions })),
        Action::Revoke(permissions) => ("revoke", json!({ "permissions": permissions })),
    };
    let reason = match act {
        Action::Grant(all, _) | Action::Revoke(all) => {
            format!("Skill {name}: {}.", Permission::list(all.clone()))
        }
        _ => format!("Skill {name}."),
    };
    let mut arguments = object(json!({ "name": name, "via": via }));
    arguments.extend(object(detail));
    let tool = format!("skills {verb}");
    let intent = Intent {
        arguments: arguments.into(),
        reason: Some(reason),
        ..Intent::new(client, &tool, Class::Admin, Decision::Allow, "person")
    };
    let begun = Journal::open(home).and_then(|journal| Ok((journal.begin(&intent)?, journal)));
    let (recorded, journal) = match (begun, act) {
        // Lowering rights needs no journal.
        (Err(_), Action::Revoke(_)) => return carry_out(&store, name, act, by),
        (begun, _) => begun?,
    };
    let said = carry_out(&store, name, act, by);
    let settlement = match &said {
        Ok(_) => Settlement::bare(Outcome::Done),
        Err(problem) => Settlement {
            error: Some(problem.cause.clone()),
            ..Settlement::bare(Outcome::Failed)
        },
    };
    journal.settle(recorded.id(), &settlement)?;
    said
}

fn carry_out(store: &Store, name: &Name, act: &Action, by: By) -> Result<String> {
    let (done, snapshot) = match act {
        Action::Save(skill) => ("Saved", store.save(name, skill, by)?),
        Action::Snapshot => ("Kept", store.keep(name)?),
        Action::Rollback(to) => ("Rolled back", store.roll_back(name, *to, by)?),
        Action::Delete => ("Deleted", store.delete(name, by)?),
        Action::Grant(permissions, seen) => {
            store.grant(name, permissions, seen)?;
            return granted(store, name);
        }
        Action::Revoke(permissions) => {
            if store.granted(name)?.is_empty() {
                store.details(name, None)?;
            }
            store.revoke(name, permissions)?;
            return granted(store, name);
        }
    };
    Ok(format!("{done} {name}: snapshot {}.", snapshot.number))
}

fn granted(store: &Store, name: &Name) -> Result<String> {
    let granted = store.granted(name)?;
    Ok(match granted.is_empty() {
        true => format!("{name} is granted no permissions."),
        false => format!("{name} is granted {}.", Permission::list(granted)),
    })
}
