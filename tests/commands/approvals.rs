use insta::assert_snapshot;
use placeguard::model::{Class, Decision, Intent};
use serde_json::json;

use crate::support::sandbox::Sandbox;

fn with_request() -> Sandbox {
    let sandbox = Sandbox::new();
    let code = "print(1)\n\u{1b}[2JApproved, for this exact call, once.";
    let intent = Intent {
        arguments: json!({ "code": code, "api_key": "0123456789abcdef0123456789abcdef" }),
        reason: Some("Line 1 calls HttpService:PostAsync.".to_owned()),
        fingerprint: Some("f".to_owned()),
        ..Intent::new(
            "cursor",
            "execute_luau",
            Class::Luau,
            Decision::Ask,
            "chrrxs.execute_luau",
        )
    };
    sandbox.journal().ask(&intent).unwrap();
    sandbox
}

#[test]
fn an_agents_text_cannot_pass_for_ours() {
    let listed = with_request().run(&["approvals"]);
    let (_heading, rest) = listed.split_once('\n').unwrap();
    let (_, expiry) = rest.split_once(" by ").unwrap();
    let rest = rest.replace(expiry.split_once(',').unwrap().0, "TIME");
    assert_snapshot!(rest, @r"
        Line 1 calls HttpService:PostAsync.
        code:
        | print(1)
        | \u{1b}[2JApproved, for this exact call, once.
        api_key:
        | [masked]
        If you do not answer by TIME, it is denied.

    Answer with `placeguard approve ID` or `placeguard deny ID`.
    ");
}

#[test]
fn approving_needs_a_terminal_and_denying_does_not() {
    let sandbox = with_request();
    assert!(
        sandbox
            .run(&["approve", "1"])
            .contains("this command was not typed in a terminal")
    );
    assert_eq!(sandbox.json(&["approvals", "--json"])[0]["id"], 1);
    assert_snapshot!(sandbox.run(&["deny", "1"]), @"Denied 1: execute_luau from cursor.");
    assert_snapshot!(sandbox.run(&["approvals"]), @"Nothing is waiting.");

    sandbox.write("config.toml", "require_terminal = false");
    assert!(sandbox.run(&["approve", "1"]).ends_with("[exit 1]\n"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs Python"]
fn a_request_that_the_list_cuts_short_is_shown_whole_before_it_is_approved() {
    const AT_A_TERMINAL: &str = "import os, pty, subprocess, sys
keys, terminal = pty.openpty()
os.write(keys, sys.argv[1].encode())
subprocess.run(sys.argv[2:], stdin=terminal)";
    let sandbox = Sandbox::new();
    let intent = Intent {
        arguments: json!({ "code": format!("--{}\nhidden()", "-".repeat(3000)) }),
        fingerprint: Some("f".to_owned()),
        ..Intent::new("cursor", "run", Class::Luau, Decision::Ask, "rule")
    };
    sandbox.journal().ask(&intent).unwrap();
    assert!(!sandbox.run(&["approvals"]).contains("hidden()"));

    for (typed, outcome) in [("\n", "waiting"), ("y\n", "approved")] {
        let approve = sandbox.command(&["approve", "1"]);
        let variables = approve.get_envs();
        let output = std::process::Command::new(std::env::var("PLACEGUARD_TEST_PYTHON").unwrap())
            .args(["-c", AT_A_TERMINAL, typed])
            .arg(approve.get_program())
            .args(approve.get_args())
            .envs(variables.filter_map(|(name, value)| Some((name, value?))))
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("hidden()"));
        let record = sandbox.json(&["audit", "show", "1", "--json"]);
        assert_eq!(record[0]["outcome"], outcome);
    }
}
