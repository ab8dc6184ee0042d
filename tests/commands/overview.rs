//! `placeguard` with no command.

use placeguard::model::{Class, Decision, Intent};
use serde_json::json;

use crate::scenarios::rig::{repository, succeeded};
use crate::support::client::{Client, until};
use crate::support::sandbox::Sandbox;

/// The words of the command that it suggests.
fn next_step(sandbox: &Sandbox) -> String {
    let said = sandbox.run(&[]);
    assert!(!said.contains("[exit"), "{said}");
    let line = said.lines().find_map(|it| it.strip_prefix("  ")).unwrap();
    let (_, words) = line.rsplit_once("placeguard").unwrap();
    words.split_once(' ').unwrap().1.to_owned()
}

#[test]
fn a_first_run_makes_nothing_and_names_setup_as_it_can_be_typed() {
    let sandbox = Sandbox::new();
    let first = |variables: &[(&str, &str)]| {
        let mut command = sandbox.command(&[]);
        command.env("PLACEGUARD_HOME", sandbox.home.file("new"));
        command
            .env_remove("npm_command")
            .env("PATH", sandbox.home.root());
        let output = command.envs(variables.iter().copied()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
        String::from_utf8(output.stdout).unwrap()
    };
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_placeguard"));
    let folder = program.parent().unwrap();
    let said = first(&[]);
    let folder_name = folder.file_name().unwrap().to_str().unwrap();
    assert!(
        said.contains(folder_name) && said.contains(" setup\n"),
        "{said}"
    );
    assert!(first(&[("PATH", folder.to_str().unwrap())]).contains("\n  placeguard setup\n"));
    assert!(first(&[("npm_command", "exec")]).contains("\n  npx placeguard setup\n"));
    assert_eq!(std::fs::read_dir(sandbox.home.root()).unwrap().count(), 0);
}

#[test]
fn the_next_step_follows_what_has_happened() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit"]);
    assert_eq!(next_step(&sandbox), "setup");
    let entry = r#"{"mcpServers": {"a": {"command": "placeguard", "args": ["mcp"]}}}"#;
    sandbox
        .home
        .write("user/.cursor/mcp.json", entry.as_bytes())
        .unwrap();
    assert_eq!(next_step(&sandbox), "doctor");

    let request = Intent {
        fingerprint: Some("f".to_owned()),
        ..Intent::new("cursor", "run", Class::Luau, Decision::Ask, "rule")
    };
    let id = sandbox.journal().ask(&request).unwrap();
    assert_eq!(next_step(&sandbox), "approvals");
    assert!(sandbox.run(&[]).contains("Waiting    1 request\n"));
    assert_eq!(sandbox.journal().last_id().unwrap(), id);
    assert!(!sandbox.home.has_controller());

    sandbox.write("config.toml", "not TOML");
    assert_eq!(next_step(&sandbox), "status");
    sandbox.write("journal.db", "not a database");
    assert_eq!(next_step(&sandbox), "status");
}

#[test]
fn a_place_with_a_mode_of_its_own_is_named() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit", "--studio", "town"]);
    let said = sandbox.run(&[]);
    assert!(
        said.contains("cannot change anything, except in town)"),
        "{said}"
    );
}

#[test]
fn with_a_client_and_a_studio_it_leads_from_edit_mode_to_the_review() {
    let sandbox = Sandbox::attended();
    let mut server = sandbox.command(&["mcp", "--place"]);
    server.arg(repository("fixtures/demo.rbxlx"));
    let mut agent = Client::start(server, "agent");
    let mut run = |code: &str| agent.call("run", json!({ "code": code }));
    succeeded(run("return 1"));
    assert_eq!(next_step(&sandbox), "edit --for 15m");
    sandbox.run(&["edit"]);
    assert_eq!(next_step(&sandbox), "checkpoint");
    succeeded(run("workspace.Door.Name = 'Gate'"));
    sandbox.run(&["safe"]);
    assert_eq!(next_step(&sandbox), "diff");
    assert_eq!(run("workspace.Gate:Destroy()")["isError"], true);
    until("the refusal is recorded", || {
        (next_step(&sandbox) == "edit --for 15m").then_some(())
    });
    sandbox.run(&["edit"]);
    assert_eq!(next_step(&sandbox), "diff");
    sandbox.run(&["undo"]);
    assert_eq!(next_step(&sandbox), "checkpoint");
}
