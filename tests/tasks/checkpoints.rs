//! `placeguard checkpoint`, with no Studio and no person.

use insta::assert_snapshot;

use crate::support::sandbox::Sandbox;

#[test]
fn a_checkpoint_is_named_once_and_listed() {
    let sandbox = Sandbox::new();
    let run = |args: &[&str]| sandbox.run(&[&["checkpoint"], args].concat());
    assert!(run(&["--list"]).starts_with("There are no checkpoints."));
    assert_snapshot!(run(&["before-shop"]), @r#"Made the checkpoint "before-shop", record 1. To come back here, run `placeguard undo --to before-shop`."#);
    assert!(run(&["Café is done"]).contains("--to 2`"));
    run(&[]);
    assert!(run(&["BEFORE-shop"]).contains("\"before-shop\" already, from 14:05:00"));
    let long = "x".repeat(61);
    for unfit in ["12", "task:3", "10m", "14:30", " ", "a\nb", &long] {
        assert!(
            run(&[unfit]).contains("cannot be a checkpoint's name"),
            "{unfit}"
        );
    }
    assert_snapshot!(run(&["--list"]), @"
    NAME          WHEN      RECORD
    checkpoint-3  14:05:00  3
    Café is done  14:05:00  2
    before-shop   14:05:00  1
    ");
    let listed = sandbox.json(&["checkpoint", "--list", "--json"]);
    assert_eq!(listed[2]["name"], "before-shop");
    assert!(!sandbox.home.has_controller());
    assert!(!sandbox.run(&["audit", "verify"]).contains("[exit"));
}

#[test]
fn a_prune_says_which_checkpoints_it_costs() {
    let sandbox = Sandbox::attended();
    let mut old = sandbox.command(&["checkpoint", "old"]);
    old.env("PLACEGUARD_TEST_NOW", "2026-01-01T00:00:00Z");
    assert!(old.output().unwrap().status.success());
    sandbox.run(&["checkpoint", "new"]);

    let prune = |flag| sandbox.run(&["audit", "prune", "--older-than", "30d", flag]);
    assert!(prune("--dry-run").contains("It would cost 1 checkpoint: \"old\".\n"));
    assert!(prune("--yes").contains("It cost 1 checkpoint: \"old\".\n"));
    assert_eq!(sandbox.json(&["checkpoint", "--list", "--json"]).len(), 1);
    let refusal = sandbox.run(&["undo", "--to", "old"]);
    assert!(refusal.contains("no checkpoint \"old\""), "{refusal}");
}
