//! Jobs of any size, through the controller and a Studio of their own. Each times several steps.

use std::time::Duration;

use serde_json::json;

use crate::desk::{Desk, timed};

type Step = (&'static str, Duration);
type Job = fn(&mut Desk, usize) -> Vec<Step>;

pub const JOBS: [(&str, usize, Job); 7] = [
    ("parts", 2_000, parts),
    ("conflicts", 500, conflicts),
    ("writes", 100, writes),
    ("edits", 50, edits),
    ("sync", 200, sync),
    ("preflight", 200, preflight),
    ("scan", 200, scan),
];

/// Times a command, which must print `says`. A conflict makes it fail, and so its status is not read.
#[track_caller]
fn command(desk: &Desk, step: &'static str, arguments: &[&str], says: &str) -> Step {
    let mut printed = String::new();
    let time = timed(|| {
        let output = desk.home.command(arguments).output().unwrap();
        printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    });
    assert!(printed.contains(says), "{step}: {printed:.2000}");
    (step, time)
}

/// All have one name, which is the hardest case for paths.
fn row_of_parts(count: usize) -> String {
    format!(
        "for x = 1, {count} do
            local part = Instance.new('Part')
            part.Position, part.Parent = Vector3.xAxis * x * 8, workspace.Lot
        end"
    )
}

fn lot(desk: &mut Desk) {
    desk.person("Instance.new('Folder', workspace).Name = 'Lot'");
}

fn each_part(does: &str) -> String {
    format!("for index, part in workspace.Lot:GetChildren() do {does} end")
}

/// One write makes them, one recolours them, and one removes every other.
fn parts(desk: &mut Desk, count: usize) -> Vec<Step> {
    lot(desk);
    let writes = [
        (
            row_of_parts(count),
            ["dry run, made", "diff, made", "undo preview, made"],
        ),
        (
            each_part("part.Color = Color3.new(1, 0, 0)"),
            [
                "dry run, recoloured",
                "diff, recoloured",
                "undo preview, recoloured",
            ],
        ),
        (
            each_part("if index % 2 == 0 then part:Destroy() end"),
            ["dry run, removed", "diff, removed", "undo preview, removed"],
        ),
    ];
    let mut steps = Vec::new();
    for (code, [dry_run, diff, preview]) in writes {
        let rehearsal = json!({ "code": code, "dry_run": true });
        steps.push((dry_run, timed(|| drop(desk.call("run", rehearsal)))));
        let point = format!("point-{}", steps.len());
        desk.home.run(&["checkpoint", &point]);
        desk.run(&code);
        steps.push(command(desk, diff, &["diff", &point], "Lot"));
        steps.push(command(desk, preview, &["undo", "--dry-run"], "would"));
    }
    let only = [
        "undo",
        "--to",
        "point-1",
        "--dry-run",
        "--only",
        "Workspace.Lot",
    ];
    steps.push(command(desk, "undo preview, by path", &only, "would"));
    steps
}

/// A later write is in the way of each change.
fn conflicts(desk: &mut Desk, count: usize) -> Vec<Step> {
    lot(desk);
    desk.person(&row_of_parts(count));
    desk.run(&each_part("part.Transparency = 0.25"));
    let first = desk.home.records().to_string();
    desk.run(&each_part("part.Transparency = 0.5"));
    let preview = ["undo", &first, "--dry-run"];
    let paths = Vec::from_iter((2..=count).map(|at| format!("--except=Workspace.Lot.Part#{at}")));
    let except = Vec::from_iter(preview.into_iter().chain(paths.iter().map(String::as_str)));
    vec![
        command(desk, "undo preview", &preview, "is later work"),
        command(desk, "a path for each", &except, "is later work"),
    ]
}

/// They go over the same 20 properties again and again.
fn writes(desk: &mut Desk, count: usize) -> Vec<Step> {
    lot(desk);
    desk.person(&row_of_parts(20));
    desk.person(&each_part("part.Name = `Part{index}`"));
    desk.lose(|desk| {
        for write in 1..=count {
            let part = write % 20 + 1;
            desk.run(&format!(
                "workspace.Lot.Part{part}.Transparency = {write} / 4096"
            ));
        }
    });
    vec![
        command(desk, "redo preview", &["redo", "--dry-run"], "would"),
        command(desk, "redo", &["redo", "--yes"], "Redid"),
        command(desk, "undo", &["undo", "--since", "1h", "--yes"], "Undid"),
    ]
}

/// Each must be merged with a line that a person has added to the script since.
fn edits(desk: &mut Desk, count: usize) -> Vec<Step> {
    let script = "game.ReplicatedStorage.Config";
    desk.person(&format!(
        "{script}.Source = '-- 0\\n' .. ('-- a line\\n'):rep(500)"
    ));
    for edit in 1..=count {
        desk.run(&format!(
            "{script}.Source = {script}.Source:gsub('%d+', {edit}, 1)"
        ));
    }
    desk.person(&format!("{script}.Source ..= '-- mine'"));
    let undo = command(
        desk,
        "undo, merged",
        &["undo", "--since", "1h", "--yes"],
        "Undid",
    );
    let text = desk.person(&format!("return {script}.Source"));
    assert!(text.starts_with("-- 0\n") && text.ends_with("-- mine"));
    vec![undo]
}

fn source(number: impl std::fmt::Display) -> String {
    let work = "local total = 0 for n = 1, 10 do total += n end\n".repeat(10);
    format!("{work}return game:GetService('Players'), {number}")
}

/// All the files are in one folder.
fn sync(desk: &mut Desk, count: usize) -> Vec<Step> {
    let [ours, theirs] = ["ours", "theirs"].map(|name| desk.home.path().join(name));
    let folder = ours.join("ReplicatedStorage");
    std::fs::create_dir_all(&folder).unwrap();
    let write = |added: usize| {
        for number in 0..count {
            let file = folder.join(format!("Module{number}.luau"));
            std::fs::write(file, source(number + added)).unwrap();
        }
    };
    let push = ["sync", "--no-bridge", "--once", ours.to_str().unwrap()];
    let pull = [
        "sync",
        "--no-bridge",
        "--once",
        "--pull",
        theirs.to_str().unwrap(),
    ];
    write(0);
    let new = command(desk, "push, new", &push, "pushed");
    write(1);
    vec![
        new,
        command(desk, "push, edited", &push, "pushed"),
        command(desk, "pull", &pull, "pulled"),
    ]
}

/// An agent has made one half of the scripts, and has edited the other.
fn preflight(desk: &mut Desk, count: usize) -> Vec<Step> {
    lot(desk);
    let make = format!(
        "for n = 1, {count} / 2 do Instance.new('ModuleScript', workspace.Lot).Source = [[{}]] .. n end",
        source("")
    );
    desk.person(&make);
    desk.run(&format!("{} {make}", each_part("part.Source ..= '.5'")));
    let start = json!({ "action": "start", "mode": "run" });
    let time = timed(|| drop(desk.call("playtest", start)));
    vec![("a playtest's start", time)]
}

/// What the check of an insert does with a model.
fn scan(desk: &mut Desk, count: usize) -> Vec<Step> {
    let script = |number| {
        let source = format!(
            "<ProtectedString name='Source'>{}</ProtectedString>",
            source(number)
        );
        format!("<Item class='Script'><Properties>{source}</Properties></Item>")
    };
    let scripts = String::from_iter((0..count).map(script));
    let file = desk.home.path().join("model.rbxmx");
    std::fs::write(&file, format!("<roblox version='4'>{scripts}</roblox>")).unwrap();
    vec![command(
        desk,
        "scripts",
        &["scan", file.to_str().unwrap()],
        "script",
    )]
}
