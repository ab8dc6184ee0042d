//! Files into the place.

use serde_json::json;

use super::{CONFIG, CONFIG_SCRIPT, Project};
use crate::scenarios::rig::{Bridge, OFFICIAL, Rig, number_after, succeeded, until};

#[test]
fn a_push_is_refused_in_safe_mode_and_is_one_undoable_record_in_edit_mode() {
    let mut project = Project::new();
    project.fails(&[], &["has no script to push", "ServerScriptService"]);
    project.ok(&["--pull"]);
    let before = project.studio.dump();
    let long = format!("return '{}'", "é".repeat(150_000));
    project.write(CONFIG, "\u{feff}return [[a\r\n\"b\"]]\r\n");
    project.write("ServerScriptService/Shop/init.server.lua", "print(1)");
    project.write("ServerScriptService/Shop/Ui/Buy.client.LUAU", "");
    project.write("ServerScriptService/Shop/Long.luau", &long);
    project.write("ServerScriptService/Shop/.#Long.luau", "an editor's lock");
    project.write("ServerScriptService/Shop/Long.luau~", "an editor's backup");
    let (printed, succeeded) = project.once(&[]);
    let saying = ": Safe mode is on. To push, run `placeguard edit`\n";
    assert!(!succeeded && printed.ends_with(saying), "{printed}");
    assert_eq!(printed.lines().count(), 1, "{printed}");
    project.studio.is(&before);

    project.rig.ok(&["edit"]);
    let printed = project.ok(&[]);
    assert_eq!(printed.lines().count(), 4, "{printed}");
    assert_eq!(
        project.studio.source(CONFIG_SCRIPT),
        "return [[a\n\"b\"]]\n"
    );
    assert!(project.studio.source("game.ServerScriptService.Shop.Long") == long);
    let classes = "local shop = game.ServerScriptService.Shop
        return `{shop.ClassName} {shop.Ui.ClassName} {shop.Ui.Buy.ClassName} {#shop:GetChildren()}`";
    assert_eq!(project.studio.eval(classes), "Script Folder LocalScript 2");
    assert_eq!(project.ok(&[]), "Nothing to copy.\n");
    let records = project.rig.applied();
    assert_eq!(records.len(), 1);
    assert_eq!(records[0]["id"], number_after(&printed, "(record "));
    assert_eq!(records[0]["client"], "sync");
    assert_eq!(records[0]["undoable"], "full");

    project.rig.ok(&["undo"]);
    assert!(project.ok(&[]).contains("only the place has changed"));
    project.studio.is(&before);
}

#[test]
fn a_push_that_a_rule_stops_tells_the_person_what_to_do() {
    let mut project = Project::configured("approval_wait = '0s'");
    project.ok(&["--pull"]);
    project.rig.ok(&["edit"]);
    let before = project.studio.dump();
    project.write(CONFIG, "return 2");
    let mut printed = String::new();
    for (decision, saying) in [("deny", "Blocked: "), ("ask", "Run `placeguard approve ")] {
        let rule = format!(
            "[[rule]]\nsubtree = 'ReplicatedStorage'\ndecision = '{decision}'\nreason = 'Mine.'"
        );
        project.rig.sandbox.write("rules.toml", rule);
        project.rig.ok(&["policy", "accept", "--yes"]);
        printed = until(saying, || {
            Some(project.once(&[]).0).filter(|it| it.contains(saying))
        });
        assert!(
            printed.contains("Mine.") && !printed.contains("the user"),
            "{printed}"
        );
        project.studio.is(&before);
    }
    let request = number_after(&printed, "placeguard approve ");
    project.rig.ok(&["approve", &request.to_string(), "--yes"]);
    project.ok(&[]);
    assert_eq!(project.studio.source(CONFIG_SCRIPT), "return 2");
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_holds_up_no_other() {
    let mut project = Project::pulled();
    project.write(CONFIG, "return 2");
    project.write("Workspace/Broken/init.luau", "\nif true then");
    project.write("Workspace/Broken/Child.luau", "return 1");
    project.write("Workspace/Wide.luau", b"\xff\xfer\0");
    project.write("Workspace/Twin.luau", "");
    project.write("Workspace/Twin.server.luau", "");
    project.write("Workspace/Door.luau", "");
    let count = "return #workspace:GetDescendants()";
    let before = project.studio.eval(count);
    let sayings = [
        "Broken/init.luau: line 2",
        "Child.luau: its parent script is not in the place",
        "Wide.luau: it is not UTF-8",
        "is another file for the same script",
        "Door.luau: it is a Part",
    ];
    project.fails(&[], &sayings);
    assert_eq!(project.studio.eval(count), before);
    assert_eq!(project.studio.source(CONFIG_SCRIPT), "return 2");
}

#[test]
fn a_change_on_both_sides_is_a_conflict_and_overwriting_keeps_the_loser() {
    let mut project = Project::pulled();
    project.type_in_studio("return 'studio'");
    project.write(CONFIG, "return 'file'");
    project.fails(&[], &["conflict ReplicatedStorage/Config.luau"]);
    project.fails(&["--pull"], &["conflict ReplicatedStorage/Config.luau"]);
    assert_eq!(project.studio.source(CONFIG_SCRIPT), "return 'studio'");
    assert_eq!(project.read(CONFIG), "return 'file'");

    project.ok(&["--overwrite"]);
    assert_eq!(project.studio.source(CONFIG_SCRIPT), "return 'file'");
    project.rig.ok(&["undo"]);
    project.write(CONFIG, "return 'later'");
    let printed = project.ok(&["--pull", "--overwrite"]);
    assert_eq!(project.read(CONFIG), "return 'studio'");
    let copy = printed
        .split(" is in ")
        .nth(1)
        .unwrap()
        .trim_end_matches([')', '\n']);
    assert_eq!(project.read(copy), "return 'later'");
}

#[test]
fn a_deleted_file_takes_its_script_along_unless_that_has_changed() {
    let mut project = Project::pulled();
    project.type_in_studio("return 'studio'");
    let before = project.studio.dump();
    std::fs::remove_file(project.file(CONFIG)).unwrap();
    std::fs::remove_dir_all(project.file("ServerScriptService")).unwrap();
    project.fails(
        &[],
        &[
            "removed ServerScriptService.CoinService",
            "conflict ReplicatedStorage.Config",
        ],
    );
    assert_eq!(
        project
            .studio
            .eval("return #game.ServerScriptService:GetChildren()"),
        "0"
    );
    project.rig.ok(&["undo"]);
    project.studio.is(&before);
}

#[test]
fn watching_follows_edit_mode_an_atomic_save_and_a_burst_of_500() {
    let mut project = Project::pulled();
    project.rig.ok(&["safe"]);
    let watching = project.watch(&[]);
    project.write(CONFIG, "return 'early'");
    watching.await_line("Safe mode is on");
    project.rig.ok(&["edit"]);
    project.await_config("return 'early'");

    project.rig.ok(&["safe"]);
    project.rig.ok(&["edit", "--studio", "Another place"]);
    project.write("Workspace/Later.luau", "return 1");
    watching.await_line("Later.luau: Safe mode is on");
    project.rig.ok(&["edit"]);
    watching.await_line("pushed Workspace/Later.luau");

    project.write("ReplicatedStorage/Config.luau.tmp", "return 'renamed'\r\n");
    std::fs::rename(
        project.file("ReplicatedStorage/Config.luau.tmp"),
        project.file(CONFIG),
    )
    .unwrap();
    project.await_config("return 'renamed'\n");

    for save in 0..500 {
        project.write(
            &format!("ReplicatedStorage/Burst/M{}.luau", save % 50),
            format!("return {save}"),
        );
    }
    let last = "local folder, right = game.ReplicatedStorage:FindFirstChild('Burst'), 0
        for _, module in folder and folder:GetChildren() or {} do
            right += if module.Source == `return {450 + tonumber(module.Name:sub(2))}` then 1 else 0
        end
        return right";
    until("each script has its last save", || {
        (project.studio.eval(last) == "50").then_some(())
    });
}

#[test]
fn a_running_playtest_is_hot_patched_unless_that_is_turned_off() {
    let mut project = Project::pulled();
    let start = json!({ "action": "start", "mode": "run" });
    succeeded(project.agent.call("playtest", start));
    let service = "ServerScriptService/CoinService.server.luau";

    project.write(service, "workspace:SetAttribute('Version', 1)");
    assert!(
        project
            .ok(&[])
            .contains("hot-patched ServerScriptService.CoinService")
    );
    until("the new text runs", || {
        (project
            .studio
            .eval_in("server", "return workspace:GetAttribute('Version')")
            == "1")
            .then_some(())
    });
    project.write(service, "return");
    project.ok(&["--no-hotpatch"]);
    assert_eq!(
        project
            .studio
            .source("game.ServerScriptService.CoinService"),
        "return"
    );
    let running = project.studio.eval_in(
        "server",
        "return game.ServerScriptService.CoinService.Source",
    );
    assert_eq!(running, "workspace:SetAttribute('Version', 1)");
}

#[test]
fn a_profile_maps_its_folders_through_the_official_bridge() {
    a_profile_maps_its_folders(OFFICIAL);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_profile_maps_its_folders_through_chrrxs() {
    a_profile_maps_its_folders(Bridge::Chrrxs);
}

fn a_profile_maps_its_folders(bridge: Bridge) {
    let folder = tempfile::tempdir().unwrap();
    let config = format!(
        "[sync.game]\nfolder = '{0}'\nwatch = {{ './src/shared' = 'ReplicatedStorage.Shared' }}
        [sync.out]\nfolder = '{0}'\nwatch = {{ '../shared' = 'ReplicatedStorage' }}
        [sync.core]\nfolder = '{0}'\nwatch = {{ src = 'CoreGui' }}
        [sync.nest]\nfolder = '{0}'\nwatch = {{ 'a/b/c' = 'Teams', 'a\\b' = 'Chat' }}",
        folder.path().display()
    );
    let (rig, mut studio, _agent) = Rig::with_config(bridge, &config).editing();
    std::fs::create_dir_all(folder.path().join("src/shared")).unwrap();
    std::fs::write(folder.path().join("src/shared/Util.luau"), "return 7").unwrap();
    std::fs::write(folder.path().join("src/Other.luau"), "return 8").unwrap();
    let sync = |profile| ["sync", "--once", "--profile", profile];
    assert_eq!(rig.ok(&sync("game")).lines().count(), 1);
    assert_eq!(
        studio.source("game.ReplicatedStorage.Shared.Util"),
        "return 7"
    );
    studio.eval("game.ReplicatedStorage.Shared.Util.Source = string.rep('-- é\\n', 30000)");
    rig.ok(&["sync", "--once", "--pull", "--profile", "game"]);
    let pulled = std::fs::read_to_string(folder.path().join("src/shared/Util.luau")).unwrap();
    assert!(pulled == "-- é\n".repeat(30_000));
    rig.refused(&sync("gmae"), "Its profiles are: core, game, nest, out.");
    rig.refused(&sync("nest"), "overlaps another");
    rig.refused(&sync("out"), "must be a folder below");
    rig.refused(&sync("core"), "must name an instance in a service");
}
