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

    To allow it once:  placeguard approve 1
    To refuse it:      placeguard deny 1
    If you do not answer by TIME, it is denied.
    ");
}

#[test]
fn a_request_leaves_out_only_what_its_heading_and_its_reason_say() {
    let listed = |studio: &str, data_model: &str, beside: &[&str], grants: &[&str]| {
        let place = json!({
            "name": "Town", "place_id": 1, "session": "s", "studio": "a1",
            "data_model": data_model.to_lowercase(), "beside": beside,
        });
        let intent = Intent {
            arguments: json!({ "code": "a1", "datamodel_type": data_model, "studio_id": studio }),
            place: serde_json::from_value(place).unwrap(),
            reason: Some("Line 1 calls Save().".to_owned()),
            grants: serde_json::from_value(json!(grants)).unwrap(),
            fingerprint: Some("f".to_owned()),
            ..Intent::new("cursor", "run", Class::Luau, Decision::Ask, "rule")
        };
        let sandbox = Sandbox::new();
        sandbox.journal().ask(&intent).unwrap();
        let listed = sandbox.run(&["approvals"]);
        let lines = listed.lines().skip(2).take_while(|it| !it.is_empty());
        Vec::from_iter(lines.map(str::trim)).join(" ")
    };
    assert_eq!(listed("a1", "Edit", &[], &["calls Save()"]), "code: | a1");
    assert_eq!(
        listed("a1", "Server", &["b2"], &["calls Wipe()"]),
        "Approving allows: calls Wipe() code: | a1 datamodel_type: | Server studio_id: | a1"
    );
    assert_eq!(
        listed("b2", "Edit", &[], &["calls Save()", "Save"]),
        "Approving allows: calls Save() Approving allows: Save code: | a1 studio_id: | b2"
    );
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
