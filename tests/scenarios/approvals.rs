//! Luau that reaches outside the place waits for a person.

mod previews;
mod rest_of_call;
mod standing;

use super::rig::*;

on_both_bridges!(
    an_external_member_runs_once_for_the_approved_arguments,
    unguarded_code_needs_a_person_and_cannot_be_undone,
    going_back_to_safe_mode_voids_an_approval,
    code_that_fails_is_told_that_its_edits_were_rolled_back,
);

fn save(key: &str) -> String {
    format!(
        "workspace.Door.Transparency = 1\ngame:GetService('DataStoreService'):GetDataStore('S'):SetAsync('{key}', 1)"
    )
}

fn an_external_member_runs_once_for_the_approved_arguments(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    let asked = rig.luau(&mut agent, &save("a"));
    let id = pending(&asked);
    assert!(text(&asked).contains("SetAsync") && rig.ok(&["approvals"]).contains("SetAsync"));
    assert_eq!(studio.effects(), 0);
    rig.ok(&["approve", &id]);

    assert_ne!(pending(&rig.luau(&mut agent, &save("b"))), id);
    assert_ne!(pending(&rig.luau(&mut rig.agent("other"), &save("a"))), id);
    let record = rig.record(record_id(&succeeded(rig.luau(&mut agent, &save("a")))));
    let request = rig.record(id.parse().unwrap());
    assert_eq!(
        (&record["id"], &record["grants"]),
        (&request["resumes"], &request["grants"])
    );
    assert_eq!(
        [&record["undoable"], &record["decision"]],
        ["partial", "ask"]
    );
    assert_ne!(pending(&rig.luau(&mut agent, &save("a"))), id);
    assert_eq!(studio.effects(), 1);
}

fn unguarded_code_needs_a_person_and_cannot_be_undone(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let earlier = record_id(&succeeded(
        rig.luau(&mut agent, "workspace.Door.Transparency = 1"),
    ));
    let (tool, arguments) = rig.luau_call("--!unguarded\nworkspace.Door.Name = 'Bare'");
    let call = agent.send_call(tool, arguments);
    let request = rig.await_request();
    assert_eq!(
        studio.eval("return workspace:FindFirstChild('Bare')"),
        "nil"
    );
    rig.ok(&["approve", &request.to_string()]);
    succeeded(agent.wait(call));
    assert_eq!(studio.eval("return workspace.Bare.Name"), "Bare");
    assert_eq!(rig.record(request)["undoable"], "none");
    rig.refused(
        &["undo"],
        &format!("To undo the write before it, undo {earlier}."),
    );
    rig.refused(
        &["undo", "--since", "1h"],
        "Not restored: A write in that range",
    );
    assert_eq!(studio.eval("return workspace.Bare.Transparency"), "1");
}

fn going_back_to_safe_mode_voids_an_approval(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    let before = studio.dump();
    let cannot_wait = "workspace.Door.Sandboxed = true".to_owned();
    for code in [cannot_wait, format!("--!unguarded\n{}", save("a"))] {
        rig.ok(&["edit"]);
        rig.ok(&["approve", &pending(&rig.luau(&mut agent, &code))]);
        rig.ok(&["safe"]);
        failed(&rig.luau(&mut agent, &code), "Safe mode is on");
        rig.ok(&["edit"]);
        pending(&rig.luau(&mut agent, &code));
    }
    assert_eq!(studio.effects(), 0);
    studio.is(&before);
}

fn code_that_fails_is_told_that_its_edits_were_rolled_back(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    let built = rig.luau(
        &mut agent,
        "Instance.new('Part', workspace) print('built') error('no')",
    );
    assert!(text(&built).contains("were rolled back"), "{built}");
    studio.is(&before);
    let read = rig.luau(
        &mut agent,
        "Instance.new('Part').Name = 'Loose' error('no')",
    );
    assert!(!text(&read).contains("rolled back"), "{read}");
}
