//! What is said of a Studio with our plugin that crashes, closes or falls silent.

use std::time::Instant;

use placeguard::studio::plugin::GRACE;
use serde_json::json;

use super::{BLOCK, Desk, FREEZE, await_event, events, has_event, lock_of, signal};
use crate::plugin::rig::run;
use crate::scenarios::rig::{failed, succeeded, text, until};

#[test]
fn a_crash_is_told_from_a_closing_in_events_status_and_a_failed_call() {
    let desk = Desk::new("");
    let mut agent = desk.client();
    let ((crashing, id), (closing, other)) = (desk.twin("a.rbxlx"), desk.twin("b.rbxlx"));
    let call = |studio: &str, code: &str| json!({ "code": code, "studio": studio });
    succeeded(agent.call("run", call(&id, "return 1")));

    let under_way = agent.send_call("run", call(&id, "task.wait(9)"));
    signal(crashing, "-KILL");
    let told = agent.wait(under_way);
    failed(&told, "has crashed");
    failed(&told, &format!("`placeguard restart {crashing}`"));
    let event = await_event(&mut agent, crashing, "crashed");
    assert_eq!(event["studio"], id);
    for pointer in ["`placeguard audit`", "`placeguard redo`"] {
        assert!(event["message"].as_str().unwrap().contains(pointer));
    }
    desk.await_state(crashing, "crashed");
    assert!(desk.ok(&["status"]).contains("has crashed"));
    // The other Studio's own errors are not blamed on it again.
    let own = agent.call("run", call(&other, "error('own')"));
    assert!(own["isError"] == true && !text(&own).contains("crashed"));

    std::fs::remove_file(lock_of(&desk.file("b.rbxlx"))).unwrap();
    signal(closing, "-TERM");
    await_event(&mut agent, closing, "closed");
    let crashes = events(&mut agent).into_iter();
    assert_eq!(
        crashes
            .filter(|it| it["data"]["state"] == "crashed")
            .count(),
        1
    );
    desk.fails(&["restart", &other, "--yes"], "No Studio is known as");
}

#[test]
fn a_suspended_studio_is_paused_until_it_answers_again() {
    let desk = Desk::new("hang_after = '300ms'");
    let mut agent = desk.client();
    let (pid, _) = desk.twin("a.rbxlx");
    signal(pid, "-STOP");
    let paused = await_event(&mut agent, pid, "paused")["seq"].as_u64();
    signal(pid, "-CONT");
    until("it answers again", || {
        let mut later = events(&mut agent)
            .into_iter()
            .filter(|it| it["seq"].as_u64() > paused);
        later.find(|it| it["data"]["state"] == "responding")
    });
    succeeded(run(&mut agent, "return 1"));
    assert!(!has_event(&mut agent, "crashed") && !has_event(&mut agent, "lost"));
}

#[test]
fn a_studio_in_an_endless_loop_is_busy_and_one_that_is_blocked_is_hung() {
    let desk = Desk::new("hang_after = '300ms'");
    let mut agent = desk.client();
    let start = |name: &str, work: &str| {
        desk.freezing(&desk.with_plugin(), name, work);
        desk.twin(&format!("{name}.rbxlx"))
    };
    let blocked = start("blocked", BLOCK);
    let looping = start("looping", "while true do end");
    desk.ok(&["edit"]);
    for ((pid, id), state) in [(blocked, "hung"), (looping, "busy")] {
        agent.send_call("run", json!({ "code": FREEZE, "studio": id }));
        await_event(&mut agent, pid, state);
    }
}

#[test]
fn each_absence_of_a_plugin_gets_the_whole_grace_time() {
    let desk = Desk::new("");
    let unloading = "owner.Unloading:Connect(";
    // With `unloading` set after it has hung up, it stays away and has said no goodbye.
    let cutter = "task.spawn(function() while task.wait() do \
                  local cut = workspace:GetAttribute('Cut') if cut then task.wait(0.1) hangUp() \
                  unloading = cut == 'for good' workspace:SetAttribute('Cut', nil) end end end)";
    let model = std::fs::read_to_string(&desk.plugin).unwrap();
    assert!(model.contains(unloading));
    let model = model.replace(unloading, &format!("{cutter} {unloading}"));
    std::fs::write(&desk.plugin, model).unwrap();
    let mut agent = desk.client();
    desk.twin("a.rbxlx");
    desk.ok(&["edit"]);
    // A reader of events keeps the watch awake, so that it sees the first absence.
    events(&mut agent);
    run(&mut agent, "workspace:SetAttribute('Cut', 'briefly')");
    until("it has reconnected", || {
        let answer = run(&mut agent, "return workspace:GetAttribute('Cut') == nil");
        (answer["structuredContent"]["value"] == "true").then_some(())
    });
    // The second absence must not be counted from the first.
    std::thread::sleep(GRACE);

    let (earlier, cut) = (events(&mut agent).len(), Instant::now());
    run(&mut agent, "workspace:SetAttribute('Cut', 'for good')");
    until("it is lost", || {
        let mut later = events(&mut agent).into_iter().skip(earlier);
        later.find(|it| it["data"]["state"] == "lost")
    });
    // A slow machine can only make this longer.
    assert!(cut.elapsed() >= GRACE, "lost after {:?}", cut.elapsed());
}
