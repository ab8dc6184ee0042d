//! The controller's memory in the largest jobs, on Linux: `benches/run memory`.
//!
//! Each job has a home and a controller of its own, and runs at a tenth of its size first.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[path = "../tests/support/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;
mod common;

use std::time::Duration;

use client::{Client, text};
use common::DEMO_PLACE;
use common::home::Home;
use serde_json::{Value, json};

type Job = fn(&Home, &mut Client, usize);

const JOBS: [(&str, usize, Job); 4] = [
    ("parts recoloured, and the undo", 20_000, recolour),
    ("nested levels, an attribute each", 2_000, nested),
    ("edits of 100 KB, and their undo", 700, edits),
    ("bytes returned", 50_000_000, returned),
];

fn run(agent: &mut Client, code: &str) {
    let result = agent.call("run", json!({ "code": code }));
    assert_ne!(result["isError"], true, "{}", text(&result));
}

fn nest(levels: usize) -> String {
    format!("local at = workspace for _ = 1, {levels} do at = Instance.new('Folder', at) end")
}

fn recolour(home: &Home, agent: &mut Client, parts: usize) {
    let part = "Instance.new('Part', at).Position = Vector3.xAxis * x";
    run(
        agent,
        &format!("{} for x = 1, {parts} do {part} end", nest(8)),
    );
    let red = "if it:IsA('Part') then it.Color = Color3.new(1, 0, 0) end";
    run(
        agent,
        &format!("for _, it in workspace.Folder:GetDescendants() do {red} end"),
    );
    home.run(&["undo"]);
}

/// At its full size it is refused.
fn nested(_: &Home, agent: &mut Client, levels: usize) {
    run(agent, &nest(levels));
    let code = "for _, it in workspace.Folder:GetDescendants() do it:SetAttribute('A', 1) end";
    agent.call("run", json!({ "code": code }));
}

fn edits(home: &Home, agent: &mut Client, count: usize) {
    let script = "game.ServerScriptService.CoinService";
    for edit in 0..count {
        let rest = "string.rep('-- a line of a script\\n', 4600)";
        run(
            agent,
            &format!("{script}.Source = '-- {edit}\\n' .. {rest}"),
        );
    }
    home.run(&["undo", "--since", "1h", "--yes"]);
}

fn returned(_: &Home, agent: &mut Client, bytes: usize) {
    run(agent, &format!("return string.rep('x', {bytes})"));
}

fn megabytes(home: &Home, key: &str) -> u64 {
    let endpoint = std::fs::read(home.path().join("controller.json")).unwrap();
    let pid = &serde_json::from_slice::<Value>(&endpoint).unwrap()["pid"];
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key));
    let kilobytes = line.unwrap().trim_matches([' ', '\t', 'k', 'B']);
    kilobytes.parse::<u64>().unwrap() * 1024 / 1_000_000
}

fn main() {
    for (name, full, job) in JOBS {
        for size in [full / 10, full] {
            let home = Home::new();
            let place = home.path().join("demo.rbxlx");
            std::fs::copy(DEMO_PLACE, &place).unwrap();
            home.run(&["edit"]);
            let front = home.command(&["mcp", "--place", place.to_str().unwrap()]);
            let mut agent = Client::start(front, "bench");
            run(&mut agent, "return 1");
            let idle = megabytes(&home, "VmRSS:");
            job(&home, &mut agent, size);
            std::thread::sleep(Duration::from_secs(3));
            let [peak, after] = ["VmHWM:", "VmRSS:"].map(|key| megabytes(&home, key));
            println!("{size:8} {name:34} {idle:4} MB before, {peak:4} at most, {after:4} after");
            agent.close();
        }
    }
}
