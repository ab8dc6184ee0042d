//! Writes `docs/reference/commands.md` from the command line's own help.

use std::collections::BTreeMap;

use clap::{Arg, Command};

use super::{read, staleness};
use crate::scenarios::rig::repository;

const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test docs:: -->\n";

/// An option that this many commands describe alike is described once.
const SHARED_BY: usize = 3;

fn with_inner(command: &Command, parent: &str) -> Vec<(String, Command)> {
    let path = format!("{parent}{}", command.get_name());
    let inner = command
        .get_subcommands()
        .filter(|it| it.get_name() != "help");
    let inner = Vec::from_iter(inner.flat_map(|it| with_inner(it, &format!("{path} "))));
    [vec![(path, command.clone())], inner].concat()
}

/// Each argument as it is typed, with its description.
fn arguments(command: &Command) -> Vec<(String, String)> {
    let describe = |argument: &Arg| {
        let mut typed = argument.to_string().replace(['<', '>'], "");
        if argument.is_last_set() {
            typed.insert_str(0, "-- ");
        }
        let mut help = argument.get_help().unwrap().to_string();
        if argument.get_action().takes_values() {
            let values = argument.get_possible_values();
            let values = Vec::from_iter(values.iter().map(|it| format!("`{}`", it.get_name())));
            help.extend((!values.is_empty()).then(|| format!(" ({})", values.join(", "))));
            let default = argument.get_default_values().first();
            help.extend(default.map(|it| format!(" [default: {}]", it.display())));
        }
        (typed, help)
    };
    let all = command.get_arguments();
    all.filter(|it| it.get_id() != "help")
        .map(describe)
        .collect()
}

/// The commonest description of each shared option.
fn shared(commands: &[&(String, Command)]) -> BTreeMap<String, String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for argument in commands.iter().flat_map(|(_, it)| arguments(it)) {
        *counts.entry(argument).or_default() += 1;
    }
    counts.retain(|(typed, _), count| *count >= SHARED_BY && typed.starts_with("--"));
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| *count);
    counts.into_iter().map(|(argument, _)| argument).collect()
}

fn bullet((typed, help): (&String, &String)) -> String {
    format!("- `{typed}`: {help}\n")
}

fn section(path: &str, command: &Command, shared: &BTreeMap<String, String>) -> String {
    let is_shared = |(typed, help): &(String, String)| shared.get(typed) == Some(help);
    let (common, own): (Vec<_>, Vec<_>) = arguments(command).into_iter().partition(is_shared);
    let mut section = format!("\n### `{path}`\n\n{}.", command.get_about().unwrap());
    let common = Vec::from_iter(common.iter().map(|(typed, _)| format!("`{typed}`")));
    section.extend((!common.is_empty()).then(|| format!(" Takes {}.", common.join(", "))));
    section += if own.is_empty() { "\n" } else { "\n\n" };
    section.extend(own.iter().map(|(typed, help)| bullet((typed, help))));
    section
}

#[test]
fn the_list_of_commands_is_current() {
    let mut whole = placeguard::cli::command();
    whole.build();
    let lessons: toml::Table = include_str!("../../policy/commands.toml").parse().unwrap();
    let groups = lessons["groups"].as_array().unwrap().iter().map(|group| {
        let names = group["commands"].as_array().unwrap().iter();
        let commands = names.map(|it| whole.find_subcommand(it.as_str().unwrap()).unwrap());
        let commands = Vec::from_iter(commands.flat_map(|it| with_inner(it, "")));
        (group["heading"].as_str().unwrap(), commands)
    });
    let groups = Vec::from_iter(groups);
    let shared = shared(&Vec::from_iter(groups.iter().flat_map(|group| &group.1)));

    let file = repository("docs/reference/commands.md");
    let mut page = read(&file).split_once(MARK).unwrap().0.to_owned() + MARK;
    page += "\n## Options that several commands take\n\n";
    page.extend(shared.iter().map(bullet));
    for (heading, commands) in &groups {
        page += &format!("\n## {heading}\n");
        page.extend(commands.iter().map(|(path, it)| section(path, it, &shared)));
    }
    let stale = staleness(&file, &page);
    assert!(stale.is_empty(), "{stale}");
}
