//! `placeguard doctor --studio`

use placeguard::headless;
use serde_json::Value;

use super::rig::Installed;
use crate::scenarios::rig::{Bridge, OFFICIAL, Rig, Studio, repository, until};

#[test]
fn it_passes_on_the_plugin_and_leaves_the_place_and_the_mode_as_they_were() {
    let home = Installed::new("");
    let mut studio = home.open(&[]);
    let before = studio.dump();
    let report = home.ok(&["doctor", "--studio", "--no-bridge"]);
    assert!(report.contains("through the plugin"), "{report}");
    assert!(report.contains("ok      An undo takes it back"), "{report}");
    assert!(!report.contains("demo") && !report.contains("FAILED"));
    studio.is(&before);
    assert_eq!(
        studio.eval("return #game:QueryDescendants('#placeguard-doctor')"),
        "0"
    );
    assert!(home.ok(&["status"]).contains("Mode: Safe"));
    let records = home.records();
    let tools: Vec<_> = records.iter().map(|record| &record["tool"]).collect();
    assert_eq!(tools, ["undo", "run", "doctor", "setup"]);
}

#[test]
fn it_names_the_facts_that_do_not_hold_behind_a_bridge() {
    let (rig, mut studio, _agent) = Rig::new(OFFICIAL).editing();
    assert!(
        rig.ok(&["doctor", "--studio"])
            .contains("through the official bridge")
    );
    let before = studio.dump();
    studio.eval("Headless.set('source_writes', false)");
    let (report, passed) = rig.run(&["doctor", "--studio", "--json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    let checks = report["studio"]["checks"].as_array().unwrap().iter();
    let failed: Vec<_> = checks
        .filter(|check| check["problem"].is_string())
        .collect();
    assert!(!passed && failed.len() == 2, "{failed:?}");
    assert!(
        failed
            .iter()
            .all(|check| check.to_string().contains("script injection"))
    );
    studio.is(&before);
}

/// Runs the test behind Roblox's bridge, which must pass and leave the place as it was.
#[track_caller]
fn passes(rig: &Rig, studio: &mut Studio, findings: &[&str]) {
    let before = studio.dump();
    let report = rig.ok(&["doctor", "--studio"]);
    for finding in findings {
        assert!(report.contains(finding), "{finding}\n{report}");
    }
    studio.is(&before);
}

#[test]
fn it_passes_on_either_side_of_each_disputed_fact_and_says_which_it_found() {
    let (rig, mut studio, _agent) = Rig::new(OFFICIAL).editing();
    let disputed = [
        (
            "last_fills_gap",
            ": with 21 children or more, the last fills the gap",
            ": the gap closes",
        ),
        (
            "unset_pivot_reads_identity",
            "reads as the identity",
            "reads as the middle of the parts",
        ),
        (
            "primary_part_sets_pivot",
            "resets a pivot that was set, and sets one",
            "keeps a pivot that was set, and leaves one",
        ),
        (
            "instance_attributes",
            "outside it points at nothing",
            "has no such attributes",
        ),
    ];
    passes(&rig, &mut studio, &disputed.map(|(_, usual, _)| usual));
    for (switch, _, other) in disputed {
        studio.eval(&format!("Headless.set('{switch}', false)"));
        passes(&rig, &mut studio, &[other]);
        studio.eval(&format!("Headless.set('{switch}', true)"));
    }
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn it_passes_behind_chrrxs_with_and_without_loadstring() {
    let (rig, mut studio, _agent) = Rig::new(Bridge::Chrrxs).editing();
    passes(&rig, &mut studio, &["through the chrrxs bridge"]);
    studio.eval("Headless.set('loadstring', false)");
    passes(&rig, &mut studio, &["there is no loadstring here"]);
}

#[test]
fn it_looks_at_a_package_and_does_not_modify_it() {
    let rig = Rig::new(OFFICIAL);
    let place = rig.file("package.rbxlx");
    let items = r#"<roblox version="4"><Item class="Workspace"><Item class="Model">
        <Item class="PackageLink"/><Item class="Part"/></Item></Item></roblox>"#;
    std::fs::write(&place, items).unwrap();
    let (mut studio, mut agent) = (rig.studio_on(&place, &[]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    for marks in [true, false] {
        studio.eval(&format!("Headless.set('edits_mark_packages', {marks})"));
        passes(
            &rig,
            &mut studio,
            &["a plugin cannot read whether it is modified"],
        );
    }
}

#[test]
fn in_robloxs_sandbox_it_passes_and_says_what_it_could_not_try() {
    for switches in [
        &["sandbox=true"][..],
        &["sandbox=true", "sandbox_hides_source=true", "shared=false"],
    ] {
        let (rig, mut studio, _agent) = Rig::new(OFFICIAL).editing_with(switches);
        passes(
            &rig,
            &mut studio,
            &[
                "not tried, because Roblox's sandbox does not allow it",
                "\nlimit ",
            ],
        );
    }
}

#[test]
fn it_fails_where_a_copy_would_hide_that_a_pivot_is_unset() {
    let studio = headless::Studio::empty(Default::default()).unwrap();
    let facts = std::fs::read_to_string(repository("plugin/doctor/facts.luau")).unwrap();
    let pinning = "local real = Instance
        local Instance = { new = real.new, fromExisting = function(model)
            local copy = real.fromExisting(model) copy.WorldPivot = model:GetPivot() return copy
        end }";
    let report = studio
        .evaluate(&format!("{pinning}\n{facts}"))
        .unwrap()
        .value
        .unwrap();
    let failed = "whether a model's pivot has been set\texpected false, found true";
    assert!(report.contains(failed), "{report}");
}

#[test]
fn it_needs_a_studio_that_it_may_edit() {
    let home = Installed::new("");
    let doctor = ["doctor", "--studio", "--no-bridge"];
    let (mut studio, _agent) = home.connected(&["--set", "name=Live"]);
    let before = studio.dump();
    home.refused(
        &["doctor", "--studio", "Other", "--no-bridge"],
        "Live (unpublished)",
    );
    home.sandbox.write("config.toml", "");
    home.refused(&doctor, "only the user can run this test");
    home.ok(&["safe", "--studio", "Live", "--lock"]);
    home.refused(&doctor, "locked to Safe mode");
    studio.is(&before);
    studio.0.close();
    until("the controller finds it gone", || {
        let (said, passed) = home.run(&doctor);
        assert!(!passed, "{said}");
        said.find("No Studio is connected")
    });
}

#[test]
fn in_a_playtest_it_finds_that_the_headless_studio_has_no_physics() {
    let home = Installed::new("");
    let mut studio = home.open(&[]);
    let before = studio.dump();
    let doctor = ["doctor", "--studio", "--playtest", "--no-bridge"];
    let (report, _) = home.run(&doctor);
    let failed: Vec<_> = report.lines().filter(|it| it.contains("FAILED")).collect();
    assert_eq!(
        failed,
        [
            "FAILED  A loose part falls, and comes to rest on the ground: it did not land",
            "FAILED  A path leads around a wall: no waypoint is beside the wall"
        ]
    );
    assert!(report.contains("ok      A virtual click"), "{report}");
    assert!(report.contains("ok      EndTest stops"), "{report}");
    studio.is(&before);
    home.ok(&["edit"]);
    home.sandbox.write("config.toml", "");
    home.refused(&doctor, "runs the place's scripts");
}

#[test]
fn on_a_place_file_the_plugin_is_loaded_for_the_playtest_and_left_out_of_the_file() {
    let rig = Rig::new(OFFICIAL);
    let (place, saved) = (repository("fixtures/demo.rbxlx"), rig.file("saved.rbxlx"));
    let files = [
        "--place",
        place.to_str().unwrap(),
        "--save-to",
        saved.to_str().unwrap(),
    ];
    let (report, _) = rig.run(&[&["doctor", "--studio", "--playtest"], &files[..]].concat());
    assert!(report.contains("ok      EndTest stops"), "{report}");
    assert!(report.contains("limit   The headless Studio has no physics"));
    assert!(!std::fs::read_to_string(saved).unwrap().contains("Pairing"));
    assert!(!rig.sandbox.home.file("plugin.json").exists());
}
