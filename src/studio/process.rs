//! A bridge's process: starting it, draining its stderr, and ending it with all its children.

use std::collections::VecDeque;
use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::spec::{BridgeSpec, Launch};
use crate::home::Home;
use crate::os::{GRACE, Tree};
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Line, Lines};
use crate::text;

/// The headless Studio saves its place as it leaves, and a large one takes a while.
const SAVING_GRACE: Duration = Duration::from_secs(30);
const LAST_LINES: usize = 8;
const STDERR_LINE_LIMIT: usize = 16 * 1024;

pub struct Process {
    child: Child,
    /// The headless Studio needs none: it starts nothing, and always leaves when its stdin closes.
    tree: Option<Tree>,
    drain: JoinHandle<()>,
    last_lines: Arc<Mutex<VecDeque<String>>>,
}

impl Process {
    pub fn start(spec: &BridgeSpec, home: &Home) -> Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = command(spec, home)?;
        command
            .current_dir(&spec.folder)
            .env_clear()
            .envs(spec.inherited())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());

        let doing = format!("Cannot start the bridge `{}`", spec.label());
        let (tree, mut child) = match spec.launch {
            Launch::Command(_) => Tree::spawn(&mut command).map(|(tree, root)| (Some(tree), root)),
            _ => command.spawn().map(|child| (None, child)),
        }
        .context(&doing)?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(Problem::new(format!("{doing}: it has no pipes")));
        };
        let last_lines = Arc::default();
        let log = home.log(&format!("bridge-{}.log", spec.key()));
        let drain = tokio::spawn(drain(stderr, log, Arc::clone(&last_lines)));
        let process = Self {
            child,
            tree,
            drain,
            last_lines,
        };
        Ok((process, stdin, stdout))
    }

    /// Resolves when the process has exited, even if a child of it still holds its pipes.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends the process tree, and says how the process ended. Its stdin must be closed already.
    pub async fn stop(mut self) -> String {
        let grace = self.tree.as_ref().map_or(SAVING_GRACE, |_| GRACE);
        let status = tokio::time::timeout(grace, self.child.wait()).await;
        if let Some(tree) = self.tree.take() {
            tree.end(&mut self.child).await;
        }
        let _ = tokio::time::timeout(GRACE, self.child.kill()).await;
        let _ = tokio::time::timeout(Duration::from_millis(200), &mut self.drain).await;
        self.drain.abort();

        let mut ending = match status {
            Ok(Ok(status)) => match status.code() {
                Some(code) => format!("It exited with code {code}."),
                None => format!("It ended with {status}."),
            },
            _ => "It was stopped.".to_owned(),
        };
        let lines = self.last_lines.lock();
        if !lines.is_empty() {
            ending.push_str(" Its last lines on stderr:");
            ending.extend(lines.iter().map(|line| format!("\n  {line}")));
        }
        ending
    }
}

fn command(spec: &BridgeSpec, home: &Home) -> Result<Command> {
    match &spec.launch {
        Launch::Command(words) => super::launcher::command(words, spec),
        Launch::Plugin => Err(Problem::new(
            "The plugin runs inside Studio, so placeguard cannot start it as a program.",
        )),
        Launch::Place { file, save_to } => {
            let copy = super::working_copy::prepare(home, file, save_to.as_deref())?;
            let program =
                std::env::current_exe().context("Cannot find placeguard's own program")?;
            let mut command = Command::new(program);
            command.arg("headless").arg(copy.open);
            // Nobody watches this Studio, so its frames need not take real time.
            command
                .args(["--fps", "0", "--stdio", "--save-to"])
                .arg(copy.save_to);
            Ok(command)
        }
    }
}

/// The official bridge blocks once its stderr is full, so this reads for as long as it runs.
async fn drain(stderr: ChildStderr, mut log: impl Write, last_lines: Arc<Mutex<VecDeque<String>>>) {
    let mut lines = Lines::new(stderr, STDERR_LINE_LIMIT);
    while let Some(line) = lines.next().await {
        let line = match line {
            Line::Text(bytes) => String::from_utf8_lossy(&bytes).trim_end().to_owned(),
            Line::TooLong { .. } => "(a very long line)".to_owned(),
        };
        let line = text::shown(&line);
        let _ = log.write_all(format!("{line}\n").as_bytes());
        let mut last_lines = last_lines.lock();
        if last_lines.len() == LAST_LINES {
            last_lines.pop_front();
        }
        last_lines.push_back(line.chars().take(300).collect());
    }
}
