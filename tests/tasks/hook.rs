//! `placeguard hook`, and what becomes of a prompt.

use std::process::Stdio;
use std::time::{Duration, Instant};

use placeguard::journal::Sender;
use placeguard::model::{Intent, Outcome, Settlement};
use serde_json::json;

use super::{feed, listed, prompt};
use crate::journal::samples::{applied, create, store, upload, write};
use crate::support::sandbox::Sandbox;

fn make(sandbox: &Sandbox, client: &str) {
    let intent = Intent {
        client: client.to_owned(),
        ..write("run")
    };
    let change = applied(vec![create("Workspace.Part", 1)]);
    store(&sandbox.journal(), &intent, &change);
}

fn stored(sandbox: &Sandbox) -> String {
    let (database, query) = (sandbox.database(), "SELECT group_concat(body) FROM entries");
    database.query_row(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_prompt_starts_a_task_and_is_stored_only_if_a_write_follows() {
    let sandbox = Sandbox::new();
    prompt(&sandbox, "claude-code", "What is in my game?");
    assert!(!sandbox.home.file("journal.db").exists());
    let only_read = Settlement::bare(Outcome::Unchanged);
    store(&sandbox.journal(), &write("run"), &only_read);

    let text = "\u{feff}\r\n  Add a shop, apiKey = \"hunter2hunter2hunter2\"\r\nSecond line";
    for (text, writes) in [(text, 2), ("again", 1), ("again", 1), ("", 1)] {
        prompt(&sandbox, "claude-code", text);
        (0..writes).for_each(|_| make(&sandbox, "claude-code"));
    }
    let tasks = listed(&sandbox);
    assert!(tasks[0].starts_with("[2, 3] Add a shop, "), "{tasks:?}");
    assert_eq!(
        tasks[1..],
        ["[4] again", "[5] again", "[6] Added Workspace.Part"]
    );
    let stored = stored(&sandbox);
    for absent in ["my game", "hunter2", "Second line"] {
        assert!(!stored.contains(absent), "{stored}");
    }
    assert!(!sandbox.run(&["audit", "verify"]).contains("[exit"));
}

#[test]
fn a_write_that_is_approved_later_does_not_split_the_task_that_asked() {
    let sandbox = Sandbox::new();
    let (journal, asked) = (sandbox.journal(), upload("same call"));
    prompt(&sandbox, "cursor", "Shop");
    make(&sandbox, "cursor");
    let asked = Intent {
        scope: None,
        ..asked
    };
    let request = journal.ask(&asked).unwrap();
    make(&sandbox, "cursor");

    prompt(&sandbox, "cursor", "Go on");
    journal.answer(request, true).unwrap();
    drop(journal.begin_approved(request, &asked).unwrap().unwrap());
    let change = applied(vec![create("Workspace.Sign", 1)]);
    journal.settle(request, &change).unwrap();
    make(&sandbox, "cursor");
    assert_eq!(listed(&sandbox), ["[1, 3] Shop", "[2, 4] Go on"]);
}

#[test]
fn a_prompt_is_for_its_own_client_and_project() {
    let sandbox = Sandbox::new();
    let submit = |input: serde_json::Value| {
        let hook = sandbox.command(&["hook", "--as", "claude-code"]);
        feed(hook, format!("\u{feff}{input}\r\n"));
    };
    submit(json!({ "prompt": "Shop", "cwd": "/game/src" }));
    submit(json!({ "prompt": "Homework", "cwd": "/school" }));
    submit(json!({ "prompt": "Fog", "cursor_version": "2.0", "workspace_roots": ["/game"] }));

    let journal = sandbox.journal();
    let sender = Sender {
        entry: None,
        folder: Some("/game".into()),
    };
    journal.note_sender("claude-code", Some(sender));
    let change = applied(vec![create("Workspace.Shop", 1)]);
    store(&journal, &write("run"), &change);
    make(&sandbox, "cursor-vscode");
    make(&sandbox, "codex-mcp-client");
    assert_eq!(
        listed(&sandbox),
        ["[1] Shop", "[2] Fog", "[3] Added Workspace.Part"]
    );
}

#[test]
fn it_succeeds_in_silence_whatever_its_input_and_its_home() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "not = [toml");
    sandbox.write("journal.db", "not a database");
    let long = json!({ "prompt": "é".repeat(9 << 20) }).to_string();
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    let inputs = ["", "{", "[]", r#"{"prompt":7}"#, &long, &deep].map(str::as_bytes);
    for input in inputs.into_iter().chain([b"\xff\xfe{\0".as_slice()]) {
        feed(sandbox.command(&["hook"]), input);
    }
    let mut homeless = sandbox.command(&["hook"]);
    homeless.env("PLACEGUARD_HOME", sandbox.home.file("config.toml"));
    feed(homeless, r#"{"prompt":"Shop"}"#);

    let unknown = sandbox.command(&["hook", "--what"]).output().unwrap();
    assert!(unknown.status.success() && unknown.stdout.is_empty());

    let mut waiting = sandbox.command(&["hook"]);
    let mut child = waiting.stdin(Stdio::piped()).spawn().unwrap();
    let (_open, began) = (child.stdin.take(), Instant::now());
    assert!(child.wait().unwrap().success());
    assert!(began.elapsed() < Duration::from_secs(20));
}
