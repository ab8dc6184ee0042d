//! Each window is a process of its own, `placeguard window`. A window needs a process's main
//! thread, and its libraries end the process where they find no desktop.
//!
//! The process reads one dialog from stdin, and writes one answer. It leaves when stdin closes.

use std::ffi::OsStr;
use std::io::stdin;
use std::process::{Stdio, exit};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::dialog::{Answer, Dialog};
use super::window;
use crate::problem::{Context, Problem, Result};
use crate::text;

/// A window keeps its own time. This much later, one that hangs is ended.
const TIME_TO_OPEN: Duration = Duration::from_secs(20);

/// Whether a variable of the environment tells of a Linux desktop.
pub fn is_display(name: &str, value: &OsStr) -> bool {
    matches!(name, "DISPLAY" | "WAYLAND_DISPLAY") && !value.is_empty()
}

/// Whether this process has a desktop to try.
pub fn is_there() -> bool {
    cfg!(any(windows, target_os = "macos"))
        || std::env::vars_os().any(|(name, value)| is_display(&name.to_string_lossy(), &value))
}

/// Dropping this closes the window.
pub async fn ask(dialog: &Dialog) -> Result<Answer> {
    if !is_there() {
        return Err(Problem::new("DISPLAY is not set"));
    }
    let line = serde_json::to_string(dialog).context("Cannot prepare the window's text")? + "\n";
    let mut command = Command::new(std::env::current_exe().context("Cannot find placeguard")?);
    command
        .arg("window")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command
        .spawn()
        .context("Cannot start placeguard's window")?;
    let mut open = child.stdin.take();
    if let Some(stdin) = &mut open {
        // If it has failed already, its stderr says why.
        let _ = stdin.write_all(line.as_bytes()).await;
    }
    let ended = tokio::time::timeout(dialog.time + TIME_TO_OPEN, child.wait_with_output());
    let Ok(output) = ended.await else {
        return Ok(Answer::TimedOut);
    };
    let output = output.context("Cannot read the window's answer")?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let said = String::from_utf8_lossy(&output.stderr);
        let why = said.lines().last().unwrap_or("it ended with no answer");
        Problem::new(text::shorten(why.trim_start_matches("error: "), 300))
    })
}

/// The window's own process.
pub fn serve() -> Result<Answer> {
    let mut line = String::new();
    stdin().read_line(&mut line).context("No question")?;
    let dialog = serde_json::from_str(&line).context("Unreadable question")?;
    std::thread::spawn(|| {
        stdin().lines().map_while(Result::ok).for_each(drop);
        exit(1)
    });
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{}", panic.payload_as_str().unwrap_or_default());
        exit(1)
    }));
    window::show(dialog)
}
