//! `audit`, `log` and `diff` on a million records against ten thousand, and the journal's growth:
//! `cargo bench --bench audit`.
//!
//! Each figure is the median time of the whole command, in a process of its own.
//! A number among the arguments replaces the million.
//! `PLACEGUARD_BENCH_KEEP` names a folder to leave that home in.

#![expect(clippy::unwrap_used, reason = "a benchmark that fails has no figures")]

#[path = "../tests/journal/samples.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod samples;

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use placeguard::home::Home;
use placeguard::journal::{Filter, Journal};
use placeguard::model::{Class, Intent, Outcome, Place, Settlement};
use samples::{applied, create, edit, read, script_lines, store, write};
use serde_json::json;

const SMALL: u64 = 10_000;
const RUNS: usize = 31;

/// `MIDDLE` is the task in the middle of the journal, and `NEW` a part that was made lately.
const REVIEWS: &[(&str, &[&str])] = &[
    ("log", &["log"]),
    ("diff, latest task", &["diff"]),
    ("diff, an old task", &["diff", "--task", "MIDDLE"]),
    ("log PATH, a new part", &["log", "NEW"]),
];

/// Each rare value is in 20 records of either journal, spread evenly.
const CASES: &[(&str, &[&str])] = &[
    ("no filter", &[]),
    ("since, common", &["--since", "365d"]),
    ("since, rare", &["--since", "LATELY"]),
    ("since, absent", &["--since", "1s"]),
    ("client, common", &["--client", "claude-code"]),
    ("client, only reads", &["--client", "cursor"]),
    ("client, rare", &["--client", "visitor"]),
    ("client, absent", &["--client", "nobody"]),
    ("tool, common", &["--tool", "script_read"]),
    ("tool, rare", &["--tool", "new_tool"]),
    ("tool, absent", &["--tool", "nothing"]),
    ("class, common", &["--class", "read"]),
    ("class, rare", &["--class", "unknown"]),
    ("class, absent", &["--class", "admin"]),
    ("target, common", &["--target", "Workspace.Map"]),
    ("target, rare", &["--target", "Map.Vault"]),
    ("target, absent", &["--target", "Workspace.Nowhere"]),
    (
        "JSON, client and tool",
        &[
            "--json",
            "--limit",
            "50",
            "--client",
            "claude-code",
            "--tool",
            "multi_edit",
        ],
    ),
];

fn part(n: u64) -> String {
    format!("Workspace.Map.House{}.Part{}", n / 100, n % 100)
}

/// Four reads to a write, two seconds apart, with a pause after each hundred, up to an hour ago. No
/// two writes share a target.
fn record(n: u64, count: u64, now: Timestamp) -> (Timestamp, Intent, Settlement) {
    let later = (count - n) as i64;
    let time = now - SignedDuration::from_secs(3600 + 2 * later + 240 * (later / 100));
    let write = |tool| Intent {
        place: Some(Place {
            name: "Town".to_owned(),
            place_id: 1,
            session: "session".to_owned(),
            data_model: "edit".to_owned(),
            studio: None,
            beside: Vec::new(),
            file: None,
        }),
        ..write(tool)
    };
    if n.is_multiple_of(count / 20) {
        let intent = Intent {
            client: "visitor".to_owned(),
            class: Class::Unknown,
            ..write("new_tool")
        };
        (
            time,
            intent,
            applied(vec![create("Workspace.Map.Vault", 1)]),
        )
    } else if n.is_multiple_of(5) {
        (
            time,
            write("multi_edit"),
            applied(vec![create(&part(n), 1)]),
        )
    } else {
        (time, read("script_read"), Settlement::bare(Outcome::Done))
    }
}

fn fill(home: &Home, count: u64, now: Timestamp) {
    let journal = Journal::open(home).unwrap();
    for first in (1..=count).step_by(SMALL as usize) {
        let numbers = first..=count.min(first + SMALL - 1);
        journal
            .log(&Vec::from_iter(numbers.map(|n| record(n, count, now))))
            .unwrap();
    }
    println!(
        "{count} records take {:.1} MB",
        journal.size().unwrap() as f64 / 1e6
    );
}

/// The milliseconds that it took, and the lines that it printed.
fn run(home: &Home, count: u64, arguments: &[&str], now: Timestamp) -> (f64, usize) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_placeguard"));
    command.env("PLACEGUARD_HOME", home.root());
    // As a date, since filling the journals has taken time.
    command.args(arguments.iter().map(|&word| match word {
        "LATELY" => (now - SignedDuration::from_secs(3600 + 200)).to_string(),
        "MIDDLE" => (count / 200 * 100 + 5).to_string(),
        "NEW" => part(count - 5),
        word => word.to_owned(),
    }));
    let start = Instant::now();
    let output = command.output().unwrap();
    let time = start.elapsed().as_secs_f64() * 1000.0;
    assert!(output.status.success(), "{output:?}");
    (
        time,
        output.stdout.iter().filter(|&&byte| byte == b'\n').count(),
    )
}

/// What is not one listing command. Each is timed once.
fn scans(home: &Home, count: u64, now: Timestamp) {
    let (history, _) = run(home, count, &["log", &part(5)], now);
    // The search with which `undo --client` begins.
    let filter = Filter {
        client_or_entry: Some("visitor".to_owned()),
        outcomes: vec![
            Outcome::Applied,
            Outcome::Partial,
            Outcome::Unknown,
            Outcome::Done,
            Outcome::Failed,
        ],
        hide_reads: true,
        ..Filter::default()
    };
    let (journal, start) = (Journal::open(home).unwrap(), Instant::now());
    assert_eq!(journal.list(&filter).unwrap().len(), 20);
    let search = start.elapsed().as_secs_f64() * 1000.0;
    println!(
        "on {count}: log PATH of the oldest part {history:.0} ms, undo --client's search {search:.1} ms"
    );
}

fn listings(count: u64) {
    let folder = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("PLACEGUARD_BENCH_KEEP").map(PathBuf::from);
    let large = Home::at(&kept.unwrap_or(folder.path().join("large"))).unwrap();
    let small = Home::at(&folder.path().join("small")).unwrap();
    let now = Timestamp::now();
    fill(&small, SMALL, now);
    fill(&large, count, now);

    println!("\n{:24}{SMALL:>10} {count:>10}  ratio  lines", "");
    let mut worst: f64 = 0.0;
    let audits = CASES
        .iter()
        .map(|(name, rest)| (name, [&["audit"], *rest].concat()));
    let reviews = REVIEWS.iter().map(|(name, all)| (name, all.to_vec()));
    for (name, arguments) in reviews.chain(audits) {
        let time = |home, count| run(home, count, &arguments, now);
        // In turns, so that a busy moment of the machine falls on both.
        let both = |_| (time(&small, SMALL), time(&large, count));
        let runs: (Vec<_>, Vec<_>) = (0..RUNS).map(both).unzip();
        let [(few, lines), (many, same)] = [runs.0, runs.1].map(|mut runs| {
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            *runs.get(RUNS / 2).unwrap()
        });
        assert_eq!(lines, same, "{name}");
        println!(
            "{name:24}{few:7.1} ms {many:7.1} ms  {:4.2}×  {lines:5}",
            many / few
        );
        worst = worst.max(many / few);
    }
    println!("the worst ratio is {worst:.2}×");
    scans(&small, SMALL, now);
    scans(&large, count, now);
}

fn growth() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(&Home::at(folder.path()).unwrap()).unwrap();
    let mut lines = script_lines(2_100);
    for n in 0..1_000 {
        let before = lines.concat();
        *lines.get_mut(n * 37 % 2_100).unwrap() = format!("local edited = {n}\n");
        let after = lines.concat();
        let intent = Intent {
            arguments: json!({ "source": after }),
            pre_state: Some(json!([{ "v": before }])),
            ..write("set_script_source")
        };
        store(
            &journal,
            &intent,
            &applied(vec![edit("Workspace.Main", &before, &after)]),
        );
    }
    let size = journal.size().unwrap() as f64 / 1e6;
    println!("1,000 one-line edits of a 100 KB script take {size:.1} MB");
}

fn main() {
    growth();
    let count = std::env::args().find_map(|word| word.parse().ok());
    listings(count.unwrap_or(1_000_000));
}
