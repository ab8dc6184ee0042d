//! `policy/commands.toml`, against the real command line.

use std::collections::BTreeSet;

use clap::Command;

use crate::support::sandbox::Sandbox;
use crate::support::usage_error;

fn lessons() -> serde_json::Value {
    toml::from_str(include_str!("../../policy/commands.toml")).unwrap()
}

fn texts(list: &serde_json::Value) -> impl Iterator<Item = &str> {
    let list = list.as_array().unwrap().iter();
    list.map(|it| it.as_str().unwrap())
}

/// The commands that are not hidden, at any depth, each with the words that name it.
fn visible(command: &Command, parent: &str) -> Vec<(String, Command)> {
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    let each = shown.map(|inner| {
        let path = format!("{parent}{}", inner.get_name());
        let below = visible(inner, &format!("{path} "));
        [vec![(path, inner.clone())], below].concat()
    });
    each.flatten().collect()
}

#[test]
fn the_help_lists_every_command_once_under_a_heading_and_fits_a_terminal() {
    let (sandbox, whole) = (Sandbox::new(), placeguard::cli::command());
    let help = sandbox.run(&["--help"]);
    assert_eq!(sandbox.run(&["help"]), help);
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    let list = help.split_once("\nGet started\n").unwrap().1;
    let list = list.split_once("\nOptions:").unwrap().0.lines();
    let mut listed = Vec::from_iter(list.filter_map(|it| it.strip_prefix("  ")?.split(' ').next()));
    let mut all = Vec::from_iter(visible(&whole, "").into_iter().map(|(path, _)| path));
    all.retain(|path| !path.contains(' '));
    listed.sort_unstable();
    all.sort();
    assert_eq!(listed, all);
    let lessons = lessons();
    let groups = lessons["groups"].as_array().unwrap().iter();
    assert_eq!(
        groups.flat_map(|it| texts(&it["commands"])).count(),
        all.len()
    );
}

#[test]
fn every_help_ends_with_examples_of_its_command_that_parse() {
    let all = visible(&placeguard::cli::command(), "");
    assert_eq!(lessons()["examples"].as_object().unwrap().len(), all.len());
    for (path, mut command) in all {
        let help = command.render_long_help().to_string();
        let examples = help.split_once("\nExamples:\n").map(|it| it.1.trim_end());
        for example in examples
            .unwrap_or_else(|| panic!("{path} has no example"))
            .split('\n')
        {
            let line = example.strip_prefix("  placeguard ").unwrap();
            assert!(line.starts_with(&path), "{path}: {line}");
            assert_eq!(usage_error(line.split(" # ").next().unwrap()), None);
        }
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "{path}: {}",
                argument.get_id()
            );
        }
    }
    let help = Sandbox::new().run(&["help", "audit", "show"]);
    assert!(
        help.ends_with("Examples:\n  placeguard audit show 41\n"),
        "{help}"
    );
}

#[test]
fn a_near_miss_is_no_command_and_points_to_one() {
    let (lessons, mut seen) = (lessons(), BTreeSet::new());
    for miss in lessons["near_misses"].as_array().unwrap() {
        assert_eq!(usage_error(miss["run"].as_str().unwrap()), None);
        for word in texts(&miss["words"]) {
            assert!(seen.insert(word), "{word} is there twice");
            let error = usage_error(word).unwrap();
            let is_unknown = ["unrecognized subcommand", "unexpected argument"];
            assert!(is_unknown.iter().any(|it| error.contains(it)), "{error}");
        }
    }
}

#[test]
fn a_wrong_command_line_gets_a_tip_and_does_nothing() {
    let sandbox = Sandbox::attended();
    for (words, tip) in [
        (
            "history",
            "To list what agents have done, run `placeguard log`.",
        ),
        ("help History", "run `placeguard log`."),
        ("unlock --for 1h", "run `placeguard edit --for 15m`."),
        ("aprove 3", "exists: 'approve'\n"),
        ("edit 15m", "For example: `placeguard edit --for 15m`\n"),
        ("edit --awy", "exists: '--away'\n\n"),
        ("audit show", "For example: `placeguard audit show 41`\n"),
        ("audit verfy", "'verify'"),
    ] {
        let said = sandbox.run(&Vec::from_iter(words.split(' ')));
        assert!(said.contains(tip) && said.ends_with("[exit 2]\n"), "{said}");
    }
    assert_eq!(sandbox.mode(), "safe");
    assert!(
        !sandbox
            .run(&["skills", "history"])
            .contains("placeguard log")
    );
    assert!(!sandbox.run(&["controler"]).contains("controller"));
}

#[test]
fn a_wrong_value_is_answered_with_what_to_write() {
    for (words, advice) in [
        ("edit --for 15", "like 30s, 15m or 2h"),
        ("edit off", "run `placeguard safe`"),
        (
            "approve yes",
            "the number that `placeguard approvals` shows",
        ),
    ] {
        let said = Sandbox::new().run(&Vec::from_iter(words.split(' ')));
        assert!(said.contains(advice), "{said}");
    }
}
