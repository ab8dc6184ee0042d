//! What reaches the server in each mode, for which experience, and where the key goes.

use std::path::Path;

use serde_json::json;

use super::server::{Server, Trick};
use super::{KEY, Live, PLACE, UNIVERSE, configure, player, published, score};
use crate::scenarios::rig::{Client, OFFICIAL, Rig, failed, succeeded, text, until};

#[test]
fn it_is_offered_only_when_enabled() {
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    let listed = rig.agent("agent").request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let has = |name: &str| tools.iter().any(|tool| tool["name"] == name);
    assert!(has("run") && !has("cloud"));
}

#[test]
fn no_write_reaches_open_cloud_in_safe_mode_or_unapproved() {
    let mut live = Live::new();
    live.put("p1", r#"{"coins":5}"#);
    let earlier = live.write(player("set", "p2", "1"));
    std::fs::write(live.rig.file("workspace/a.png"), "x").unwrap();
    let writes = [
        ("cloud", player("set", "p1", r#"{"coins":6}"#)),
        ("cloud", player("increment", "p2", "1")),
        ("cloud", player("delete", "p1", "")),
        ("cloud", score("set", "p1", "1")),
        (
            "cloud",
            json!({ "action": "publish", "topic": "t", "value": "m" }),
        ),
        ("cloud", json!({ "action": "upload", "file": "a.png" })),
        ("cloud", json!({ "action": "luau", "code": "return 1" })),
        ("undo", json!({ "ids": [earlier] })),
    ];
    let asked = writes.clone().map(|(tool, call)| live.ask(tool, &call));
    let shown = live.rig.ok(&["approvals"]);
    for part in [
        &format!("universe {UNIVERSE}"),
        r#"-    "coins": 5"#,
        r#"+    "coins": 6"#,
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    live.rig.refused(
        &["approve", &asked[6], "--for", "5m"],
        "`--for` does not work",
    );
    live.rig.ok(&["approve", &asked[0]]);

    live.rig.ok(&["safe"]);
    for (tool, call) in writes {
        failed(&live.agent.call(tool, call), "Safe mode is on");
    }
    assert_eq!(live.read(player("get", "p1", ""))["value"]["coins"], 5);
    assert_eq!(live.server.writes().len(), 1);
}

#[test]
fn an_approval_is_of_one_files_content_and_one_experience() {
    let mut live = Live::new();
    let (file, upload) = (
        live.rig.file("workspace/a.png"),
        json!({ "action": "upload", "file": "a.png" }),
    );
    std::fs::write(&file, "approved").unwrap();
    let first = live.approve("cloud", &upload);
    std::fs::write(&file, "swapped").unwrap();
    assert_ne!(live.ask("cloud", &upload), first.to_string());

    let message = json!({ "action": "publish", "topic": "t", "value": "m" });
    let first = live.approve("cloud", &message);
    live.studio.eval("game:SetUniverseId(5)");
    assert_ne!(live.ask("cloud", &message), first.to_string());
}

#[test]
fn the_config_names_the_experience_of_an_unpublished_place_alone() {
    let mut live = Live::new();
    live.studio.eval("game:SetUniverseId(0) game:SetPlaceId(0)");
    for call in [json!({ "action": "info" }), player("set", "p1", "1")] {
        failed(&live.call(call), "not published");
    }
    assert!(live.server.service.received().is_empty());

    let mut live = Live::with("cloud.universe_id = 11\ncloud.place_id = 12");
    live.read(json!({ "action": "info" }));
    live.studio.eval("game:SetUniverseId(0) game:SetPlaceId(0)");
    failed(&live.call(json!({ "action": "info" })), "404");
    let lines = live.server.service.received().into_iter().map(|it| it.line);
    let lines = Vec::from_iter(lines.filter(|line| line.contains("/places/")));
    assert!(lines[0].contains(&format!("/{UNIVERSE}/places/{PLACE} ")));
    assert!(lines[1].contains("/11/places/12 "));
}

fn files_holding(folder: &Path, text: &str) -> usize {
    let count = |path: &Path| match crate::support::read_unpacked(path) {
        Ok(bytes) => usize::from(memchr::memmem::find(&bytes, text.as_bytes()).is_some()),
        Err(_) if path.is_dir() => files_holding(path, text),
        Err(_) => 0,
    };
    let entries = std::fs::read_dir(folder).unwrap().flatten();
    entries.map(|entry| count(&entry.path())).sum()
}

#[test]
fn the_key_shows_nowhere_even_when_the_server_echoes_it() {
    let (server, rig) = (Server::start(), Rig::new(OFFICIAL));
    configure(&rig, &server, "");
    std::fs::remove_file(rig.sandbox.home.file("cloud.key")).unwrap();
    let (studio, mut first) = (published(&rig), rig.agent("first"));
    rig.await_studios(&mut first, 1);
    failed(
        &first.call("cloud", json!({ "action": "info" })),
        "no API key",
    );
    let mut command = rig.command(&["mcp", "--"]);
    command
        .args(rig.tapped_bridge())
        .env("PLACEGUARD_CLOUD_KEY", KEY);
    let agent = Client::start(command, "agent");
    rig.ok(&["edit"]);
    let mut live = Live {
        agent,
        studio,
        rig,
        server,
    };

    let escaped = KEY.replace('+', "\\u002B").replace('/', "\\/");
    let echo = |status| {
        Trick::Answer(
            status,
            String::new(),
            format!(r#"{{"message":"bad {escaped}"}}"#),
        )
    };
    live.put("leak", &format!("\"{escaped}\""));
    let mut said = vec![live.call(player("get", "leak", ""))];
    said.push(live.call(player("set", "leak", "1")));
    failed(&said[1], "contains the API key");
    said.push(live.call(player("set", "p1", &format!("\"{KEY}\""))));
    for status in [200, 403] {
        live.server.trick("GET", echo(status));
        said.push(live.call(player("get", "p1", "")));
    }
    for status in [400, 500] {
        live.server.trick("POST", echo(status));
        said.push(live.approved(player("set", "p1", "1")));
        failed(said.last().unwrap(), "bad [masked]");
    }
    said.push(succeeded(live.agent.call("history", json!({}))));
    let (part, home) = ("mZ9pL4wN8rT1yB6c", live.rig.sandbox.home.root());
    assert!(
        !said.iter().any(|result| text(result).contains(part)),
        "{said:?}"
    );
    assert!(!live.rig.ok(&["audit", "export"]).contains(part));
    assert!(!live.agent.stderr().contains(part));
    assert!(files_holding(home, "bad [masked]") > 0);
    assert_eq!(files_holding(home, part), 0);
}

#[test]
fn a_call_that_holds_the_key_is_recorded_without_it_whatever_else_is_wrong() {
    for is_enabled in [true, false] {
        let (server, rig) = (Server::start(), Rig::new(OFFICIAL));
        configure(&rig, &server, "");
        if !is_enabled {
            let config = std::fs::read_to_string(rig.sandbox.home.file("config.toml")).unwrap();
            let config = config.replace("enabled = true", "enabled = false");
            rig.sandbox.write("config.toml", config);
        }
        let mut agent = rig.agent("agent");
        let calls = [
            json!({ "action": "info", "api_key": KEY }),
            json!({ "action": "info", KEY: true }),
            json!({ "action": "set", "store": "s", "key": "k", "value": { "a": [KEY] } }),
            json!({ "action": KEY }),
            json!({ "action": "luau", "code": format!("return '{KEY}'") }),
        ];
        for call in calls {
            let result = agent.call("cloud", call);
            failed(&result, "Blocked");
            assert!(!result.to_string().contains(KEY), "{result}");
        }
        let refusals = || {
            rig.records()
                .iter()
                .filter(|it| it["tool"] == "cloud")
                .count()
        };
        until("all are recorded", || (refusals() == 5).then_some(()));
        std::fs::remove_file(rig.sandbox.home.file("cloud.key")).unwrap();
        assert_eq!(files_holding(rig.sandbox.home.root(), KEY), 0);
        assert!(server.service.received().is_empty());
    }
}

#[test]
#[cfg(unix)]
fn neither_the_controllers_children_nor_git_get_the_key() {
    use std::os::unix::fs::PermissionsExt;

    let (server, rig) = (Server::start(), Rig::new(OFFICIAL));
    configure(&rig, &server, "");
    let config = std::fs::read_to_string(rig.sandbox.home.file("config.toml")).unwrap();
    let config = config.replace("notify = false", "notify = true");
    rig.sandbox.write("config.toml", config);
    for (program, log) in [
        ("notify-send", "notifier"),
        ("osascript", "notifier"),
        ("git", "git"),
    ] {
        let (file, log) = (rig.file(program), rig.file(&format!("{log}.log")));
        let script = format!(
            "#!/bin/sh\necho \"[$PLACEGUARD_CLOUD_KEY]\" >> '{}'\nexit 1\n",
            log.display()
        );
        std::fs::write(&file, script).unwrap();
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let command = |arguments: &[&str]| {
        let mut command = rig.command(arguments);
        command
            .env("PATH", rig.file(""))
            .env("PLACEGUARD_CLOUD_KEY", KEY);
        command
    };
    let mut front = command(&["mcp", "--"]);
    front.args(rig.tapped_bridge());
    let (mut agent, _studio) = (Client::start(front, "agent"), published(&rig));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    failed(&agent.call("cloud", player("set", "p1", "1")), "Pending");
    let mut sync = command(&["sync", "--pull", "--commit"]);
    sync.arg(rig.file("workspace")).output().unwrap();
    let seen = ["notifier.log", "git.log"].map(|log| {
        until(log, || {
            let seen = std::fs::read_to_string(rig.file(log)).ok()?;
            Some(seen.split_once('\n')?.0.to_owned())
        })
    });
    assert_eq!(seen, ["[]", "[]"]);
}
