//! Tasks, checkpoints, the prompt hook, and the undos that name them.

mod checkpoints;
mod grouping;
mod hook;
mod undo;

use std::io::Write;
use std::process::{Command, Stdio};

use placeguard::features::tasks;

use crate::support::sandbox::Sandbox;

/// Runs a hook as a client does, and requires that it says nothing and succeeds.
#[track_caller]
pub fn feed(mut hook: Command, input: impl AsRef<[u8]>) {
    hook.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = hook.stderr(Stdio::piped()).spawn().unwrap();
    // It need not read all of it.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let is_silent = output.stdout.is_empty() && output.stderr.is_empty();
    assert!(output.status.success() && is_silent, "{output:?}");
}

#[track_caller]
pub fn prompt(sandbox: &Sandbox, client: &str, text: &str) {
    let input = serde_json::json!({ "hook_event_name": "UserPromptSubmit", "prompt": text });
    let hook = sandbox.command(&["hook", "--as", client]);
    feed(hook, input.to_string());
}

/// Each task as `[records] title`, oldest first.
pub fn listed(sandbox: &Sandbox) -> Vec<String> {
    let all = tasks::list(&sandbox.journal(), 100, None).unwrap();
    let line = |task: &tasks::Task| format!("{:?} {}", task.records, task.title);
    all.iter().rev().map(line).collect()
}
