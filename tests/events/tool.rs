//! The `events` tool, and what feeds it.

use serde_json::json;

use super::{Reader, connected};
use crate::plugin::rig::{Installed, run};
use crate::scenarios::rig::{Client, OFFICIAL, Rig, failed, parsed, repository, request_id, text};

#[test]
fn modes_and_approvals_are_told() {
    let rig = Installed::new("approval_wait = '0s'");
    let (_studio, mut agent) = connected(&rig, &[]);
    let mut reader = Reader::of(&mut agent, &["mode", "approval"]);
    rig.ok(&["edit"]);
    let mode = reader.until(&mut agent, "Edit mode is on.");
    assert_eq!(mode["data"]["mode"], "edit");

    for (code, verb, state) in [("1", "approve", "approved"), ("2", "deny", "denied")] {
        let asked = run(&mut agent, &format!("--!unguarded\nreturn {code}"));
        let id = request_id(&asked);
        reader.until(&mut agent, &format!("Request {id} (run): waiting."));
        rig.ok(&[verb, &id.to_string()]);
        let told = reader.until(&mut agent, &format!("Request {id} (run): {state}."));
        let expected = json!({ "id": id, "tool": "run", "client": "agent", "state": state });
        assert_eq!(told["data"], expected);
    }
    rig.ok(&["safe", "--studio", "demo", "--lock"]);
    reader.until(&mut agent, "Edit mode is on. demo is in Safe mode.");
    rig.ok(&["edit", "--for", "200ms"]);
    reader.until(&mut agent, "Safe mode is on.");
    assert_eq!(reader.missed, 0);

    let call = |agent: &mut Client, arguments| agent.call("events", arguments);
    failed(
        &call(&mut agent, json!({ "cursor": "7" })),
        "did not come from `events`",
    );
    failed(&call(&mut agent, json!({ "kinds": ["logs"] })), "milestone");
    failed(
        &call(&mut agent, json!({ "studio": "x" })),
        "no open Studio",
    );
}

#[test]
fn studio_forwards_nothing_until_asked_and_then_what_it_had_logged_too() {
    let rig = Installed::new("");
    let (mut studio, mut agent) = connected(&rig, &[]);
    studio.eval("warn('early'); task.wait()");
    let mut all = Reader::of(&mut agent, &["log", "error", "peer"]);
    let early = all.until(&mut agent, "early");
    assert_eq!(early["data"], json!({ "warning": true }));
    // A line that was forwarded as it came has a fraction of a second. One from the history has none.
    assert!(!early["time"].as_str().unwrap().contains('.'), "{early}");
    assert_eq!(all.events[0]["kind"], "peer");

    let mut usual = Reader::of(&mut agent, &[]);
    studio.eval("print('caf\\233'); task.spawn(function() error('boom') end); print('after')");
    let error = usual.until(&mut agent, "boom");
    assert_eq!(
        (&error["kind"], &error["dm"]),
        (&json!("error"), &json!("edit"))
    );
    assert!(usual.events.iter().all(|event| event["kind"] != "log"));
    all.until(&mut agent, "after");
    let last = &all.messages()[all.events.len() - 3..];
    assert!(last[0] == "caf?" && last[1].ends_with("boom"), "{last:?}");

    let named = json!({ "studio": error["studio"], "kinds": ["error"] });
    assert_eq!(
        parsed(agent.call("events", named))["events"],
        json!([error])
    );
}

#[test]
fn each_data_model_of_a_playtest_tells_what_it_logged_from_its_start() {
    let rig = Installed::new("");
    let (mut studio, mut agent) = connected(&rig, &[]);
    let mut reader = Reader::of(&mut agent, &["error", "peer"]);
    studio.eval(
        "Instance.new('Script', workspace).Source = 'error(`on the server`)'
        local client = Instance.new('LocalScript', game.ReplicatedFirst)
        client.Source = 'error(`in {game:GetService(\"Players\").LocalPlayer.Name}`)'
        Headless.play('multiplayer', 2)",
    );
    for (saying, dm) in [
        ("on the server", "server"),
        ("in Player1", "client:1"),
        ("in Player2", "client:2"),
    ] {
        assert_eq!(reader.until(&mut agent, saying)["dm"], dm);
    }
    let stack = reader.until(&mut agent, "on the server")["data"]["stack"].take();
    assert_eq!(stack, "Script 'Workspace.Script', Line 1");
    for (dm, flag) in [("server", json!(null)), ("client-1", json!(true))] {
        reader.events.clear();
        studio.eval_in(dm, "task.spawn(error, 'twice')");
        let error = reader.until(&mut agent, "twice");
        assert_eq!(error["data"]["also_on_server"], flag);
    }
    studio.eval("Headless.stop()");
    let left = reader.until(&mut agent, "client:2 left.");
    assert_eq!((&left["data"]["state"], reader.missed), (&json!("left"), 0));
}

#[test]
fn a_flood_of_a_hundred_thousand_lines_leaves_memory_bounded_and_every_line_counted() {
    let rig = Installed::new("");
    let (mut studio, mut agent) = connected(&rig, &[]);
    let mut lines = Reader::of(&mut agent, &["log"]);
    studio.eval("print('ready')");
    lines.until(&mut agent, "ready");
    let before = lines.events.len() as u64;
    // The lines hold 50 MB. The peak is of Luau's heap, garbage included.
    let growth = studio.eval(
        "Headless.plugin('flood', [[
            local start, peak, padding = gcinfo(), 0, string.rep('x', 500)
            for line = 1, 100000 do
                print(line .. padding)
                if line == 10 then task.spawn(error, 'amid the flood') end
                if line % 1000 == 0 then task.wait(); peak = math.max(peak, gcinfo() - start) end
            end
            workspace:SetAttribute('Peak', peak)
        ]])
        repeat task.wait() until workspace:GetAttribute('Peak')
        return workspace:GetAttribute('Peak')",
    );
    assert!(growth.parse::<u32>().unwrap() < 25_000, "{growth} KB");
    lines.until(&mut agent, "100000x");
    assert_eq!(lines.missed + lines.events.len() as u64, before + 100_000);
    assert!(lines.missed > 0);
    Reader::of(&mut agent, &[]).until(&mut agent, "amid the flood");
}

#[test]
fn a_rule_that_bars_a_place_keeps_its_events_out() {
    let rig = Installed::new("");
    let rule =
        "[[rule]]\nplace = 'Live'\ntool = 'events'\ndecision = 'deny'\nreason = 'Private.'\n";
    rig.sandbox.write("rules.toml", rule);
    let mut agent = rig.client();
    let mut studios = ["name=Dev", "name=Live"].map(|name| super::studio(&rig, &[name]));
    let ids = rig.await_windows(2);
    for studio in &mut studios {
        studio.eval("task.spawn(error, game.Name)");
    }
    failed(&agent.call("events", json!({})), "several Studios");
    failed(
        &agent.call("events", json!({ "studio": ids[1] })),
        "Private.",
    );
    let errors = json!({ "studio": ids[0], "kinds": ["error"], "wait": 45 });
    assert!(text(&agent.call("events", errors)).contains("Dev"));
    let all = text(&agent.call("events", json!({ "studio": ids[0] })));
    assert!(!all.contains("Live") && !all.contains(&ids[1]), "{all}");
}

#[test]
fn a_place_file_has_errors_too_and_a_bare_bridge_says_that_it_has_none() {
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    let page = parsed(rig.agent("agent").call("events", json!({})));
    assert!(page["note"].as_str().unwrap().contains("plugin"), "{page}");

    let mut command = rig.command(&["mcp", "--place"]);
    command.arg(repository("fixtures/demo.rbxlx"));
    let mut agent = Client::start(command, "agent");
    let mut reader = Reader::of(&mut agent, &["log"]);
    run(&mut agent, "warn('from the place')");
    let line = reader.until(&mut agent, "from the place");
    assert_eq!(line["studio"], "headless");
}
