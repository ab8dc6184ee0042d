//! Script edits made with a bridge's own tools.

use super::rig::*;

on_both_bridges!(
    safe_mode_keeps_a_script_edit_from_the_bridge,
    an_edit_is_undone_exactly_after_a_restart,
    a_later_edit_of_the_same_line_is_a_conflict,
    a_later_edit_of_another_line_is_merged,
    each_edit_of_a_long_script_in_a_range_meets_the_text_that_the_last_left,
    a_write_that_the_engine_refuses_is_unchanged,
    undo_brings_back_an_unsaved_draft,
    a_cut_pre_state_is_fetched_in_full,
    an_ambiguous_path_is_refused,
    a_locked_journal_stops_writes_and_not_reads,
    a_broken_script_is_reported_with_its_line,
);

fn safe_mode_keeps_a_script_edit_from_the_bridge(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    rig.ok(&["safe"]);
    failed(
        &rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"),
        "Safe mode is on",
    );
    assert!(rig.calls_of(rig.replace_call("", "", "").0).is_empty());
    studio.is(&before);
}

fn an_edit_is_undone_exactly_after_a_restart(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    // No final newline, a tab, and text that would end a Luau string or comment.
    studio.eval(&format!(
        r#"{COIN_SERVICE}.Source = "local RATE = 1\n\t-- é ]] \"\\ \u{{202E}}""#
    ));
    let before = studio.dump();
    let result = succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    assert!(studio.source(COIN_SERVICE).starts_with("local RATE = 5"));

    let record = rig.record(record_id(&result));
    let (tool, arguments) = rig.replace_call(COIN_SERVICE, "RATE = 1", "RATE = 5");
    assert_eq!(
        (&record["client"], &record["tool"]),
        (&"agent".into(), &tool.into())
    );
    assert_eq!(record["arguments"], arguments);
    assert_eq!(rig.calls_of(tool)[0]["params"]["arguments"], arguments);
    assert_eq!(
        (&record["outcome"], &record["undoable"]),
        (&"applied".into(), &"full".into())
    );
    assert!(record["pre_state"].to_string().contains("RATE = 1"));

    rig.crash(agent);
    rig.ok(&["undo"]);
    studio.is(&before);
    rig.ok(&["audit", "verify"]);
}

fn a_later_edit_of_the_same_line_is_a_conflict(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    studio.eval(&format!("workspace.Door.Position += Vector3.one; {COIN_SERVICE}.Source = {COIN_SERVICE}.Source:gsub('RATE = 5', 'RATE = 7')"));
    let theirs = studio.dump();
    let shown = rig.refused(&["undo"], "Conflict at ServerScriptService.CoinService");
    assert!(
        shown.contains("-local RATE = 5") && shown.contains("+local RATE = 7"),
        "{shown}"
    );
    studio.is(&theirs);
}

fn a_later_edit_of_another_line_is_merged(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let original = studio.source(COIN_SERVICE);
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    studio.eval(&format!("{COIN_SERVICE}.Source ..= '-- mine\\n'"));
    rig.ok(&["undo"]);
    assert_eq!(studio.source(COIN_SERVICE), format!("{original}-- mine\n"));
}

fn each_edit_of_a_long_script_in_a_range_meets_the_text_that_the_last_left(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    // A word on every hundredth line.
    let text =
        |words: &str| words.replace(' ', &format!("\n{}", "-- a line that stays\n".repeat(99)));
    let set = |words: &str| format!("{COIN_SERVICE}.Source = [[{}]]", text(words));
    studio.eval(&set("a b c d"));
    for words in ["A b c d", "A B c d", "A B C d", "X B C d"] {
        succeeded(rig.luau(&mut agent, &set(words)));
    }
    let undo = ["undo", "--since", "1h", "--yes"];
    // The first finds a text from the middle of the run. The last two overlap with the second edit.
    for (theirs, flag, left) in [
        ("A B c d", None, "a b c d"),
        ("X B C mine", None, "a b c mine"),
        ("X mine C mine", Some("--partial"), "a mine c mine"),
        ("X mine C mine", Some("--force"), "a b c mine"),
    ] {
        studio.eval(&set(theirs));
        let command = [&undo[..], flag.as_slice(), &["--dry-run", "--json"]].concat();
        let (report, _) = said(&mut rig.command(&command));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert!(report["changes"][0]["after"]["v"] == text(left), "{theirs}");
        let conflicts = report["conflicts"].as_array().unwrap();
        assert_eq!(conflicts.len(), usize::from(flag.is_some()), "{theirs}");
    }
    studio.eval(&set("mine B C d"));
    let shown = rig.refused(&undo, "Conflict at ServerScriptService.CoinService");
    assert_eq!(shown.matches("+mine").count(), 2, "{shown}");
}

fn a_write_that_the_engine_refuses_is_unchanged(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    // placeguard learns what it may do before the permission is taken away.
    succeeded(rig.luau(&mut agent, "return 1"));
    let (before, identity) = (studio.dump(), format!("return {COIN_SERVICE}:GetDebugId()"));
    let instance = studio.eval(&identity);
    studio.eval("Headless.set('source_writes', false)");
    let result = rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5");
    failed(&result, "not applied");
    assert_eq!(rig.record(record_id(&result))["outcome"], "unchanged");
    assert_eq!(studio.eval(&identity), instance);
    studio.is(&before);
}

fn undo_brings_back_an_unsaved_draft(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    for draft in ["-- v2", ""] {
        studio.eval(&format!(
            "{COIN_SERVICE}.Source = '-- v1'; Headless.draft({COIN_SERVICE}, '{draft}')"
        ));
        let result = match bridge {
            Bridge::Chrrxs => agent.call(
                "set_script_source",
                serde_json::json!({ "instancePath": COIN_SERVICE, "source": "-- v3" }),
            ),
            Bridge::Official(_) => rig.replace(&mut agent, COIN_SERVICE, draft, "-- v3"),
        };
        succeeded(result);
        assert_eq!(studio.source(COIN_SERVICE), "-- v3");
        rig.ok(&["undo"]);
        assert_eq!(studio.source(COIN_SERVICE), draft);
    }
}

fn a_cut_pre_state_is_fetched_in_full(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!(
        "for n = 1, 3000 do {COIN_SERVICE}.Source ..= `-- línea {{n}} {{n * 7919}}\\n` end"
    ));
    let before = studio.source(COIN_SERVICE);
    assert!(before.len() > 3 * 16_384);
    rig.order("cut", "16384");
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    rig.ok(&["undo"]);
    assert!(studio.source(COIN_SERVICE) == before);
}

fn an_ambiguous_path_is_refused(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!(
        "{COIN_SERVICE}:Clone().Parent = game.ServerScriptService"
    ));
    let before = studio.dump();
    failed(
        &rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"),
        r#"has 2 children named "CoinService""#,
    );
    assert!(rig.calls_of(rig.replace_call("", "", "").0).is_empty());
    studio.is(&before);
}

fn a_locked_journal_stops_writes_and_not_reads(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    let database = rig.sandbox.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (tool, arguments) = rig.replace_call(COIN_SERVICE, "RATE = 1", "RATE = 5");
    let write = agent.send_call(tool, arguments);
    rig.await_studios(&mut agent, 1);
    failed(&agent.wait(write), "locked");
    assert!(rig.calls_of(tool).is_empty());
    studio.is(&before);
    assert!(rig.ok(&["safe"]).contains("Safe mode is on"));

    database.execute_batch("ROLLBACK").unwrap();
    rig.ok(&["edit"]);
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
}

fn a_broken_script_is_reported_with_its_line(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!(
        "{COIN_SERVICE}.Source = 'if true then\\n\\tprint(1)\\nend\\nprint(2)'"
    ));
    let result = succeeded(rig.replace(&mut agent, COIN_SERVICE, "end\n", ""));
    assert!(
        text(&result).contains("does not compile: line 3"),
        "{}",
        text(&result)
    );
    assert_eq!(rig.record(record_id(&result))["outcome"], "applied");
}
