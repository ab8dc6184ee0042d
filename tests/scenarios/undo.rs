//! Choosing what to undo, and the agent's own `undo` and `history`.

use serde_json::json;

use super::rig::*;

on_both_bridges!(
    dependent_records_are_undone_together_and_redone,
    a_conflict_stops_all_unless_the_person_says_otherwise,
    a_range_goes_back_to_its_start_whatever_undos_it_holds,
    a_forced_undo_does_what_it_showed_or_nothing,
    records_go_by_id_when_the_clock_has_stepped_back,
    an_agent_undoes_only_its_own_and_only_in_edit_mode,
);

fn dependent_records_are_undone_together_and_redone(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    succeeded(rig.luau(
        &mut agent,
        "Instance.new('Script', game.ServerScriptService).Source = 'print(1)'",
    ));
    succeeded(rig.luau(&mut agent, "game.ServerScriptService.Script.Name = 'Shop'"));
    succeeded(rig.replace(&mut agent, "game.ServerScriptService.Shop", "1", "2"));
    let after = studio.dump();

    let preview = rig.ok(&["undo", "--since", "10m", "--dry-run"]);
    assert!(
        preview.contains("ServerScriptService.Shop\n  removed: Script"),
        "{preview}"
    );
    rig.refused(&["undo", "--since", "10m"], "--yes");
    studio.is(&after);
    let undo = undo_id(&rig.ok(&["undo", "--since", "10m", "--yes"]));
    studio.is(&before);
    rig.refused(&["undo"], "nothing to undo");
    rig.ok(&["undo", &undo.to_string()]);
    studio.is(&after);

    // One at a time, newest first, and across a restart of Studio.
    let mut studio = rig.reopen(studio, &mut agent, &[]);
    for _ in 0..3 {
        rig.ok(&["undo", "--yes"]);
    }
    studio.is(&before);
}

fn a_conflict_stops_all_unless_the_person_says_otherwise(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let state = "return `{workspace.Door.Transparency} {workspace.Door.Reflectance}`";
    let id = record_id(&succeeded(rig.luau(
        &mut agent,
        "workspace.Door.Transparency = 0.5; workspace.Door.Reflectance = 0.5",
    )));
    studio.eval("workspace.Door.Reflectance = 0.75");
    rig.refused(&["undo"], "Nothing was changed");
    assert_eq!(studio.eval(state), "0.5 0.75");
    rig.refused(&["undo", "--partial"], "Undid part");
    assert_eq!(studio.eval(state), "0 0.75");
    assert!(rig.record(id)["undone_by"].is_null());

    let forced = undo_id(&rig.ok(&["undo", &id.to_string(), "--force"]));
    assert_eq!(studio.eval(state), "0 0");
    assert_eq!(rig.record(id)["undone_by"], forced);
    rig.ok(&["undo", &forced.to_string()]);
    assert_eq!(studio.eval(state), "0 0.75");
}

fn an_agent_undoes_only_its_own_and_only_in_edit_mode(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let mut other = rig.agent("other");
    let state = "return `{workspace.Door.Transparency} {workspace.Door.Reflectance}`";
    let own = record_id(&succeeded(
        rig.luau(&mut agent, "workspace.Door.Transparency = 0.5"),
    ));
    let theirs = record_id(&succeeded(
        rig.luau(&mut other, "workspace.Door.Reflectance = 0.5"),
    ));
    assert!(text(&agent.call("history", json!({}))).starts_with(&format!("{theirs} | ")));
    assert!(text(&agent.call("history", json!({ "id": own }))).contains("Transparency"));

    failed(&agent.call("undo", json!({ "ids": [theirs] })), "not yours");
    failed(&agent.call("undo", json!({ "force": true })), "Blocked");
    rig.ok(&["safe"]);
    failed(&agent.call("undo", json!({})), "Safe mode is on");
    succeeded(agent.call("undo", json!({ "dry_run": true })));
    rig.sandbox.write("config.toml", "");
    rig.refused(&["undo"], "only the user can run an undo");
    assert_eq!(studio.eval(state), "0.5 0.5");

    rig.sandbox.write("config.toml", "require_terminal = false");
    rig.ok(&["edit"]);
    succeeded(agent.call("undo", json!({})));
    assert_eq!(studio.eval(state), "0 0.5");
    rig.ok(&["undo", "--client", "other"]);
    assert_eq!(studio.eval(state), "0 0");
}

fn a_range_goes_back_to_its_start_whatever_undos_it_holds(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let (start, range) = (studio.dump(), ["undo", "--since", "10m", "--yes"]);
    let mut run = |code: &str| record_id(&succeeded(rig.luau(&mut agent, code))).to_string();

    // An undo that finds nothing to do.
    let first = run("workspace.Door.Transparency = 0.5");
    run("workspace.Door.Transparency = 0");
    rig.ok(&["undo", &first]);
    rig.ok(&range);
    studio.is(&start);
    rig.refused(&range, "nothing to undo");

    // One that overwrites a later write, and one that overwrites a person's work.
    let first = run("workspace.Door.Transparency = 0.5");
    run("workspace.Door.Transparency = 0.75");
    rig.ok(&["undo", &first, "--force"]);
    let shed =
        run("Instance.new('Folder', workspace).Name = 'Shed' workspace.Door.Reflectance = 1");
    run("workspace.Door.CastShadow = false");
    studio.eval("Instance.new('Part', workspace.Shed) workspace.Door.Reflectance = 0.25");
    rig.ok(&["undo", &shed, "--force"]);
    rig.ok(&range);
    studio.is(&start);

    // What was written and undone is in nobody's way.
    run("workspace.Door.CastShadow = false");
    studio.eval("workspace.Door.Transparency = 0.125");
    rig.ok(&range);
    let state = "return `{workspace.Door.Transparency} {workspace.Door.CastShadow}`";
    assert_eq!(studio.eval(state), "0.125 true");
}

fn a_forced_undo_does_what_it_showed_or_nothing(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let write = |lines: &str| format!("{COIN_SERVICE}.Source = '{}'", lines.replace(' ', "\\n"));
    studio.eval(&write("--rate --two --three --last"));
    let shed = "local shed = Instance.new('Folder', workspace) shed.Name = 'Shed'
        Instance.new('Part', shed).Name = 'Roof' workspace.Door.Transparency = 0.5";
    let code = format!("{shed} {}", write("--agent --two --three --last"));
    succeeded(rig.luau(&mut agent, &code));
    studio.eval(&write("--mine --two --three --fix"));
    studio.eval(
        "Instance.new('Model', workspace.Shed).Name = 'Statue'
        workspace.Shed.Roof.Reflectance = 0.25 workspace.Door.Transparency = 0.75",
    );

    let preview = rig.ok(&["undo", "--force", "--dry-run"]);
    for shown in [
        "---mine\n  +--rate\n",
        "Transparency: 0.75 → 0\n",
        "Workspace.Shed.Statue\n    created: Model",
        "Workspace.Shed.Roof\n    Reflectance: 0 → 0.25",
    ] {
        assert!(preview.contains(shown), "{shown} in {preview}");
    }
    let plan = || {
        let report = rig.rows(&["undo", "--force", "--dry-run", "--json"]);
        report[0]["plan"].as_str().unwrap().to_owned()
    };
    for edit in [
        "Instance.new('Part', workspace.Shed.Statue)",
        "workspace.Door.Transparency = 0.875",
    ] {
        let shown = plan();
        studio.eval(edit);
        let edited = studio.dump();
        rig.refused(&["undo", "--force", "--plan", &shown], "would now remove");
        studio.is(&edited);
    }

    // An edit that comes after placeguard's last look, while the undo is on its way.
    let shown = plan();
    rig.order("hold-call", "s5;apply");
    let undo = std::thread::scope(|scope| {
        let undo = scope.spawn(|| rig.run(&["undo", "--force", "--plan", &shown]));
        rig.await_hold();
        studio.eval("workspace.Shed.Statue.Name = 'Horse'");
        rig.release("hold-call");
        undo.join().unwrap()
    });
    assert!(
        !undo.1 && undo.0.contains("Workspace.Shed.Horse"),
        "{undo:?}"
    );
    assert_eq!(studio.eval("return workspace.Shed.Horse"), "Horse");

    // Work that it leaves alone needs no new preview.
    let shown = plan();
    studio.eval("workspace.Door.Reflectance = 0.5");
    rig.ok(&["undo", "--force", "--plan", &shown]);
    assert_eq!(studio.source(COIN_SERVICE), "--rate\n--two\n--three\n--fix");
    assert_eq!(
        studio.eval("return workspace:FindFirstChild('Shed')"),
        "nil"
    );
}

fn records_go_by_id_when_the_clock_has_stepped_back(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let mut dumps = Vec::new();
    // The clock steps back an hour before the last write. The first was half an hour before the second.
    for (value, minutes) in [(0.25, -30), (0.5, 60), (0.75, 0)] {
        dumps.push(studio.dump());
        succeeded(rig.luau(
            &mut agent,
            &format!("workspace.Door.Transparency = {value}"),
        ));
        let shift = format!("UPDATE entries SET time = time + {minutes} * 60000000");
        rig.sandbox.database().execute_batch(&shift).unwrap();
    }
    let undo = undo_id(&rig.ok(&["undo"]));
    studio.is(&dumps[2]);
    rig.ok(&["undo", &undo.to_string()]);
    rig.ok(&["undo", "--since", "10m", "--yes"]);
    studio.is(&dumps[1]);
}
