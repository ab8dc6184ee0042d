//! The marks of what a person has reviewed, for `trust::formats`.

use serde_json::json;

use super::{ARGUMENTS, Tab};
use crate::scenarios::rig::Rig;

/// Marks all up to the write `last` as reviewed, and then the task of the write `except` as new.
pub fn make(rig: &Rig, last: i64, except: i64) {
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    tab.ask("mark", json!({ "all": last }));
    tab.ask("mark", json!({ "new": except }));
}

/// The clients of the tasks that are marked as reviewed.
pub fn reviewed(rig: &Rig) -> Vec<String> {
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let answer = tab.ask("tasks", json!({ "limit": 30 }));
    let items = answer["items"].as_array().unwrap().iter();
    let clients = items
        .filter(|it| it["new"] != true)
        .map(|it| &it["task"]["client"]);
    clients.map(|it| it.as_str().unwrap().to_owned()).collect()
}
