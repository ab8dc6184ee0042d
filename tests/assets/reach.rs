//! URLs and local paths. An address here is only parsed, or handed to the double of Roblox's
//! bridge, which connects to nothing.

use std::path::Path;

use placeguard::kernel::gate::{Workspace, check_url};
use serde_json::{Value, json};

use crate::scenarios::rig::{
    Bridge, Client, OFFICIAL, QUICK, Rig, Studio, failed, pending_because, succeeded,
};

fn refusal(url: &str, hosts: Option<&[String]>) -> String {
    check_url(url, hosts).map_or_else(|problem| problem.cause, |()| String::new())
}

#[test]
fn a_private_address_is_refused_however_it_is_spelt() {
    let private = "localhost LOCALHOST. a.localhost printer nas.local db.internal r.home.arpa \
        127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 10.1.2.3 172.16.0.1 172.31.255.255 \
        192.168.1.1:8080 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 10.0.0.1.nip.io \
        [::1] [::] [::ffff:127.0.0.1] [::ffff:a00:1] [fe80::1] [fd00::1] [2002:7f00:1::] \
        [64:ff9b::7f00:1] [2001::1]";
    for host in private.split_whitespace() {
        let cause = refusal(&format!("http://{host}/a.rbxm"), None);
        assert!(cause.contains("private network"), "{host}: {cause}");
    }
    let unclear = [
        "file:///etc/hosts",
        "ftp://example.com/a",
        "example.com/a",
        "http:example.com",
        "http:///example.com",
        " http://example.com",
        "http://example.com@127.0.0.1/",
        "http://127.0.0.1\\@example.com/",
        "http://exam\tple.com/",
        "http://%6cocalhost/",
        "http://ⓛocalhost/",
        "http://010.0.0.1/",
        "http://example.com/a\r\nHost: b",
        "http://example.com:99999/",
    ];
    for url in unclear {
        assert!(refusal(url, None).contains("not a plain"), "{url:?}");
    }
    let public = "example.com EXAMPLE.com.:8443 notlocal.example.com example.plan 172.32.0.1 \
        100.128.0.1 [2600::1]";
    for host in public.split_whitespace() {
        assert_eq!(refusal(&format!("HTTPS://{host}/a b?c=d@e#f"), None), "");
    }
}

#[test]
fn a_list_of_hosts_allows_those_alone() {
    let hosts = ["example.com", "*.example.org", "10.0.0.1"].map(str::to_owned);
    let allows = |host: &&str| refusal(&format!("https://{host}/a"), Some(&hosts)).is_empty();
    let tried = "Example.com example.com.:444 a.example.com notexample.com example.com.example.net \
        a.b.example.org example.org aexample.org 10.0.0.1";
    assert_eq!(
        Vec::from_iter(tried.split_whitespace().filter(allows)),
        ["Example.com", "example.com.:444", "a.b.example.org"]
    );
}

#[test]
fn a_path_must_stay_in_the_workspace_and_out_of_the_home() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for file in ["game/art/a.png", "game/.home/token", "game2/b.png"] {
        std::fs::create_dir_all(at(file).parent().unwrap()).unwrap();
        std::fs::write(at(file), "").unwrap();
    }
    let (root, home) = (&at("game"), &at("game/.home"));
    let workspace = Workspace {
        root,
        home,
        base: root,
    };
    let verdict = |name: &str| {
        let name = Path::new(name);
        (
            workspace.file(name).is_some(),
            workspace.output(name).is_some(),
        )
    };
    let [inside, outside] =
        ["game/art/a.png", "game2/b.png"].map(|it| at(it).display().to_string());
    for name in [
        "art/a.png",
        "./art/../art/a.png",
        "../game/art/a.png",
        &inside,
    ] {
        assert_eq!(verdict(name), (true, true), "{name}");
    }
    assert_eq!(verdict("new/folder/b.png"), (false, true));
    let refused = "../game2/b.png ../new.png new/../../new.png .home/token .home/new art ~/a.png \
        http:/example.com/a art/a.png:hidden";
    for name in refused
        .split_whitespace()
        .chain([outside.as_str(), "a\0b/../.."])
    {
        assert_eq!(verdict(name), (false, false), "{name}");
    }
    #[cfg(unix)]
    {
        let link = |to: &str, name: &str| std::os::unix::fs::symlink(at(to), at(name)).unwrap();
        std::fs::create_dir(at("game/art/deep")).unwrap();
        link("game/art/deep", "game/deep");
        link("game/art/a.png", "game/alias.png");
        link("game2", "game/out");
        link("game2/absent.png", "game/dangling.png");
        assert_eq!(verdict("alias.png"), (true, true));
        // The last is inside to the system, and outside to Node.
        for name in [
            "out/b.png",
            "out/new.png",
            "dangling.png",
            "deep/../../x.png",
        ] {
            assert_eq!(verdict(name), (false, false), "{name}");
        }
    }
}

/// An agent that was started in the folder `game`, beside which is `secret.png`.
fn in_workspace(bridge: Bridge, rules: &str) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(bridge, QUICK);
    rig.sandbox.write("rules.toml", rules);
    std::fs::create_dir(rig.file("game")).unwrap();
    for file in ["game/door.png", "secret.png"] {
        std::fs::write(rig.file(file), "the same").unwrap();
    }
    let mut command = rig.command(&["mcp", "--"]);
    command.args(rig.tapped_bridge());
    command.current_dir(rig.file("game"));
    let (studio, mut agent) = (rig.studio(&[]), Client::start(command, "agent"));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    (rig, studio, agent)
}

#[test]
fn a_bad_url_or_path_is_refused_with_no_question_even_where_a_rule_allows_the_tool() {
    let rules = "[assets]\nhosts = ['example.com']\n\
        [[rule]]\ntool = 'upload_image'\ndecision = 'allow'\nreason = 'Ours.'";
    let (rig, _studio, mut agent) = in_workspace(OFFICIAL, rules);
    let upload = |second: &str| json!({ "imagePaths": ["door.png", second] });
    for (bad, saying) in [
        ("../secret.png", "(Rule: assets.path)"),
        ("absent.png", "names no file in the workspace"),
        (
            "http://localhost/a.png",
            "not at a host that the user allows",
        ),
        ("http://192.168.0.2/a.png", "private network"),
        ("https://example.org/a.png", "(Rule: assets.url)"),
    ] {
        failed(&agent.call("upload_image", upload(bad)), saying);
    }
    let fetch = json!({ "url": "http://localhost/" });
    failed(&agent.call("http_get", fetch), "(Rule: assets.url)");
    assert_eq!(rig.ok(&["approvals", "--json"]), "");
    let sent = || [rig.calls_of("upload_image"), rig.calls_of("http_get")].concat();
    assert_eq!(sent(), [] as [Value; 0]);
    succeeded(agent.call("upload_image", upload("https://example.com/a.png")));
    assert_eq!(sent().len(), 1);

    let store = json!({ "filePath": "door.png" });
    rig.ok(&[
        "approve",
        &pending_because(&agent.call("store_image", store.clone()), "local file"),
    ]);
    #[cfg(unix)]
    {
        std::fs::remove_file(rig.file("game/door.png")).unwrap();
        std::os::unix::fs::symlink(rig.file("secret.png"), rig.file("game/door.png")).unwrap();
        failed(&agent.call("store_image", store), "(Rule: assets.path)");
        assert_eq!(rig.calls_of("store_image"), [] as [Value; 0]);
    }
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn chrrxs_writes_files_in_the_workspace_alone() {
    let (rig, _studio, mut agent) = in_workspace(Bridge::Chrrxs, "");
    let export = |to: &str| json!({ "instance_paths": ["game.Workspace.Door"], "output_path": to });
    for (tool, arguments) in [
        ("export_rbxm", export("../door.rbxm")),
        ("capture_script_profiler", json!({ "output_path": "../p" })),
        ("capture_micro_profiler", json!({ "output_path": "../p" })),
        (
            "capture_micro_profiler",
            json!({ "summary_output_path": "../p" }),
        ),
    ] {
        failed(&agent.call(tool, arguments), "(Rule: assets.path)");
        assert_eq!(rig.calls_of(tool), [] as [Value; 0]);
    }
    let import = json!({ "source": { "url": "no address" }, "parent_path": "game.Workspace" });
    failed(&agent.call("import_rbxm", import), "(Rule: assets.url)");

    let asked = agent.call("export_rbxm", export("door.rbxm"));
    rig.ok(&["approve", &pending_because(&asked, "Writes a local file")]);
    succeeded(agent.call("export_rbxm", export("door.rbxm")));
    assert!(rig.file("game/door.rbxm").exists() && !rig.file("door.rbxm").exists());
}

#[test]
fn an_upload_from_this_computer_asks_each_time_unless_its_host_is_listed() {
    let allow = "[[rule]]\ntool = 'upload_image'\ndecision = 'allow'\nreason = 'Ours.'";
    let upload = |url: &str| json!({ "imagePaths": [url] });
    let local = upload("http://localhost:8000/door.png");
    let (rig, _studio, mut agent) = in_workspace(OFFICIAL, allow);
    for (url, saying) in [
        ("http://127.1/door.png", "not a plain"),
        ("http://me@localhost/door.png", "not a plain"),
        ("http://printer.local/door.png", "private network"),
    ] {
        failed(&agent.call("upload_image", upload(url)), saying);
    }
    let request = pending_because(&agent.call("upload_image", local.clone()), "this computer");
    assert!(!rig.run(&["approve", &request, "--for", "10m"]).1);
    assert!(rig.calls_of("upload_image").is_empty());
    rig.ok(&["approve", &request]);
    succeeded(agent.call("upload_image", local.clone()));
    pending_because(
        &agent.call("upload_image", upload("http://127.0.0.1:8000/door.png")),
        "this computer",
    );
    assert_eq!(rig.calls_of("upload_image").len(), 1);

    let (rig, _studio, mut agent) = in_workspace(
        OFFICIAL,
        &format!("[assets]\nhosts = ['localhost']\n{allow}"),
    );
    succeeded(agent.call("upload_image", local));
    assert_eq!(rig.calls_of("upload_image").len(), 1);
    failed(
        &agent.call("http_get", json!({ "url": "http://localhost/" })),
        "private network",
    );
    assert!(rig.calls_of("http_get").is_empty());
}
