//! The routes of the Skills view.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::features::admin::actions::Via;
use crate::features::skills::admin::{self, Action};
use crate::features::skills::{Name, Store};
use crate::home::Home;
use crate::policy::Permissions;
use crate::problem::{Problem, Result};

#[derive(Deserialize)]
pub struct Wanted {
    name: Name,
    snapshot: Option<u32>,
}

#[derive(Deserialize)]
pub struct Press {
    name: Name,
    #[serde(flatten)]
    act: Pressed,
}

/// An [`Act`], as the page words it. A grant names what the person saw, which an agent may have
/// changed since.
#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "lowercase")]
enum Pressed {
    Snapshot,
    Rollback {
        snapshot: Option<u32>,
    },
    /// Of a deleted skill. Unlike a rollback, a second one does not reverse the first.
    Restore,
    Grant {
        permissions: Permissions,
        seen: String,
    },
    Revoke {
        permissions: Permissions,
    },
}

pub fn details(home: &Home, Wanted { name, snapshot }: Wanted) -> Result<Value> {
    let details = Store::of(home).details(&name, snapshot)?;
    let mut lets = BTreeMap::new();
    for permission in &details.summary.skill.permissions {
        lets.insert(permission, &permission.coverage()?.lets);
    }
    let mut answer = crate::rpc::object(json!(details));
    answer.insert("lets".to_owned(), json!(lets));
    answer.insert("seen".to_owned(), details.summary.skill.digest().into());
    Ok(answer.into())
}

/// The snapshot that holds a deleted skill's last text. `None` if it is not deleted.
fn last_text(store: &Store, name: &Name) -> Result<Option<u32>> {
    let details = store.details(name, None)?;
    if !details.summary.deleted {
        return Ok(None);
    }
    for entry in &details.snapshots {
        if store.details(name, Some(entry.snapshot))?.source.is_some() {
            return Ok(Some(entry.snapshot));
        }
    }
    Err(Problem::new(format!(
        "No snapshot has the source of {name}."
    )))
}

pub fn act(home: &Home, Press { name, act }: Press) -> Result<Value> {
    let act = match act {
        Pressed::Snapshot => Action::Snapshot,
        Pressed::Rollback { snapshot } => Action::Rollback(snapshot),
        Pressed::Restore => match last_text(&Store::of(home), &name)? {
            Some(snapshot) => Action::Rollback(Some(snapshot)),
            None => return Ok(json!({ "said": format!("{name} is back.") })),
        },
        Pressed::Grant { permissions, seen } => Action::Grant(permissions, seen),
        Pressed::Revoke { permissions } => Action::Revoke(permissions),
    };
    Ok(json!({ "said": admin::perform(home, Via::Dashboard, true, &name, &act)? }))
}
