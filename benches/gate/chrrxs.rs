//! placeguard beside the real chrrxs bridge: writes, starting, memory and the size of tools.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Client, Process, until};
use crate::common::chrrxs::{self, bridge};
use crate::common::home::Home;
use crate::common::{FRAME, free_port};
use crate::figures::{Memory, Times, ratio};
use crate::routes::echo_server;

const WRITES: usize = 200;
const READS: usize = 200;
const BURSTS: usize = 5;
const STARTS: usize = 5;
const CALLS: usize = 1_000_000;

fn studio(home: &Home, port: u16) -> Process {
    let mut command = chrrxs::studio(home, port, &[]);
    command.stdin(Stdio::piped());
    Process::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
}

fn tools(client: &mut Client) -> Value {
    client.request("tools/list", &json!({}))["tools"].take()
}

pub fn writes(scratch: &Path) {
    let home = Home::with_rules();
    home.run(&["edit"]);
    let [mut bare, mut ours] = [false, true].map(|wrapped| {
        let port = free_port();
        let mut client = match wrapped {
            true => home.wrap(&bridge(scratch, port)),
            false => Client::piped([bridge(scratch, port)]),
        };
        client.processes.push(studio(&home, port));
        until(|| {
            let result = client.try_call("execute_luau", json!({ "code": "return 1" }));
            (result["isError"] != true).then_some(())
        });
        client
    });
    type Arguments = fn(usize) -> Value;
    let work: [(&str, &str, Arguments); 3] = [
        (
            "execute_luau",
            "1, as bare",
            |round| json!({ "code": format!("workspace.Door:SetAttribute('Round', {round})") }),
        ),
        ("set_properties", "at most 3", |round| {
            let properties = json!({ "Transparency": (round % 2 + 1) as f64 / 4.0 });
            json!({ "instancePath": "game.Workspace.Door", "properties": properties })
        }),
        ("set_script_source", "at most 3", |round| {
            let path = "game.ServerScriptService.CoinService";
            json!({ "instancePath": path, "source": format!("print({round})") })
        }),
    ];
    println!("A write through chrrxs, in frames of a 60 Hz Studio");
    for (tool, target, arguments) in work {
        let [bare, ours] = [&mut bare, &mut ours].map(|client| {
            let mut times = Times::default();
            (0..WRITES).for_each(|round| drop(times.take(|| client.call(tool, arguments(round)))));
            [50, 99].map(|rank| times.millis(rank) / FRAME)
        });
        println!(
            "  {tool:18} bare p50 {:.1}, p99 {:.1}   recorded p50 {:.1}, p99 {:.1}   target: {target}",
            bare[0], bare[1], ours[0], ours[1]
        );
    }
    let size = json!({ "code": "return workspace.Door.Size" });
    let [bare, ours] = [&mut bare, &mut ours].map(|client| {
        let mut times = Times::default();
        (0..BURSTS).for_each(|_| times.take(|| client.call_at_once(READS, "execute_luau", &size)));
        times.millis(50) / FRAME
    });
    println!("{READS} runs of Luau that only reads, at once and in Edit mode");
    println!("  bare chrrxs {bare:.0} frames, placeguard {ours:.0}");
    ratio("to bare chrrxs", ours, bare, "at most 1");
    assert_eq!(home.applied(), work.len() * WRITES);
}

pub fn start(scratch: &Path) {
    let (home, port) = (Home::with_rules(), free_port());
    let listed = tools(&mut home.wrap(&bridge(scratch, port)));
    let (mut bare, mut ours) = (Times::default(), Times::default());
    for _ in 0..STARTS {
        home.await_exit();
        bare.take(|| {
            let mut client = Client::piped([bridge(scratch, port)]);
            (tools(&mut client), client)
        });
        let (again, _client) = ours.take(|| {
            let mut client = home.wrap(&bridge(scratch, port));
            (tools(&mut client), client)
        });
        assert_eq!(again, listed);
    }
    let (bare, ours) = (bare.millis(50), ours.millis(50));
    println!("Start to tools/list, with no controller running and the catalogue cached");
    println!("  bare chrrxs {bare:.0} ms, placeguard {ours:.0} ms");
    ratio("to bare chrrxs", ours, bare, "under 0.1");
}

pub fn memory(scratch: &Path) {
    let settled = |name: &str, pids: &[u32]| {
        std::thread::sleep(Duration::from_secs(2));
        let memory = Memory::of(pids);
        let (used, resident) = (memory.used, memory.resident);
        println!("  {name:34} {used:6.1} MB   (resident {resident:.1} MB)");
        memory
    };
    println!("Memory of the controller and one front");
    let mut client = Client::piped([bridge(scratch, free_port())]);
    tools(&mut client);
    let bare = settled("bare chrrxs, idle", &[client.processes[0].0.id()]);

    let home = Home::with_rules();
    client = home.wrap(&bridge(scratch, free_port()));
    tools(&mut client);
    let idle = settled("idle, in front of chrrxs", &home.pids(&client));
    drop(client);
    home.await_exit();

    let (mut client, before) = (home.wrap(&echo_server()), home.records());
    let [early, late] = [(0, CALLS / 10), (CALLS / 10, CALLS)].map(|(from, to)| {
        for call in from..to {
            client.call("echo", json!({ "text": format!("call {call}") }));
        }
        settled(&format!("after {to} calls"), &home.pids(&client))
    });
    assert_eq!(home.records() - before, CALLS as u64);
    for (name, ours, theirs, target) in [
        ("idle, to bare chrrxs", idle, bare, "under 0.2"),
        ("at the end, to bare chrrxs", late, bare, "under 0.2"),
        ("at the end, to a tenth of the way", late, early, "flat"),
    ] {
        ratio(name, ours.used, theirs.used, target);
        ratio("  as resident memory", ours.resident, theirs.resident, "");
    }
}

pub fn definitions(scratch: &Path) {
    let home = Home::new();
    let everything = "cloud.enabled = true\nlook.enabled = true";
    std::fs::write(home.path().join("config.toml"), everything).unwrap();
    let ours = Client::piped([home.command(&["mcp", "--no-bridge"])]);
    let [ours, theirs] = [ours, Client::piped([bridge(scratch, free_port())])]
        .map(|mut client| tools(&mut client).to_string().len() as f64);
    println!("Tool definitions\n  chrrxs {theirs} bytes, all of placeguard's {ours} bytes");
    ratio("to chrrxs", ours, theirs, "under 0.25");
}
