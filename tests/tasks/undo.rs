//! Taking back a task, a range of ids, or all since a point. Studio's own dump is the judge.

use serde_json::json;

use super::{listed, prompt};
use crate::scenarios::rig::*;

on_both_bridges!(
    a_task_goes_and_the_work_around_it_stays,
    a_point_or_a_range_goes_back_through_all_that_it_holds,
    a_client_is_found_by_either_of_its_names,
);

fn write(rig: &Rig, agent: &mut Client, code: &str) -> i64 {
    record_id(&succeeded(rig.luau(agent, code)))
}

fn a_task_goes_and_the_work_around_it_stays(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let mut other = rig.agent("other");
    let kept = [
        "workspace.Door.Reflectance = 0.5",
        "workspace.Door:AddTag('Fixed')",
    ];
    studio.eval(&kept.join("\n"));
    let wanted = studio.dump();
    studio.eval("workspace.Door.Reflectance = 0; workspace.Door:RemoveTag('Fixed')");

    prompt(&rig.sandbox, "agent", "Add a shop");
    let shop = write(
        &rig,
        &mut agent,
        "Instance.new('Model', workspace).Name = 'Shop'",
    );
    let between = write(&rig, &mut other, kept[0]);
    let slip = write(&rig, &mut agent, "workspace.Shop.Name = 'Slip'");
    let mended = undo_id(&text(&succeeded(agent.call("undo", json!({})))));
    let till = write(&rig, &mut agent, "Instance.new('Part', workspace.Shop)");
    prompt(&rig.sandbox, "agent", "Fix the door");
    let fix = write(&rig, &mut agent, kept[1]);

    let not_a_task = slip.to_string();
    rig.refused(&["undo", "--task", &not_a_task], "is part of task");
    let undo = ["undo", "--task", &shop.to_string(), "--yes"];
    rig.refused(&undo[..3], "--yes");
    let undone = undo_id(&rig.ok(&undo));
    studio.is(&wanted);
    rig.refused(&undo, "nothing to undo");
    assert_eq!(
        listed(&rig.sandbox),
        [
            format!("[{between}] Set Reflectance of Workspace.Door"),
            format!("[{shop}, {slip}, {mended}, {till}] Add a shop"),
            format!("[{fix}] Fix the door"),
            format!(
                "[{undone}] Undo: {}",
                rig.rows(&["audit", "--json", "--client", "(person)"])[0]["summary"]
                    .as_str()
                    .unwrap()
            ),
        ]
    );
}

fn a_point_or_a_range_goes_back_through_all_that_it_holds(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    write(&rig, &mut agent, "workspace.Door.Transparency = 0.25");
    rig.ok(&["checkpoint", "before-shop"]);
    let before = studio.dump();
    prompt(&rig.sandbox, "agent", "Add a shop");
    let first = write(
        &rig,
        &mut agent,
        "Instance.new('Model', workspace).Name = 'Shop'",
    );
    let between = studio.dump();
    let second = write(&rig, &mut agent, "workspace.Door.Transparency = 0.5");
    succeeded(rig.luau(&mut agent, "return workspace.Door.Name"));
    let last = write(&rig, &mut agent, "workspace.Coins:Destroy()");
    let after = studio.dump();

    let (task, range) = (format!("task:{first}"), format!("{second}-{last}"));
    for (choice, wanted) in [
        (["--to", "Before-Shop"], &before),
        (["--to", &task], &before),
        (["--to", &second.to_string()], &between),
        (["--", &range], &between),
    ] {
        let undo = undo_id(&rig.ok(&[&["undo", "--yes"][..], &choice].concat()));
        studio.is(wanted);
        rig.ok(&["undo", &undo.to_string()]);
        studio.is(&after);
    }

    let read = format!("{0}-{0}", second + 1);
    rig.refused(&["undo", "--yes", &read], "did not change the place");
    rig.refused(&["undo", "--yes", "2-999"], "no record 999");
    rig.refused(&["undo", "--yes", "5-2"], "2-5");
    rig.refused(&["undo", "--yes", "--to", "nowhere"], "no checkpoint");
    rig.ok(&["checkpoint", "now"]);
    rig.refused(&["undo", "--yes", "--to", "now"], "nothing to undo");
    studio.is(&after);

    rig.ok(&["undo", "--yes", &format!("{first}-{second}")]);
    let state = "return `{workspace.Door.Transparency} {workspace:FindFirstChild('Shop')} {workspace:FindFirstChild('Coins')}`";
    assert_eq!(studio.eval(state), "0.25 nil nil");
}

fn a_client_is_found_by_either_of_its_names(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let mut command = rig.command(&["mcp", "--as", "cursor", "--"]);
    command.args(rig.tapped_bridge());
    let mut cursor = Client::start(command, "cursor-vscode");
    write(&rig, &mut agent, "workspace.Door.Reflectance = 0.5");
    let before = studio.dump();
    for name in ["Cursor", "cursor-vscode"] {
        write(&rig, &mut cursor, "workspace.Door.Transparency = 0.5");
        rig.ok(&["undo", "--client", name, "--yes"]);
        studio.is(&before);
    }
}

#[test]
fn a_task_that_removed_anothers_work_with_its_own_folder_is_not_taken_for_undone() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let task = write(
        &rig,
        &mut agent,
        "Instance.new('Folder', workspace).Name = 'Box'",
    )
    .to_string();
    write(
        &rig,
        &mut rig.agent("other"),
        "workspace.Door.Parent = workspace.Box",
    );
    let holding = studio.dump();
    write(&rig, &mut agent, "workspace.Box:Destroy()");
    rig.refused(&["undo", "--task", &task, "--yes"], "--partial");
    rig.run(&["undo", "--task", &task, "--yes", "--partial"]);
    studio.is(&holding);
}

#[test]
fn two_entries_that_declare_one_name_have_a_task_each_with_their_own_undos() {
    let (rig, _studio, _agent) = Rig::new(OFFICIAL).editing();
    let [mut builder, mut scripter] = ["builder", "scripter"].map(|entry| {
        let mut command = rig.command(&["mcp", "--as", entry, "--"]);
        command.args(rig.tapped_bridge());
        Client::start(command, "my-agent")
    });
    let built = write(&rig, &mut builder, "workspace.Door.Transparency = 0.5");
    let scripted = write(&rig, &mut scripter, "workspace.Door.Reflectance = 0.5");
    let undone = undo_id(&text(&succeeded(builder.call("undo", json!({})))));
    let tasks = rig.rows(&["log", "--json"]);
    let records = Vec::from_iter(tasks.iter().map(|task| task["records"].clone()));
    assert_eq!(records, [json!([built, undone]), json!([scripted])]);
}

#[test]
fn a_checkpoint_ends_a_task() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    write(&rig, &mut agent, "workspace.Door.Transparency = 0.5");
    rig.ok(&["checkpoint", "before-shop"]);
    let before = studio.dump();
    let shop = write(
        &rig,
        &mut agent,
        "Instance.new('Model', workspace).Name = 'Shop'",
    );
    rig.ok(&["undo", "--task", &shop.to_string(), "--yes"]);
    studio.is(&before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_conflict_that_was_shown_with_the_question_is_not_shown_again() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let first = write(&rig, &mut agent, "workspace.Door.Transparency = 0.25");
    let last = write(&rig, &mut agent, "Instance.new('Folder', workspace)");
    studio.eval("workspace.Door.Transparency = 0.75");
    let program = env!("CARGO_BIN_EXE_placeguard");
    let line = format!("'{program}' undo {first}-{last} --partial");
    let (shown, _) = crate::support::terminal::Terminal::start(&rig.command(&[]), &line).finish();
    let (before, after) = shown.split_once("Go on?").unwrap();
    assert!(before.contains("Conflict at Workspace.Door"), "{shown}");
    assert!(
        after.contains("Undid part of") && !after.contains("Conflict"),
        "{shown}"
    );
}
