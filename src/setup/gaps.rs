//! Finding the ways to Studio that do not pass placeguard, in the words of `setup`, `doctor` and `status`.

use serde_json::Value;

use super::clients::known;
use super::config_file::ConfigFile;
use super::entry::{Entry, Route};
use super::gap::Gap;
use super::installation::Installation;
use super::machine::Machine;
use super::plugins::Plugin;
use super::script_sync;
use crate::home::Home;

/// What `status` says of them: its lines, and its JSON. This only reads, and starts nothing.
pub fn not_covered(home: &Home) -> (Vec<String>, Value) {
    let gaps = match Machine::here(home) {
        Ok(machine) => find_gaps(&machine),
        Err(problem) => vec![Gap::unseen(None, &problem)],
    };
    let lines = gaps.iter().flat_map(Gap::lines).collect();
    (lines, gaps.iter().map(Gap::as_json).collect())
}

pub fn find_gaps(machine: &Machine) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for client in &known().clients {
        let found = Installation::of(client, machine);
        let unread = found.files.iter().filter_map(|it| it.as_ref().err());
        gaps.extend(unread.map(|problem| Gap::unseen(Some(&client.id), problem)));
        gaps.extend(in_client(&found, machine));
    }
    gaps.extend(script_sync::gaps(machine));
    gaps
}

pub(super) fn in_client(found: &Installation, machine: &Machine) -> Vec<Gap> {
    let entries = found.entries();
    let entries = entries.filter_map(|(file, entry)| of_entry(found, file, entry, machine));
    let plugins = found.plugins.iter().filter(|plugin| found.is_open(plugin));
    let plugins = plugins.map(|plugin| of_plugin(found, plugin, machine));
    let unread = found.unread.iter();
    let unread = unread.map(|problem| Gap::unseen(Some(&found.client.id), problem));
    entries.chain(plugins).chain(unread).collect()
}

fn of_entry(
    found: &Installation,
    file: &ConfigFile,
    entry: &Entry,
    machine: &Machine,
) -> Option<Gap> {
    if entry.is_disabled() || found.is_denied(entry) {
        return None;
    }
    let setup = format!("`placeguard setup --client {}`", found.client.id);
    let (does, fix) = match entry.route(machine) {
        Route::Direct(bridge) => (
            format!("starts {} without placeguard", bridge.name),
            match entry.is_plain() {
                true => format!("Run {setup}, or delete that entry."),
                false => format!(
                    "Put the program alone in `command` and the rest in `args`, then run {setup}."
                ),
            },
        ),
        Route::DirectHttp => (
            "calls chrrxs's own HTTP port, without placeguard".to_owned(),
            match found.client.off.is_empty() && found.denial(entry, machine).is_none() {
                true => {
                    "Delete that entry. `placeguard setup --chrrxs` adds one that goes through placeguard.".to_owned()
                }
                false => format!("Delete that entry, or run {setup} to deny it."),
            },
        ),
        Route::Gated | Route::GatedOtherwise | Route::Unsure | Route::Unrelated => return None,
    };
    let way = file.locate(entry);
    Some(Gap {
        client: Some(&found.client.id),
        certain: true,
        finding: format!("{way} {does}."),
        way,
        fix,
    })
}

fn of_plugin(found: &Installation, plugin: &Plugin, machine: &Machine) -> Gap {
    let (client, way) = (found.client, plugin.locate(found.client));
    let mut servers = plugin.servers.iter();
    let or_deny = match servers.all(|server| found.denial(server, machine).is_some()) {
        true => format!(
            ", or run `placeguard setup --client {}` to deny its server",
            client.id
        ),
        false => String::new(),
    };
    let caution = found
        .caution()
        .map(|it| format!(" {it}"))
        .unwrap_or_default();
    let certain = !client.plugins.may_be_stale;
    let if_on = if certain {
        ""
    } else {
        ", if it is switched on"
    };
    Gap {
        client: Some(&client.id),
        certain,
        finding: format!("{way} reaches Studio without placeguard{if_on}."),
        way,
        fix: format!("{}{or_deny}.{caution}", client.plugins.removal),
    }
}
