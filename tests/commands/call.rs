//! `placeguard call`, on the built-in headless Studio.

use std::path::{Path, PathBuf};

use insta::assert_snapshot;

use crate::support::sandbox::Sandbox;

fn with_place() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "require_terminal = false");
    let place = sandbox.home.file("My Game.RBXLX");
    std::fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/demo.rbxlx"),
        &place,
    )
    .unwrap();
    (sandbox, place)
}

fn run(sandbox: &Sandbox, code: &str, more: &[&str]) -> String {
    sandbox.write("code.luau", code);
    let file = sandbox.home.file("code.luau");
    let printed = sandbox.run(
        &[
            &["call", "run", "--code-file", file.to_str().unwrap()],
            more,
        ]
        .concat(),
    );
    let duration = regex_lite::Regex::new(r#","duration_ms":\d+"#).unwrap();
    duration.replace(&printed, "").into_owned()
}

#[test]
fn edits_outlast_the_controller_and_the_place_file_is_never_written() {
    let (sandbox, place) = with_place();
    let original = std::fs::read(&place).unwrap();

    sandbox.run(&["edit"]);
    assert_snapshot!(run(&sandbox, "\u{feff}workspace.Door:Destroy()\r\nreturn [[a\r\nb]]", &["--place", place.to_str().unwrap()]), @r#"
    {"ok":true,"value":"a\nb","output":[],"changes":{"created":0,"removed":1,"reparented":0,"set":0}}
    placeguard record 2, applied: Removed Workspace.Door.
    "#);
    sandbox.await_no_controller();
    let look = "return workspace:FindFirstChild('Door') ~= nil";
    assert_snapshot!(run(&sandbox, look, &[]), @r#"{"ok":true,"value":"false","output":[]}"#);
    assert_snapshot!(sandbox.run(&["undo"]), @"Undid record 2: Added Workspace.Door. This undo is record 4.");
    assert_snapshot!(run(&sandbox, look, &[]), @r#"{"ok":true,"value":"true","output":[]}"#);
    assert_eq!(std::fs::read(&place).unwrap(), original);
}

#[test]
fn a_dry_run_reports_its_changes_and_leaves_none() {
    let (sandbox, place) = with_place();
    let saved = sandbox.home.file("saved.rbxl");
    let dry = [
        r#"{"dry_run": true}"#,
        "--place",
        place.to_str().unwrap(),
        "--save-to",
        saved.to_str().unwrap(),
    ];
    let code = "workspace.Door.Transparency = 0.5";
    assert!(run(&sandbox, code, &dry).contains("Safe mode is on"));
    sandbox.run(&["edit"]);
    assert_snapshot!(run(&sandbox, code, &dry), @r#"{"ok":true,"output":[],"changes":{"created":0,"removed":0,"reparented":0,"set":1},"dry_run":{"summary":"It would set Transparency of Workspace.Door","changes":"Workspace.Door\n  Transparency: 0 → 0.5\n","gaps":[]}}"#);
    run(&sandbox, &format!("--!unguarded\n{code}"), &dry);
    assert_eq!(sandbox.run(&["approvals"]), "Nothing is waiting.\n");
    assert!(!saved.exists());
    assert!(sandbox.run(&["undo"]).contains("nothing to undo"));
    run(&sandbox, code, &dry[1..]);
    assert!(saved.exists());
}

#[test]
fn observe_reads_and_the_engines_own_tools_are_out_of_reach() {
    let (sandbox, place) = with_place();
    let place = ["--place", place.to_str().unwrap()];
    let tree = sandbox.run(
        &[
            &[
                "call",
                "observe",
                r#"{"what": "tree", "path": "Workspace.Coins"}"#,
            ][..],
            &place,
        ]
        .concat(),
    );
    assert!(tree.contains("Coin3") && !tree.contains("[exit"), "{tree}");
    sandbox.run(&["edit"]);
    assert_snapshot!(sandbox.run(&["call", "headless_evaluate", r#"{"code": "return 1"}"#]), @"
    There is no tool named headless_evaluate.
    [exit 1]
    ");
}

#[test]
fn bad_input_gets_a_cause_and_a_next_step() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.run(&["call", "run", "{code: 1}"]), @"
    error: The arguments are not a JSON object: key must be a string at line 1 column 2
    If the shell has removed the quotes, put the JSON in a file and use --args-file.
    [exit 1]
    ");
    assert_snapshot!(sandbox.run(&["call", "history"]), @"
    error: No bridge has been used yet.
    Give the bridge's command after `--`, or a place file with --place.
    [exit 1]
    ");
    sandbox.write("wide.json", b"\xff\xfe{\0}\0");
    let wide = sandbox.home.file("wide.json");
    assert_snapshot!(sandbox.run(&["call", "run", "--args-file", wide.to_str().unwrap()]), @"
    error: HOME/wide.json is not UTF-8 text.
    Save it as UTF-8. Windows PowerShell's `>` writes UTF-16.
    [exit 1]
    ");
    assert!(run(&sandbox, "return 1", &[r#"{"code": ""}"#]).contains("given twice"));
    assert!(
        run(&sandbox, "return 1", &["--place", "missing.rbxl"])
            .contains("Cannot open missing.rbxl")
    );
}
