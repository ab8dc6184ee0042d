//! What people and agents type: a rule's path, a URL, a time, a size, and any text that is shown.

use placeguard::model::{BridgeKind, Segment, SegmentData, Target};
use placeguard::policy::Policy;
use placeguard::text;
use placeguard::toml_file::TomlFile;

use super::{Dice, Runtime, cases, quoted};
use crate::policy::classify;

/// The names that a rule for this path protects.
fn protected(path: &str) -> Option<serde_json::Value> {
    let path = toml::Value::from(path);
    let policy = Policy::with_user_rules(&TomlFile {
        name: "FILE".to_owned(),
        text: format!("[[rule]]\nsubtree = {path}\ndecision = 'deny'\nreason = 'Mine.'"),
    });
    let found = classify(&policy.ok()?, BridgeKind::Native, r#"run {"code":""}"#);
    Some(serde_json::to_value(&found.protected.zones[0]).unwrap()["names"].take())
}

#[test]
fn a_path_that_placeguard_shows_protects_that_instance_when_it_is_pasted_into_a_rule() {
    cases(20, |dice| {
        let mut names = vec!["Workspace".to_owned()];
        names.extend(dice.some(8, Dice::text));
        let segment = |name: &String| {
            Segment::from(SegmentData {
                name: name.clone(),
                class: "Folder".to_owned(),
                index: 1,
                count: 1,
                mark: None,
            })
        };
        let path = names.iter().map(segment).collect();
        let shown = Target { path, handle: None }.to_string();
        let lower = names.iter().map(|name| name.to_ascii_lowercase());
        assert_eq!(protected(&shown), Some(lower.collect()), "{shown}");
        let damaged = protected(&dice.mangle_text(&shown));
        assert!(damaged.is_none_or(|names| names[0] == "workspace"));
    });
}

#[test]
fn a_url_that_a_standing_approval_covers_has_that_host_for_a_real_parser() {
    const PIECES: &[&str] = &[
        "a.example",
        "B.example",
        "1",
        ".",
        ":",
        ":80",
        "@",
        "/",
        "\\",
        "?",
        "#",
        "%2f",
        "%40",
        "\t",
        "\n",
        "\0",
        " ",
        "é",
        "。",
    ];
    let runtime = Runtime::new();
    runtime.run(&format!(
        "_G.load('rules').load({{ methods = {{}}, stores = {{}}, reaches = {{}}, asks = {{}}, unsaved = {{}},
            pointers = {{}}, lists = {{ protected = '', common = '', inert = '' }} }})
        _G.TimedApproval = loadstring('local require = ... ' .. {})(function(name) return _G.load(name:sub(4)) end)",
        quoted(include_str!("../../../plugin/runtime/guard/timed_approval.luau"))
    ));
    let origin = |url: &str| url::Url::parse(url).map(|url| url.origin()).ok();
    let mut covered = 0;
    cases(2000, |dice| {
        let scheme = dice.pick(&["https://", "HTTP://", "https:/", "ws://"]);
        let url = format!(
            "{scheme}{}",
            dice.some(5, |dice| dice.pick(PIECES)).concat()
        );
        let member = runtime.run(&format!(
            "return _G.TimedApproval.member({{ standing = 'host' }}, game, 'GetAsync', {})",
            quoted(&url)
        ));
        if let Some((_, host)) = member.split_once(" to ") {
            assert_eq!(origin(&url), origin(host), "{url:?}");
            covered += 1;
        }
    });
    assert!(covered > 50, "{covered}");
}

#[test]
fn a_mistyped_time_is_read_or_refused_and_never_a_crash() {
    let times = [
        "10m",
        "99999999999y",
        "1h 30m",
        "14:30",
        "2026-12-01",
        "9999-12-31 23:59",
        "2026-12-01T14:05:00+01:00",
    ];
    cases(3000, |dice| {
        let time = dice.pick(&times);
        match text::parse_since(&dice.mangle_text(time)) {
            Ok(time) => assert!(text::when(time).contains(':')),
            Err(problem) => assert!(!problem.cause.contains(char::is_control), "{problem}"),
        }
    });
}

#[test]
fn a_key_is_masked_whatever_stands_around_it_and_what_is_shown_has_no_controls() {
    let key = "Zq7".repeat(12);
    let settings = [
        "apiKey = \"KEY\"",
        "Authorization: Bearer KEY",
        "token: 'KEY'",
    ];
    cases(500, |dice| {
        let setting = dice.pick(&settings).replace("KEY", &key);
        let whole = format!("{}\n{setting}\n{}", dice.text(), dice.text());
        let masked = text::mask(&whole);
        assert!(!masked.contains(&key), "{whole:?}");
        assert!(!text::escape(&masked).contains(char::is_control));

        let value = dice.json(3);
        let line = text::json(&value);
        assert!(!line.contains(char::is_control), "{line:?}");
        assert_eq!(line.parse::<serde_json::Value>().unwrap(), value);
    });
}

#[test]
fn a_size_is_read_as_it_is_shown_and_a_mistyped_one_needs_a_unit_and_no_minus() {
    cases(3000, |dice| {
        let bytes = (1 + dice.below(999) as u64) * dice.pick(&[1, 1000, 1_000_000, 1_000_000_000]);
        let shown = text::size(bytes);
        assert_eq!(text::parse_size(&shown.to_lowercase()), Ok(bytes));
        let size = dice.pick(&[&*shown, "2GiB", "-0MB", "1e999GB", "NaN KB", "500"]);
        let typed = dice.mangle_text(size);
        if text::parse_size(&typed).is_ok() {
            let bare = typed.trim();
            assert!(
                bare.ends_with(['b', 'B']) && !bare.starts_with(['-', 'N']),
                "{typed:?}"
            );
        }
    });
}
