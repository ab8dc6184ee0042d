//! The plugin beside real chrrxs, on one 60 Hz headless Studio: `cargo bench --bench plugin`.
//!
//! `PLACEGUARD_TEST_NODE` names the folder that holds Node and chrrxs, as for the tests. A call is
//! timed at the MCP client, and the next is sent as soon as its reply is in. chrrxs is called
//! directly, so its calls are neither guarded nor recorded.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[path = "../tests/support/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;
mod common;

use std::path::Path;
use std::time::{Duration, Instant};

use client::{Client, text, until};
use common::home::Home;
use common::{DEMO_PLACE, FRAME, chrrxs, free_port, percentile};
use placeguard::headless::{Options, Studio};
use serde_json::{Value, json};

const WRITES: usize = 300;
const AT_ONCE: usize = 200;
const BURSTS: usize = 9;
const IDLE_TIME: Duration = Duration::from_secs(11);

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

fn wait(client: &mut Client, id: u64) -> Value {
    let result = client.wait(id);
    assert_ne!(result["isError"], true, "{}", text(&result));
    result
}

/// Prints the median and the given percentile.
fn report(name: &str, times: Vec<f64>, tail: usize) {
    let figures = [50, tail].map(|rank| {
        let time = percentile(&times, rank);
        format!("p{rank} {time:6.1} ms = {:4.1} frames", time / FRAME)
    });
    println!("{name:44} {}", figures.join("   "));
}

fn writes(name: &str, client: &mut Client, tool: &str) {
    let times = (0..WRITES).map(|round| {
        let code = format!("workspace.Door:SetAttribute('Round', {round})");
        milliseconds(|| {
            let id = client.send_call(tool, json!({ "code": code }));
            wait(client, id);
        })
    });
    report(name, times.collect(), 99);
}

fn burst(name: &str, client: &mut Client, tool: &str, arguments: impl Fn(usize) -> Value) {
    let times = (0..BURSTS).map(|burst| {
        milliseconds(|| {
            let ids: Vec<_> = (0..AT_ONCE)
                .map(|read| client.send_call(tool, arguments(burst * AT_ONCE + read)))
                .collect();
            ids.into_iter().for_each(|id| drop(wait(client, id)));
        })
    });
    report(name, times.collect(), 100);
}

/// The mean time of a frame in a Studio of this process, with the plugin connected and without it.
fn idle(home: &Home, plugin: &Path) {
    let options = Options {
        fps: 60,
        ..Options::default()
    };
    let open = || Studio::open(Path::new(DEMO_PLACE), options.clone()).unwrap();
    let (bare, with) = (open(), open());
    with.load_plugin(plugin).unwrap();
    let panel = "return #game:GetService('PluginGuiService'):GetChildren()";
    let _keeps_the_controller = Client::start(home.command(&["mcp", "--no-bridge"]), "bench");
    until("the panel opens", || {
        with.step();
        (with.evaluate(panel).unwrap().value? == "1").then_some(())
    });
    with.evaluate("task.wait(1)").unwrap();
    let (start, mut frames, mut bare_time, mut with_time) = (Instant::now(), 0.0, 0.0, 0.0);
    while start.elapsed() < IDLE_TIME {
        for (studio, time) in [(&bare, &mut bare_time), (&with, &mut with_time)] {
            std::thread::sleep(Duration::from_secs(1) / 120);
            *time += milliseconds(|| studio.step());
        }
        frames += 1.0;
    }
    println!(
        "An idle frame: {:.4} ms with the plugin connected, {:.4} ms without it",
        with_time / frames,
        bare_time / frames
    );
}

fn main() {
    let (home, folder, port) = (Home::new(), tempfile::tempdir().unwrap(), free_port());
    let plugin = home.install_plugin(&folder.path().join("plugins"));
    home.run(&["edit"]);
    let mut chrrxs = Client::start(chrrxs::bridge(folder.path(), port), "bench");
    let mut studio = Client::start(chrrxs::studio(&home, port, &[&plugin]), "bench");
    let mut ours = Client::start(home.command(&["mcp", "--no-bridge"]), "bench");
    let nothing = json!({ "code": "return 1" });
    for (client, tool) in [(&mut ours, "run"), (&mut chrrxs, "execute_luau")] {
        until("it reaches Studio", || {
            (client.call(tool, nothing.clone())["isError"] != true).then_some(())
        });
    }

    writes(
        "A write: placeguard, guarded and journalled",
        &mut ours,
        "run",
    );
    writes("A write: chrrxs", &mut chrrxs, "execute_luau");
    let write = |round| json!({ "code": format!("workspace.Door:SetAttribute('Burst', {round})") });
    burst("200 writes at once: placeguard", &mut ours, "run", write);
    burst(
        "200 writes at once: chrrxs",
        &mut chrrxs,
        "execute_luau",
        write,
    );
    let size = json!({ "code": "return workspace.Door.Size" });
    burst(
        "200 reads at once: placeguard, Edit Luau",
        &mut ours,
        "run",
        |_| size.clone(),
    );
    home.run(&["safe"]);
    let door = json!({ "what": "props", "path": "Workspace.Door", "names": ["Size"] });
    burst(
        "200 reads at once: placeguard, observe",
        &mut ours,
        "observe",
        |_| door.clone(),
    );
    burst(
        "200 reads at once: placeguard, Safe Luau",
        &mut ours,
        "run",
        |_| size.clone(),
    );
    burst(
        "200 reads at once: the same, each new code",
        &mut ours,
        "run",
        |read| json!({ "code": format!("return workspace.Door.Size * {read}") }),
    );
    burst(
        "200 reads at once: chrrxs, properties",
        &mut chrrxs,
        "get_instance_properties",
        |_| json!({ "instancePath": "game.Workspace.Door" }),
    );
    burst(
        "200 reads at once: chrrxs, Luau",
        &mut chrrxs,
        "execute_luau",
        |_| size.clone(),
    );
    assert_eq!(home.applied(), WRITES + BURSTS * AT_ONCE);
    studio.close();
    idle(&home, &plugin);
}
