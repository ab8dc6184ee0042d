//! Which changes to `rules.toml` wait for a person, and what is in force meanwhile.

use insta::assert_snapshot;

use super::{policy, rules};
use crate::support::sandbox::Sandbox;

/// In each pair the second is looser than the first, and the first is only stricter.
const PAIRS: &[(&str, &str)] = &[
    ("tool = 'a'; decision = 'deny'", ""),
    (
        "tool = 'a'; decision = 'deny'",
        "tool = 'a'; decision = 'ask'",
    ),
    (
        "tool = '*'; decision = 'ask'",
        "tool = ['a', 'b']; decision = 'ask'",
    ),
    (
        "tool = ['a', 'b']; decision = 'deny'",
        "tool = 'a'; decision = 'deny'",
    ),
    (
        "tool = 'a'; decision = 'deny'",
        "tool = 'a'; decision = 'deny'; bridge = 'chrrxs'",
    ),
    (
        "tool = 'a'; decision = 'deny'",
        "tool = 'a'; decision = 'deny'; when.x = 1",
    ),
    (
        "tool = 'a'; decision = 'deny'; when.x = [1, 2]",
        "tool = 'a'; decision = 'deny'; when.x = 1",
    ),
    (
        "tool = 'a'; decision = 'deny'; unless.x = 1",
        "tool = 'a'; decision = 'deny'; unless.x = [1, 2]",
    ),
    (
        "tool = 'a'; decision = 'deny'",
        "tool = 'a'; decision = 'deny'; client = 'c'",
    ),
    (
        "place = [1, 2]; decision = 'deny'",
        "place = 1; decision = 'deny'",
    ),
    (
        "tool = '*'; decision = 'deny'",
        "subtree = 'Lighting'; decision = 'deny'",
    ),
    (
        "subtree = 'Lighting.A'; decision = 'deny'",
        "subtree = 'Lighting.A.B'; decision = 'deny'",
    ),
    (
        "subtree = 'Lighting.A'; decision = 'deny'",
        "subtree = 'Lighting.A'; decision = 'ask'",
    ),
    ("", "removes = 501; decision = 'ask'"),
    ("removes = 9; decision = 'ask'", ""),
    (
        "removes = 600; decision = 'ask'",
        "removes = 700; decision = 'ask'",
    ),
    (
        "removes = 900; decision = 'ask' | removes = 600; client = 'c'; decision = 'ask'",
        "removes = 900; decision = 'ask'",
    ),
    (
        "changes = 9; decision = 'deny'",
        "changes = 10; decision = 'deny'",
    ),
    ("", "tool = 'a'; decision = 'allow'"),
    (
        "tool = 'a'; decision = 'deny'",
        "tool = 'a'; decision = 'deny'; bridge = 'generic'; class = 'read'",
    ),
    (
        "tool = 'a'; decision = 'allow'; client = 'c'",
        "tool = 'a'; decision = 'allow'",
    ),
    ("", "bridge = 'generic'; tool = 'a'; class = 'read'"),
    (
        "",
        "bridge = 'generic'; tool = 'a'; class = 'write'; scope = 'session'",
    ),
    (
        "bridge = 'generic'; tool = 'a'; class = 'write'; scope = 'external'",
        "bridge = 'generic'; tool = 'a'; class = 'read'",
    ),
    (
        "bridge = 'generic'; tool = 'a'; class = 'read'",
        "bridge = 'generic'; tool = 'a'; class = 'read'; arguments = ['*']",
    ),
    (
        "bridge = 'generic'; tool = 'a'; class = 'read'; values.x = [1]",
        "bridge = 'generic'; tool = 'a'; class = 'read'; values.x = [1, 2]",
    ),
    (
        "bridge = 'generic'; tool = 'a'; class = 'read'; values.x = [1]",
        "bridge = 'generic'; tool = 'a'; class = 'read'; arguments = ['x']",
    ),
    (
        "bridge = 'generic'; tool = 'a'; class = 'read'; arguments = ['x.y']",
        "bridge = 'generic'; tool = 'a'; class = 'read'; arguments = ['x']",
    ),
    (
        "bridge = 'chrrxs'; tool = 'get_place_info'; class = 'write'; scope = 'external'",
        "",
    ),
    (
        "tool = 'selection'; decision = 'deny'; when.action = 'set'",
        "tool = 'selection'; decision = 'deny'; when.action = 'set'; arguments = ['wipe']",
    ),
];

fn loosenings(old: &str, new: &str) -> Vec<String> {
    policy(old).unwrap().loosenings(&policy(new).unwrap())
}

#[test]
fn every_kind_of_loosening_is_found_and_no_tightening_is_taken_for_one() {
    let settings = [
        ("[assets]\nhosts = ['a.com']", ""),
        (
            "[assets]\nhosts = ['a.com']",
            "[assets]\nhosts = ['A.com', '*.b.com']",
        ),
        ("[playtest]\nchanged_code = 'ask'", ""),
    ];
    let pairs = PAIRS
        .iter()
        .map(|(strict, loose)| (rules(strict), rules(loose)));
    for (strict, loose) in pairs.chain(settings.map(|(a, b)| (a.to_owned(), b.to_owned()))) {
        assert!(
            !loosenings(&strict, &loose).is_empty(),
            "{strict}\nto\n{loose}"
        );
        assert_eq!(
            loosenings(&loose, &strict),
            [""; 0],
            "{loose}\nto\n{strict}"
        );
        assert_eq!(loosenings(&loose, &loose), [""; 0], "{loose}");
    }
}

#[test]
fn rewording_and_regrouping_loosen_nothing() {
    let whole =
        rules("tool = ['a', 'b']; decision = 'deny' | subtree = 'Workspace.Map'; decision = 'ask'");
    let apart = "subtree = 'game.workspace.map'; decision = 'ask'; name = 'n' | \
        tool = 'b'; decision = 'deny' | tool = 'a'; decision = 'deny'";
    let apart = rules(apart).replace("Mine", "Ours").replace('\n', "\r\n");
    assert_eq!(
        [loosenings(&whole, &apart), loosenings(&apart, &whole)].concat(),
        [""; 0]
    );
}

const READ: &str = "bridge = 'generic'; tool = 'a'; class = 'read'";

/// The decisions in force for a generic tool.
fn in_force(sandbox: &Sandbox, tool: &str) -> String {
    let found = sandbox
        .json(&["policy", "explain", tool, "--json"])
        .remove(0);
    format!("{} {}", found["safe"], found["edit"]).replace('"', "")
}

#[test]
fn a_first_file_starts_as_it_is_unless_it_lifts_a_built_in_rule() {
    let inherited = Sandbox::new();
    inherited.write("rules.toml", rules(READ));
    assert_eq!(in_force(&inherited, "a"), "allow allow");

    let new = Sandbox::new();
    let lifting = format!(
        "{READ} | tool = 'b'; decision = 'deny' | tool = 'upload_asset'; decision = 'allow'"
    );
    new.write("rules.toml", rules(&lifting));
    let seen = |sandbox| ["a", "b", "upload_asset"].map(|tool| in_force(sandbox, tool));
    assert_eq!(seen(&new), ["deny ask", "deny deny", "deny ask"]);
    assert_snapshot!(new.run(&["policy", "check"]), @r"
    error: rules.toml now allows more than before, and that has not been confirmed:
      It classifies a as read (line 1).
      It allows upload_asset without asking (line 10).
    The earlier rules still apply, along with any new ask or deny rules. To confirm, run `placeguard policy accept` in a terminal.
    [exit 1]
    ");
    new.write("config.toml", "require_terminal = false");
    assert_eq!(seen(&new), ["allow allow", "deny deny", "deny allow"]);
}

#[test]
fn a_damaged_copy_confirms_nothing_and_keeps_the_files_denials() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rules.toml",
        rules(&format!("{READ} | tool = 'b'; decision = 'deny'")),
    );
    sandbox.write("rules-in-force.json", "{");
    assert_eq!(
        [in_force(&sandbox, "a"), in_force(&sandbox, "b")],
        ["deny ask", "deny deny"]
    );
}

#[test]
fn accept_shows_what_loosens_and_denying_confirms_none_of_it() {
    let sandbox = Sandbox::new();
    let [mut chrrxs, ..] = super::catalogues();
    chrrxs.tools.push(serde_json::json!({ "name": "bake" }));
    chrrxs.save(&sandbox.home).unwrap();
    sandbox.write(
        "rules.toml",
        rules("subtree = 'Lighting'; decision = 'deny'"),
    );
    sandbox.run(&["policy"]);
    sandbox.write(
        "rules.toml",
        rules("tool = 'export_rbxm'; decision = 'allow'"),
    );
    sandbox.run(&["policy", "accept", "--as", "deny", "--yes"]);
    assert_eq!(
        [
            in_force(&sandbox, "bake"),
            in_force(&sandbox, "export_rbxm")
        ],
        ["deny deny", "deny ask"]
    );
    assert_snapshot!(sandbox.run(&["policy", "accept", "--yes"]), @r#"
    rules.toml loosens the gate:
      It allows export_rbxm without asking (line 1).
      It no longer denies all of Lighting ("Mine.").
    error: Loosening the rules is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    "#);
}

#[test]
fn check_warns_of_an_allow_for_a_tool_with_no_class() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "require_terminal = false");
    sandbox.write(
        "rules.toml",
        rules(&format!("{READ} | tool = ['a', 'b']; decision = 'allow'")),
    );
    let said = sandbox.run(&["policy"]);
    assert!(
        said.contains("no effect on `b`") && !said.contains("no effect on `a`"),
        "{said}"
    );
}

#[test]
fn explain_goes_by_client_and_place_and_reads_no_code_file() {
    let sandbox = Sandbox::new();
    let bodies = "subtree = 'Workspace.Map'; place = 77; decision = 'deny' | client = 'ci'; removes = 9; decision = 'ask'";
    sandbox.write("rules.toml", rules(bodies));
    let call = ["policy", "explain", "run", r#"{"code_file":"a.luau"}"#];
    assert_snapshot!(sandbox.run(&[&call[..], &["--client", "CI", "--place", "77"]].concat()), @r"
    Tool       run (native)
    Class      luau
    Rule       native.run.default
    Reason     Runs Luau in the place.
    Safe mode  allow, guarded: read-only
    Edit mode  allow, guarded: recorded
    Protected  deny changes to Workspace.Map (rules.toml:1)
    Size       ask if it removes 9 instances or more (rules.toml:6)
    ");
    let anywhere = sandbox.run(&call);
    assert!(
        anywhere.contains("give --place") && !anywhere.contains("rules.toml"),
        "{anywhere}"
    );
}
