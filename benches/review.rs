//! How a diff grows with its writes: `cargo bench --bench review`.
//!
//! The writes are real calls of `run` on a headless Studio. Each figure is the median time of the whole
//! command, in a process of its own. `PLACEGUARD_BENCH_KEEP` names a file to leave the journal in.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[path = "gate/client.rs"]
#[expect(dead_code, reason = "the gate's benchmark uses the rest")]
mod client;
mod common;

use std::time::Instant;

use client::Client;
use common::home::Home;
use common::{DEMO_PLACE, percentile};
use serde_json::json;

const SIZES: [usize; 4] = [375, 750, 1_500, 3_000];
const RUNS: usize = 7;

/// They take turns. Every part has the same name, which is the hardest case for paths.
const WRITES: [&str; 5] = [
    "S.create('Part', { Position = Vector3.new(args.n * 5, 9, 0), Parent = workspace.Coins })",
    "S.create('Model', { Name = `House{args.n}`, Parent = game.ServerStorage }, { S.create('Part'), S.create('Script') })",
    "local all = workspace.Coins:GetChildren() all[args.n * 7 % #all + 1].Transparency = args.n / 4000",
    "game.ReplicatedStorage.Config.Source ..= `-- {args.n}\\n`",
    "game.ServerStorage[`House{args.n - 3}`].Part:Destroy()",
];

fn work(home: &Home) {
    let place = home.path().join("Town.rbxlx");
    std::fs::copy(DEMO_PLACE, &place).unwrap();
    let mut agent = Client::piped([home.command(&["mcp", "--place", place.to_str().unwrap()])]);
    home.run(&["edit"]);
    home.run(&["checkpoint", "start"]);
    for n in 0..SIZES[SIZES.len() - 1] {
        let code = WRITES[n % WRITES.len()];
        agent.call("run", json!({ "code": code, "args": { "n": n } }));
        if SIZES.contains(&(n + 1)) {
            home.run(&["checkpoint", &format!("after-{}", n + 1)]);
        }
    }
}

fn milliseconds(home: &Home, size: usize) -> f64 {
    let start = Instant::now();
    let diff = home.run(&["diff", "start", &format!("after-{size}")]);
    assert!(diff.contains(&format!(" {size} writes\n")), "{diff}");
    start.elapsed().as_secs_f64() * 1000.0
}

fn main() {
    let home = Home::new();
    work(&home);
    home.await_exit();
    // In turns, so that a busy moment of the machine falls on all.
    let runs = [(); RUNS].map(|()| SIZES.map(|size| milliseconds(&home, size)));
    println!("writes      diff   a write");
    for (column, size) in SIZES.into_iter().enumerate() {
        let time = percentile(&runs.map(|run| run[column]), 50);
        println!("{size:6} {time:6.0} ms {:6.2} ms", time / size as f64);
    }
    if let Some(kept) = std::env::var_os("PLACEGUARD_BENCH_KEEP") {
        std::fs::copy(home.path().join("journal.db"), kept).unwrap();
    }
}
