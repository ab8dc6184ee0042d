//! `placeguard setup --chrrxs`. npm alone is a stand-in: it links to the real package.
#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{CLAUDE, CURSOR, Desk, PACKAGE, failures, lines_hold, said};
use crate::scenarios::rig::{Bridge, failed, node, until};
use crate::support::node_tools;
use crate::support::sandbox::path_with;

fn script(desk: &Desk, name: &str, body: &str) {
    // Another test's child may inherit a file that this process writes, and it could not then be run.
    let draft = desk.put("draft", format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o755)).unwrap();
    std::fs::create_dir_all(desk.file("bin")).unwrap();
    let mut copy = std::process::Command::new("cp");
    assert!(said(copy.arg(draft).arg(desk.file("bin").join(name))).1);
}

fn install(desk: &Desk) -> (String, bool) {
    let mut setup = desk.placeguard(&["setup", "--chrrxs", "--yes"]);
    said(setup.env("PATH", path_with(desk.file("bin"))))
}

#[test]
fn no_client_is_changed_unless_chrrxs_could_be_installed() {
    let desk = Desk::new();
    desk.put(CURSOR, "{}");
    let refused = |cause: &str| {
        let (printed, succeeded) = install(&desk);
        assert!(!succeeded && printed.contains(cause), "{printed}");
        assert_eq!(desk.text(CURSOR), "{}");
    };
    refused("Cannot find `node`");
    script(&desk, "node", "echo v20.1.0");
    refused("is Node 20.1.0");
    script(&desk, "node", "echo v22.0.0");
    script(&desk, "npm", "echo 'npm error no network' >&2; exit 1");
    refused("npm error no network");
}

#[test]
#[ignore = "needs Node and the chrrxs bridge"]
fn it_installs_the_tested_version_with_its_plugin_and_doctor_notices_another() {
    let desk = Desk::on(Bridge::Chrrxs);
    let modules = node_tools().join("node_modules");
    let link = format!("/bin/ln -s '{}' node_modules", modules.display());
    script(
        &desk,
        "npm",
        &format!("echo \"$@\" >> \"$HOME/npm.log\"\n{link}"),
    );
    symlink(node(), desk.file("bin/node")).unwrap();
    let old = json!({ "command": "cmd", "args": ["/c", "npx", PACKAGE, "--creator-id", "7"] });
    desk.put_servers(CURSOR, json!({ "mine": old }));
    desk.put(CLAUDE, "{}");
    let before = desk.text(CURSOR);
    let inspector = desk.put("MCPInspectorPlugin.rbxmx", "another edition");

    let (printed, succeeded) = install(&desk);
    assert!(succeeded, "{printed}");
    let plugin = desk.text("MCPPlugin.rbxmx");
    assert!(!inspector.exists() && plugin.contains("local CURRENT_VERSION = \"3.1.5\""));
    let package = "chrrxs/node_modules/@chrrxs/robloxstudio-mcp/dist/index.js";
    let (node, package) = (desk.file("bin/node"), desk.sandbox.home.file(package));
    let entry = &desk.servers(CURSOR)["mine"];
    let wanted = json!([
        "mcp",
        "--as",
        "cursor",
        "--",
        node,
        package,
        "--creator-id",
        "7"
    ]);
    assert_eq!(entry["args"], wanted);
    assert_eq!(
        desk.servers(CLAUDE)["robloxstudio"]["args"][5],
        json!(package)
    );
    assert!(install(&desk).0.contains("Nothing needs to change.\n"));
    desk.does(&["setup", "--remove", "--yes", "--client", "claude-code"]);

    let mut agent = desk.start(entry);
    failed(&desk.luau(&mut agent, "return 1"), "send this call again");
    let _studio = desk.studio(&[]);
    desk.await_studios(&mut agent, 1);
    failed(
        &desk.luau(&mut agent, "workspace.Door:Destroy()"),
        "Safe mode",
    );
    let broken = || {
        until("Studio answers in time", || {
            let broken = failures(&desk.examine(&[], &[]));
            Some(broken).filter(|it| it.iter().all(|line| !line.starts_with("studio")))
        })
    };
    lines_hold(&broken(), &[]);

    desk.put("MCPPlugin.rbxmx", plugin.replace("\"3.1.5\"", "\"2.20.0\""));
    let mismatch = ["plugin: ", "is 2.20.0, and its server is 3.1.5", "--chrrxs"];
    lines_hold(&broken(), &[&mismatch]);
    assert!(install(&desk).1 && desk.text("MCPPlugin.rbxmx") == plugin);
    let asked = ["--ignore-scripts", "@chrrxs/robloxstudio-mcp@3.1.5"];
    let calls = Vec::from_iter(desk.text("npm.log").lines().map(str::to_owned));
    lines_hold(&calls, &[&asked]);
    desk.remove();
    assert_eq!(desk.text(CURSOR), before);
    assert_eq!(desk.text("MCPInspectorPlugin.rbxmx"), "another edition");
    assert!(!desk.file("MCPPlugin.rbxmx").exists() && !desk.sandbox.home.file("chrrxs").exists());
    assert!(
        modules
            .join("@chrrxs/robloxstudio-mcp/package.json")
            .exists()
    );
}
