//! `rules.toml` adds to the built-in rules, and no class in it loosens one.

use placeguard::model::BridgeKind::{Chrrxs, Generic, Native};
use placeguard::model::{Class, Decision, Mode};
use placeguard::policy::decide;

use super::{classify, policy, verdict};

fn rule(body: &str) -> String {
    format!(
        "# mine\n[[rule]]\nreason = 'Mine.'\n{}\n",
        body.replace("; ", "\n")
    )
}

#[test]
fn the_documented_examples_do_what_the_page_says() {
    let page = include_str!("../../docs/reference/policy.md").replace('\r', "");
    let example = page
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let policy = policy(example).unwrap();
    assert_eq!(
        verdict(&policy, Chrrxs, r#"upload_asset {"filePath":"a"}"#),
        "write/external deny deny"
    );
    assert_eq!(
        verdict(&policy, Chrrxs, r#"solo_playtest {"action":"start"}"#),
        "write/session deny ask"
    );
    assert_eq!(
        verdict(&policy, Chrrxs, r#"solo_playtest {"action":"stop"}"#),
        "write/session deny allow"
    );
    assert_eq!(
        verdict(&policy, Generic, r#"find_notes {"query":"a"}"#),
        "read allow allow"
    );
    assert_eq!(
        verdict(&policy, Generic, r#"find_notes {"delete":true}"#),
        "unknown deny ask"
    );
    assert_eq!(
        verdict(&policy, Chrrxs, r#"find_notes {"query":"a"}"#),
        "unknown deny ask"
    );
}

#[test]
fn a_rule_can_ask_for_anything_and_is_named_when_it_does() {
    let policy = policy(&rule("tool = '*'; decision = 'ask'")).unwrap();
    assert_eq!(verdict(&policy, Native, "history {}"), "read ask ask");
    assert_eq!(
        verdict(&policy, Chrrxs, "set_network_profile {}"),
        "write/session deny ask"
    );
    let found = classify(&policy, Native, "history {}");
    assert_eq!(
        (found.rule.as_str(), found.reason.as_str()),
        ("rules.toml:2", "Mine.")
    );
}

#[test]
fn no_class_that_a_user_can_give_loosens_a_built_in_rule() {
    let rank = |decision| {
        [Decision::Allow, Decision::Ask, Decision::Deny]
            .iter()
            .position(|&own| own == decision)
    };
    let plain = policy("").unwrap();
    for call in [
        "get_place_info {}",
        r#"execute_luau {"code":""}"#,
        "set_network_profile {}",
        r#"set_script_source {"instancePath":"a"}"#,
        "delete_object {}",
        "export_rbxm {}",
    ] {
        for class in [
            "'read'",
            "'write'; scope = 'session'",
            "'write'; scope = 'place'",
            "'write'; scope = 'external'",
        ] {
            let tool = call.split(' ').next().unwrap();
            let mine = policy(&rule(&format!(
                "bridge = 'chrrxs'; tool = '{tool}'; class = {class}"
            )))
            .unwrap();
            let (before, after) = (
                classify(&plain, Chrrxs, call),
                classify(&mine, Chrrxs, call),
            );
            for mode in [Mode::Safe, Mode::Edit] {
                assert!(
                    rank(decide(&after, mode)) >= rank(decide(&before, mode)),
                    "{call} as {class}"
                );
            }
            assert_eq!(
                (&after.recording, &after.luau),
                (&before.recording, &before.luau)
            );
            assert!(
                after.luau.is_none() || after.class != Class::Write,
                "{call} as {class}"
            );
        }
    }
}

#[test]
fn a_new_argument_that_changes_the_place_is_not_taken_for_recorded() {
    let body = "bridge = 'chrrxs'; tool = 'set_script_source'; class = 'write'; scope = 'place'; \
        arguments = ['rename']; when.rename = { present = true }";
    let policy = policy(&rule(body)).unwrap();
    assert_eq!(
        verdict(&policy, Chrrxs, r#"set_script_source {"instancePath":"a"}"#),
        "write/place deny allow"
    );
    assert_eq!(
        verdict(
            &policy,
            Chrrxs,
            r#"set_script_source {"instancePath":"a","rename":"b"}"#
        ),
        "write/place deny ask"
    );
}

#[test]
fn a_condition_can_look_into_a_free_form_argument() {
    let policy = policy(&rule(
        "tool = 'set_properties'; decision = 'deny'; when.'properties.Transparency' = 1",
    ))
    .unwrap();
    let set = |value| {
        verdict(
            &policy,
            Chrrxs,
            &format!(
                r#"set_properties {{"instancePath":"a","properties":{{"Transparency":{value}}}}}"#
            ),
        )
    };
    assert_eq!(set("1.0"), "write/place deny deny");
    assert_eq!(set("\"1\""), "write/place deny deny");
    assert_eq!(set("0.5"), "write/place deny allow");
}

#[test]
fn every_mistake_is_an_error_with_its_line() {
    let mut files = Vec::from(
        [
            "tool = 'a'",
            "tool = '*'; decision = 'allow'",
            "tool = 'a'; decision = 'Deny'",
            "tool = 'a'; decison = 'deny'",
            "tool = []; decision = 'deny'",
            "tool = 'upload_*'; decision = 'deny'",
            "tool = 'a'; class = 'read'",
            "tool = '*'; bridge = 'generic'; class = 'read'",
            "tool = 'a'; bridge = 'generic'; class = 'write'",
            "tool = 'a'; bridge = 'generic'; class = 'read'; scope = 'place'",
            "tool = 'a'; bridge = 'generic'; class = 'luau'; code = 'code'",
            "tool = 'undo'; bridge = 'chrrxs'; class = 'write'; scope = 'place'; record = 'itself'",
            "tool = 'selection'; bridge = 'chrrxs'; class = 'read'; arguments = ['*']",
            "tool = 'selection'; decision = 'deny'; when.acton = 'set'",
            "tool = 'selection'; decision = 'deny'; when.action = 'Set'",
            "tool = 'Upload_Asset '; decision = 'deny'",
            "tool = 'import_rbxm'; decision = 'deny'; when.source.path = 'a'",
            "tool = 'selection'; decision = 'deny'; when.action = 'set'; matches = [{ action = 'get' }]",
            "tool = 'selection'; decision = 'deny'; not_matches = [{ action = 'get' }]",
            "tool = 'a",
        ]
        .map(rule),
    );
    files.push("[[rule]]\ntool = 'a'\ndecision = 'deny'".to_owned());
    files.push("[[rules]]\ntool = 'a'".to_owned());
    let errors = files
        .iter()
        .map(|file| policy(file).unwrap_err().cause + "\n");
    insta::assert_snapshot!(errors.collect::<String>(), @r#"
    rules.toml, line 2: a rule needs a `class` or a `decision`
    rules.toml, line 2: a rule for every tool can only ask or deny
    rules.toml, line 5: unknown variant `Deny`, expected one of `allow`, `ask`, `deny`
    rules.toml, line 5: unknown field `decison`, expected one of `bridge`, `tool`, `name`, `when`, `unless`, `client`, `place`, `subtree`, `removes`, `changes`, `class`, `scope`, `decision`, `kinds`, `reason`, `arguments`, `values`, `only_if_listed`, `once`, `timeout`, `record`, `shows_script`, `replaces_script`, `code`, `files`, `files_or_urls`, `urls`, `outputs`, `assets`, `localhost`, `starts_playtest`, `control`, `matches`, `not_matches`
    rules.toml, line 4: expected a tool's name, or a list of names
    rules.toml, line 2: `*` means every tool, and cannot be part of a name; list the names instead
    rules.toml, line 2: a rule with a `class` needs a `bridge`: chrrxs, official, native or generic
    rules.toml, line 2: a rule for every tool can only ask or deny
    rules.toml, line 2: a write needs a `scope`: session, place or external
    rules.toml, line 2: only a write can have a `scope`
    rules.toml, line 2: only built-in rules can guard Luau or record a write; use class `write`
    rules.toml, line 2: only built-in rules can guard Luau or record a write; use class `write`
    rules.toml, line 2: only a generic bridge's tool can take any argument
    rules.toml, line 2: no rule for this tool lists `acton` among its `arguments`
    rules.toml, line 2: no rule for this tool lists "Set" among the `values` of `action`
    rules.toml, line 2: the tool is spelt `upload_asset`, not `Upload_Asset `
    rules.toml, line 6: expected a value, a list of values, or one of `present`, `starts_with` and `contains`; put a nested argument's name in quotes, like "source.path"
    rules.toml, line 2: this rule does not match its example {"action":"get"}
    rules.toml, line 2: this rule matches its example {"action":"get"}
    rules.toml, line 4: invalid literal string, expected `'`
    rules.toml, line 1: missing field `reason`
    rules.toml, line 1: unknown field `rules`, expected one of `rule`, `assets`, `playtest`
    "#);
}
