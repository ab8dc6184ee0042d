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
    let examples = examples.iter().map(|example| split(example));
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

/// An example's words, and its remark.
fn split(example: &str) -> (&str, Option<&str>) {
    let (words, remark) = example.split_once(" # ").unzip();
    (words.unwrap_or(example), remark)
}

/// Adds to a usage error what the person may have meant. `typed` are the words after `placeguard`.
pub fn advise(mut error: Error, whole: &Command, typed: &[String]) -> Error {
    let first = typed.iter().find(|it| *it != "help");
    match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::InvalidSubcommand, Some(ContextValue::String(word))) if first == Some(word) => {
            let word = word.to_lowercase();
            name_the_command(&mut error, whole, &word);
        }
        (ErrorKind::UnknownArgument | ErrorKind::MissingRequiredArgument, _) => {
            name_the_command(&mut error, whole, &typed.join(" ").to_lowercase());
            give_an_example(&mut error, typed);
        }
        _ => {}
    }
    error
}

/// One command, and never a hidden one.
fn name_the_command(error: &mut Error, whole: &Command, word: &str) {
    let similar = error.remove(ContextKind::SuggestedSubcommand);
    let fits = |miss: &&NearMiss| miss.words.iter().any(|it| it == word);
    if let Some(NearMiss { to, run, .. }) = LESSONS.near_misses.iter().find(fits) {
        set_tip(error, format!("To {to}, run `placeguard {run}`."));
    } else if let Some(ContextValue::Strings(names)) = similar {
        let is_shown = |name: &String| {
            whole
                .find_subcommand(name)
                .is_some_and(|it| !it.is_hide_set())
        };
        // clap puts the likeliest last.
        if let Some(name) = names.into_iter().rfind(is_shown) {
            error.insert(ContextKind::SuggestedSubcommand, ContextValue::String(name));
        }
    }
}

fn give_an_example(error: &mut Error, typed: &[String]) {
    let mut paths = [2, 1].into_iter().filter_map(|words| typed.get(..words));
    let example = paths.find_map(|path| LESSONS.examples.get(&path.join(" "))?.first());
    let has_tip =
        [ContextKind::Suggested, ContextKind::SuggestedArg].map(|it| error.get(it).is_some());
    if let Some(example) = example.filter(|_| !has_tip.contains(&true)) {
        set_tip(
            error,
            format!("For example: `placeguard {}`", split(example).0),
        );
    }
}

fn set_tip(error: &mut Error, tip: String) {
    error.insert(
        ContextKind::Suggested,
        ContextValue::StyledStrs(vec![tip.into()]),
    );
}
