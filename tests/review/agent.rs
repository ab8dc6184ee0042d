//! What an agent's `history` tells it of its own work.

use serde_json::{Value, json};

use crate::scenarios::rig::{
    Client, OFFICIAL, Rig, failed, number_after, record_id, succeeded, text,
};
use crate::tasks::prompt;

fn history(agent: &mut Client, arguments: Value) -> String {
    text(&succeeded(agent.call("history", arguments)))
}

#[track_caller]
fn holds(said: &str, present: &[&str], absent: &[&str]) {
    assert!(present.iter().all(|it| said.contains(it)), "{said}");
    assert!(!absent.iter().any(|it| said.contains(it)), "{said}");
}

#[test]
fn it_lists_its_own_tasks_and_their_net_change() {
    let (rig, _studio, mut agent) = Rig::new(OFFICIAL).editing();
    let mut other = rig.agent("other");
    let write = |agent: &mut Client, code| record_id(&succeeded(rig.luau(agent, code)));
    prompt(&rig.sandbox, "agent", "Fade the door");
    let fade = write(&mut agent, "workspace.Door.Transparency = 0.25");
    write(&mut agent, "workspace.Door.Transparency = 0.5");
    prompt(&rig.sandbox, "other", "A private matter");
    let theirs = write(&mut other, "workspace.Door.Reflectance = 0.5");
    prompt(&rig.sandbox, "agent", "Rename it");
    let rename = write(&mut agent, "workspace.Door.Name = 'Gate'");
    rig.ok(&["safe"]);

    let newest = history(&mut agent, json!({ "view": "tasks", "limit": 1 }));
    holds(
        &newest,
        &[&format!("task {rename} |"), "Rename it"],
        &["Fade"],
    );
    let before = number_after(&newest, "pass before = ");
    let older = history(&mut agent, json!({ "view": "tasks", "before": before }));
    holds(&older, &["Fade the door"], &["Rename", "private", "more"]);

    let latest = history(&mut agent, json!({ "view": "diff" }));
    holds(&latest, &["renamed from Door"], &["Transparency"]);
    let first = history(&mut agent, json!({ "view": "diff", "id": fade }));
    holds(&first, &["Transparency: 0 → 0.5\n"], &["Gate"]);
    let all = history(
        &mut agent,
        json!({ "view": "diff", "since": fade.to_string() }),
    );
    let left_out = format!("others made them: record {theirs}.");
    holds(
        &all,
        &["2 tasks, 3 writes", "Gate", "0 → 0.5", &left_out],
        &["Reflectance"],
    );
    let door = history(&mut agent, json!({ "path": "Workspace.Door" }));
    holds(
        &door,
        &["renamed", "other | Reflectance", "0 → 0.25"],
        &["private"],
    );

    for (arguments, saying) in [
        (
            json!({ "view": "diff", "id": theirs }),
            "not part of any of your tasks",
        ),
        (
            json!({ "view": "diff", "id": fade, "since": "1" }),
            "not both",
        ),
        (
            json!({ "view": "tasks", "client": "other" }),
            "cannot be used with",
        ),
        (json!({ "path": "Workspace.Nothing" }), "No record mentions"),
    ] {
        failed(&agent.call("history", arguments), saying);
    }
}

#[test]
fn a_long_diff_is_cut_and_keeps_its_remarks() {
    let (rig, _studio, mut agent) = Rig::new(OFFICIAL).editing();
    let code = "for n = 1, 150 do
            local script = Instance.new('ModuleScript', game.ServerScriptService)
            script.Name, script.Source = `AModuleWithALongName{n}`, string.rep('print(1)\\n', if n == 1 then 2000 else 1)
        end";
    succeeded(rig.luau(&mut agent, code));
    rig.ok(&["undo"]);
    for path in [None, Some("ServerScriptService.AModuleWithALongName1")] {
        let mut arguments = json!({ "view": "diff" });
        arguments
            .as_object_mut()
            .unwrap()
            .extend(path.map(|it| ("path".to_owned(), it.into())));
        let said = history(&mut agent, arguments);
        assert!(said.len() < 8_000, "{said}");
        holds(
            &said,
            &["LongName1 ", "more lines", "! Shown here, and undone since"],
            &[],
        );
        assert_eq!(said.contains("print(1)"), path.is_some());
    }
}
