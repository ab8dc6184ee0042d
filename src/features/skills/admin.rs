//! What a person does to skills, from whichever surface. Each act is journalled.

use serde_json::json;

use super::name::Name;
use super::skill::Skill;
use super::store::{By, Store};
use crate::features::admin::acts::Via;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::{Class, Decision, Intent, Outcome, PERSON, SHELL, Settlement};
use crate::policy::{Permission, Permissions};
use crate::problem::Result;
use crate::rpc::object;

#[derive(Debug, Clone)]
pub enum Act {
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
pub fn perform(home: &Home, via: Via, attended: bool, name: &Name, act: &Act) -> Result<String> {
    let store = Store::of(home);
    let (client, by) = match attended {
        true => (PERSON, By::Person(PERSON)),
        false => (SHELL, By::Agent(SHELL)),
    };
    let (verb, detail) = match act {
        Act::Save(_) => ("save", json!({})),
        Act::Snapshot => ("snapshot", json!({})),
        Act::Rollback(to) => ("rollback", json!({ "snapshot": to })),
        Act::Delete => ("delete", json!({})),
        Act::Grant(permissions, _) => ("grant", json!({ "permissions": permissions })),
        Act::Revoke(permissions) => ("revoke", json!({ "permissions": permissions })),
    };
    let reason = match act {
        Act::Grant(all, _) | Act::Revoke(all) => {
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
        (Err(_), Act::Revoke(_)) => return carry_out(&store, name, act, by),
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

fn carry_out(store: &Store, name: &Name, act: &Act, by: By) -> Result<String> {
    let (done, snapshot) = match act {
        Act::Save(skill) => ("Saved", store.save(name, skill, by)?),
        Act::Snapshot => ("Kept", store.keep(name)?),
        Act::Rollback(to) => ("Rolled back", store.roll_back(name, *to, by)?),
        Act::Delete => ("Deleted", store.delete(name, by)?),
        Act::Grant(permissions, seen) => {
            store.grant(name, permissions, seen)?;
            return granted(store, name);
        }
        Act::Revoke(permissions) => {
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
        true => format!("{name} is granted nothing."),
        false => format!("{name} is granted {}.", Permission::list(granted)),
    })
}
