//! The plan that takes setup's changes back, and nobody else's.

use serde_json::{Value, json};

use super::change::{Action, Change, Plan};
use super::clients::Client;
use super::config_file::{self, ConfigFile};
use super::document::{self, Edit, at};
use super::entry::{Entry, Route, behind_the_gate};
use super::hook;
use super::machine::{Machine, same_file};
use super::receipt::Receipt;
use crate::home::{HOME_VARIABLE, Home};
use crate::problem::Result;

/// A file's text, if the file is to stay, and what became of each entry.
type Reversal = (Option<String>, Vec<(String, Action)>);

pub fn plan_removal(home: &Home, machine: &Machine, clients: &[&'static Client]) -> Plan {
    let mut plan = Plan::default();
    let mut files = Vec::new();
    for receipt in Receipt::all(home) {
        let Ok(receipt) = receipt.map_err(|problem| plan.problems.push(problem)) else {
            continue;
        };
        let Some(client) = clients.iter().find(|client| client.id == receipt.client) else {
            continue;
        };
        files.push(receipt.file.clone());
        match removal(client, machine, &receipt).transpose() {
            Some(change) => plan.take(change),
            None => plan.spent.push(receipt.file),
        }
    }
    let found = clients.iter().flat_map(|it| ConfigFile::all(it, machine));
    for file in found.flatten() {
        let mut changes = plan.changes.iter();
        let entries = match changes.find(|change| same_file(&change.file, &file.path)) {
            Some(change) => change.entries(),
            // Its removal was refused, and that has been said.
            None if files.contains(&file.path) && !plan.spent.contains(&file.path) => continue,
            None => file.entries.clone(),
        };
        let left = entries.iter().filter(|it| is_gated(it, machine));
        plan.notes.extend(left.map(|entry| {
            let place = file.locate(entry);
            format!("{place} still starts placeguard: setup did not put it there.")
        }));
        plan.kept.extend(entries);
    }
    // Another project's file is known only by its receipt.
    plan.kept.extend(Vec::from_iter(
        plan.changes.iter().flat_map(Change::entries),
    ));
    plan
}

fn is_gated(entry: &Entry, machine: &Machine) -> bool {
    matches!(entry.route(machine), Route::Gated)
}

fn removal(
    client: &'static Client,
    machine: &Machine,
    receipt: &Receipt,
) -> Result<Option<Change>> {
    let Some(text) = config_file::read(&receipt.file)? else {
        return Ok(None);
    };
    let (new, actions) = without_our_change(client, machine, receipt, &text)?;
    Ok((new.as_ref() != Some(&text)).then(|| Change {
        client,
        file: receipt.file.clone(),
        actions,
        closes: Vec::new(),
        old: Some(text),
        new,
        old_receipt: Some(receipt.clone()),
        new_receipt: None,
    }))
}

/// Compares three ways, as undo does: the file before, as we left it, and as it is now.
pub(super) fn without_our_change(
    client: &Client,
    machine: &Machine,
    receipt: &Receipt,
    text: &str,
) -> Result<Reversal> {
    let file = &receipt.file;
    let before = document::read(file, receipt.before.as_deref().unwrap_or_default())?;
    let now = document::read(file, text)?;
    let (mut edits, mut actions, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    let after = document::read(file, &receipt.after)?;
    for ours in Entry::all(client, &after) {
        let find = |config: &Value| {
            let (path, value) = (ours.path.clone(), at(config, &ours.path)?.clone());
            Some(Entry { path, value })
        };
        let is_still_ours = |now: &Entry| now.words() == ours.words() || is_gated(now, machine);
        let Some(current) = find(&now).filter(is_still_ours) else {
            continue;
        };
        let action = match find(&before) {
            Some(original) if original.value == ours.value => continue,
            Some(original) if original.words() == ours.words() => {
                edits.extend(switch_on(client, &original, &ours, &current));
                Action::Restore
            }
            Some(original) => {
                edits.extend(restore(&original, &ours, &current, machine));
                tables.push(ours.set(&["env"], None));
                Action::Restore
            }
            None => {
                edits.push(ours.set(&[], None));
                let path = vec![client.key.clone()];
                tables.push(Edit { path, value: None });
                Action::Remove
            }
        };
        actions.push((ours.name().to_owned(), action));
    }
    let denials = client.deny.iter().map(|deny| (&deny.list, Some(deny)));
    for (list, deny) in denials.chain(client.hook.iter().map(|hook| (&hook.list, None))) {
        let mut items = list.items(&now).to_vec();
        for item in list.items(&after) {
            let is_ours = !list.items(&before).contains(item);
            if let Some(index) = items.iter().position(|it| is_ours && it == item) {
                items.remove(index);
                edits.push(list.set(&items));
                actions.push(match deny {
                    Some(deny) => (deny.subject(item).to_owned(), Action::Restore),
                    None => (hook::NAME.to_owned(), Action::Remove),
                });
                tables.extend(list.containers());
            }
        }
    }
    if text == receipt.after {
        return Ok((receipt.before.clone(), actions));
    }
    // A table or a list that we created goes too, unless it has since been put to use.
    let mut text = document::edit(file, text, &edits)?;
    tables.retain(|it| at(&before, &it.path).is_none());
    for table in tables {
        let now = document::read(file, &text)?;
        if at(&now, &table.path).is_some_and(|it| *it == json!({}) || *it == json!([])) {
            text = document::edit(file, &text, &[table])?;
        }
    }
    let left = document::read(file, &text)?;
    let is_bare = text.chars().all(|c| c.is_whitespace() || "{}".contains(c))
        || (client.hook.as_ref()).is_some_and(|hook| hook.is_bare(&left));
    let stays = receipt.before.is_some() || !is_bare || actions.is_empty();
    Ok((stays.then_some(text), actions))
}

fn switch_on(client: &Client, original: &Entry, ours: &Entry, current: &Entry) -> Vec<Edit> {
    let keys = client.off.keys();
    let keys = keys.filter(|&key| current.value.get(key) == ours.value.get(key));
    keys.map(|key| current.set(&[key], original.value.get(key).cloned()))
        .collect()
}

fn restore(original: &Entry, ours: &Entry, current: &Entry, machine: &Machine) -> Vec<Edit> {
    let words = current.words();
    let is_edited = words.get(1..) != ours.words().get(1..);
    let as_it_was = |key| current.set(&[key], original.value.get(key).cloned());
    let mut edits = match behind_the_gate(&words) {
        _ if is_edited && is_gated(original, machine) => Vec::new(),
        // What the user has since made of the bridge's command stays.
        Some(bridge) if is_edited => current.start(bridge).into(),
        _ => vec![as_it_was("command"), as_it_was("args")],
    };
    if original.home().is_none() && ours.home().is_some() && current.home() == ours.home() {
        edits.push(current.set(&["env", HOME_VARIABLE], None));
    }
    edits
}
