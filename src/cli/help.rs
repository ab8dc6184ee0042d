//! The groups, examples and near misses of `policy/commands.toml`, put into clap's help and errors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clap::Command;
use clap::error::{ContextKind, ContextValue, Error, ErrorKind};
use serde::Deserialize;

const CLOSING: &str = "Run `placeguard` alone to see what to do next.\n\
                       Run `placeguard help COMMAND` for a command's options and examples.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lessons {
    groups: Vec<Group>,
    examples: BTreeMap<String, Vec<String>>,
    near_misses: Vec<NearMiss>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    heading: String,
    commands: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NearMiss {
    words: Vec<String>,
    to: String,
    run: String,
}

#[expect(
    clippy::expect_used,
    reason = "the file is embedded, and the tests load it"
)]
static LESSONS: LazyLock<Lessons> = LazyLock::new(|| {
    toml::from_str(include_str!("../../policy/commands.toml")).expect("a valid list of commands")
});

/// clap has no headings for subcommands, so the list is written here.
pub fn add_to(whole: Command) -> Command {
    let (header, literal) = (
        *whole.get_styles().get_header(),
        *whole.get_styles().get_literal(),
    );
    let names = LESSONS.groups.iter().flat_map(|group| &group.commands);
    let width = names.map(String::len).max().unwrap_or_default();
    let mut list = String::new();
    for Group { heading, commands } in &LESSONS.groups {
        list += &format!("{header}{heading}{header:#}\n");
        for command in commands.iter().filter_map(|it| whole.find_subcommand(it)) {
            let about = command.get_about().cloned().unwrap_or_default();
            let name = command.get_name();
            list += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}\n\n{CLOSING}"
    );
    let whole = whole.help_template(template);
    whole.mut_subcommands(|command| with_examples(command, ""))
}

fn with_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent}{}", command.get_name());
    let Some(examples) = LESSONS.examples.get(&path) else {
        return command;
    };
    let examples = examples.iter().map(|example| {
        let (words, remark) = example.split_once(" # ").unzip();
        (words.unwrap_or(example), remark)
    });
    let remarked = examples.clone().filter(|(_, remark)| remark.is_some());
    let width = remarked.map(|(words, _)| words.len()).max();
    let (width, header) = (width.unwrap_or(0), *command.get_styles().get_header());
    let lines = examples.map(|example| match example {
        (words, Some(remark)) => format!("\n  placeguard {words:width$}  # {remark}"),
        (words, None) => format!("\n  placeguard {words}"),
    });
    let lines = String::from_iter(lines);
    command
        .after_help(format!("{header}Examples:{header:#}{lines}"))
        .mut_subcommands(|inner| with_examples(inner, &format!("{path} ")))
}

/// For a word that is no command: names the command that was meant, and never a hidden one.
pub fn advise(mut error: Error, whole: &Command, typed: &[String]) -> Error {
    let word = match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::InvalidSubcommand, Some(ContextValue::String(word))) => word.clone(),
        _ => return error,
    };
    if typed.iter().find(|it| *it != "help") != Some(&word) {
        return error;
    }
    let similar = error.remove(ContextKind::SuggestedSubcommand);
    let fits = |miss: &&NearMiss| miss.words.contains(&word.to_lowercase());
    if let Some(NearMiss { to, run, .. }) = LESSONS.near_misses.iter().find(fits) {
        let tip = format!("To {to}, run `placeguard {run}`.");
        let tips = ContextValue::StyledStrs(vec![tip.into()]);
        error.insert(ContextKind::Suggested, tips);
    } else if let Some(ContextValue::Strings(mut names)) = similar {
        names.retain(|name| (whole.find_subcommand(name)).is_some_and(|it| !it.is_hide_set()));
        if !names.is_empty() {
            let names = ContextValue::Strings(names);
            error.insert(ContextKind::SuggestedSubcommand, names);
        }
    }
    error
}
