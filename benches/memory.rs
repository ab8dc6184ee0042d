//! The controller's memory in the largest jobs, on Linux: `benches/run memory [NAME]`.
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

const JOBS: [(&str, usize, Job); 5] = [
    ("parts recoloured, and the undo", 20_000, recolour),
    ("nested levels, an attribute each", 2_000, nested),
    ("edits of 100 KB, and their undo", 700, edits),
    ("the same, merged with a person's", 700, merged_edits),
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
    let result = agent.call("run", json!({ "code": code }));
    assert_eq!(result["isError"] == true, levels > 500, "{}", text(&result));
}

const SCRIPT: &str = "game.ServerScriptService.CoinService";

/// Each call sends the whole text, as a bridge's tool does.
fn edit_often(agent: &mut Client, count: usize) {
    let rest = String::from_iter((0..3700).map(|n| format!("-- line {} of a script\n", n * n)));
    for edit in 0..count {
        run(agent, &format!("{SCRIPT}.Source = [[-- {edit}\n{rest}]]"));
    }
}

fn edits(home: &Home, agent: &mut Client, count: usize) {
    edit_often(agent, count);
    home.run(&["undo", "--since", "1h", "--yes"]);
}

/// The last write is not undone, and so stands for a person's.
fn merged_edits(home: &Home, agent: &mut Client, count: usize) {
    edit_often(agent, 1);
    let first = home.records() + 1;
    edit_often(agent, count + 1);
    let range = format!("{first}-{}", home.records());
    run(agent, &format!("{SCRIPT}.Source ..= '-- mine'"));
    home.run(&["undo", &range, "--yes"]);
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
    let wanted = std::env::args().nth(1).filter(|it| !it.starts_with('-'));
    let is_wanted = |name: &str| wanted.as_ref().is_none_or(|it| name.contains(it));
    for (name, full, job) in JOBS.into_iter().filter(|it| is_wanted(it.0)) {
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
