//! `placeguard hook`: a client runs it before each prompt. What it printed would reach the model,
//! and a failure could stop the prompt, so it does neither.

use std::io::{BufRead, Read, stdin};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use serde::Deserialize;

use crate::home::Home;
use crate::journal::prompts;
use crate::problem::Result;

/// It gives up then, whether it waits for its input or for the disk.
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The client whose prompt it is, as in `placeguard mcp --as` [default: any]
    #[arg(long = "as", value_name = "NAME")]
    entry: Option<String>,

    /// placeguard's home folder, for a client that does not pass PLACEGUARD_HOME on
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
}

/// What the clients write to a hook's stdin, as far as it matters here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    prompt: Option<String>,
    cwd: Option<PathBuf>,
    /// These two are Cursor's, which also runs the hooks in Claude Code's settings.
    workspace_roots: Vec<PathBuf>,
    cursor_version: Option<String>,
}

pub fn run(args: Args) -> ExitCode {
    let (done, wait) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || done.send(submit(&args)));
    let _ = wait.recv_timeout(PATIENCE);
    ExitCode::SUCCESS
}

fn submit(args: &Args) -> Result<()> {
    // A prompt that cannot be read still ends the last one's task.
    let input = read().unwrap_or_default();
    let client = (input.cursor_version.as_ref()).map_or(args.entry.as_deref(), |_| Some("cursor"));
    let folder = input.workspace_roots.first().or(input.cwd.as_ref());
    let (folder, text) = (folder.map(PathBuf::as_path), input.prompt.as_deref());
    let home = args.home.as_deref().map_or_else(Home::locate, Home::at)?;
    prompts::submit(&home, client, folder, text.unwrap_or_default())
}

/// Up to the object's end, since a client may leave stdin open.
fn read() -> Option<Input> {
    let mut bytes = stdin().lock().take(MOST_BYTES);
    // PowerShell puts a byte-order mark first.
    bytes.skip_until(b'{').ok()?;
    let mut json = serde_json::Deserializer::from_reader(b"{".chain(bytes));
    Input::deserialize(&mut json).ok()
}
