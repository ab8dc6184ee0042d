//! Window capture, on an X server and windows of the test's own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::screenshots::{BLUE, GREEN, RED, WHITE, open, quarters, shoot};
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{Client, failed, parsed};
use crate::support::example;

/// A process, and the number that it printed first.
pub struct Running(Child, pub u32);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap())
            .lines()
            .next();
        Self(child, line.unwrap().unwrap().parse().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Not SIGKILL, so that the X server removes its socket.
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs Xvfb"]
fn only_a_window_that_studios_process_owns_is_listed_or_captured() {
    let rig = Installed::new("");
    let options = "-displayfd 1 -screen 0 800x600x24 -nolisten tcp -noreset";
    let server = Running::start(Command::new("Xvfb").args(options.split(' ')));
    let display = format!(":{}", server.1);
    let (other, studio) = (example("x11-window"), rig.file("RobloxStudioBeta.exe"));
    // By another process: a file that ours has had open for writing may be too busy to run.
    let copied = Command::new("cp").arg(&other).arg(&studio).status();
    assert!(copied.unwrap().success());
    let window = |program: &Path, title, area: [u32; 4], claimed: u32, colours: [[u8; 3]; 4]| {
        let colours = colours.map(|[r, g, b]| u32::from_be_bytes([0, r, g, b]));
        let numbers = area.into_iter().chain([claimed]).chain(colours);
        let mut command = Command::new(program);
        command.arg(title).args(numbers.map(|it| it.to_string()));
        Running::start(command.env("DISPLAY", &display))
    };
    let mut command = rig.command(&["mcp", "--no-bridge"]);
    command.env("DISPLAY", &display);
    let mut agent = Client::start(command, "agent");
    let listed = |agent: &mut Client| -> Vec<Value> {
        let rows = parsed(agent.call("observe", json!({ "what": "windows" })))["rows"].take();
        let rows = rows.as_array().unwrap().iter();
        rows.map(|row| json!([row["id"], row["title"]])).collect()
    };
    let (card, other) = ([RED, GREEN, BLUE, WHITE], Path::new(&other));

    let title = "Dev - Roblox Studio";
    let _early = window(other, title, [0, 0, 700, 500], 0, card);
    assert!(listed(&mut agent).is_empty());
    failed(&shoot(&mut agent, json!({})), "cannot find a Studio window");

    let dev = window(&studio, title, [20, 30, 400, 200], 0, card);
    let (about, image) = open(shoot(&mut agent, json!({ "max_size": 200 })));
    assert_eq!(
        (&about["source"], image.dimensions()),
        (&json!("window"), (200, 100))
    );
    assert_eq!(quarters(&image), card);

    // It has Studio's title, claims Studio's process, and lies over Studio's last quarter.
    let impostor = window(other, title, [220, 130, 400, 400], dev.0.id(), [RED; 4]);
    assert_eq!(listed(&mut agent), [json!([dev.1, title])]);
    let named = json!({ "window": impostor.1 });
    failed(&shoot(&mut agent, named), "No window of Studio has that id");
    let (_, image) = open(shoot(&mut agent, json!({})));
    assert_eq!(quarters(&image), [RED, GREEN, BLUE, [0; 3]]);

    // Half of it is off the screen.
    let colours = [BLUE, RED, GREEN, RED];
    let live = window(
        &studio,
        "Live - Roblox Studio",
        [700, 0, 200, 100],
        0,
        colours,
    );
    failed(&shoot(&mut agent, json!({})), "Name one in `window`");
    let (_, image) = open(shoot(&mut agent, json!({ "window": live.1 })));
    assert_eq!(quarters(&image), [BLUE, BLUE, GREEN, GREEN]);
    let _studios = ["name=Dev", "name=Live"].map(|name| super::studio(&rig, &[name]));
    let ids = rig.await_windows(2);
    let (about, _) = open(shoot(&mut agent, json!({ "studio": ids[1] })));
    assert_eq!(about["window"]["id"], live.1);

    let rule = "[[rule]]\nplace = 'Live'\ntool = 'observe'\ndecision = 'deny'\nreason = 'No.'\n";
    rig.sandbox.write("rules.toml", rule);
    let sideways = json!({ "studio": ids[0], "window": live.1 });
    failed(
        &shoot(&mut agent, sideways),
        "A rule blocks this call in some places",
    );
}
