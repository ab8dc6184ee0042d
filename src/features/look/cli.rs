//! The `claude` program, as a model and nothing more: it is an agent too, and this must not wake that.

use std::process::Stdio;

use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::message::{BRIEF, LARGEST_REPLY, image_block, text_block};
use crate::config::Look;
use crate::home::Home;
use crate::kernel::gate::Lease;
use crate::os::Tree;
use crate::problem::{Context, Problem, Result};
use crate::studio::screen::Picture;
use crate::studio::{BridgeSpec, Launch, launcher};

/// Where it runs. It stays empty, so that no project's files are near.
const FOLDER: &str = "look";

const ARGUMENTS: &[&[&str]] = &[
    // Only this form takes a picture on stdin, and it insists on the other two.
    &["--print", "--input-format", "stream-json"],
    &["--output-format", "stream-json", "--verbose"],
    &["--tools", "", "--disable-slash-commands"],
    // With no `--mcp-config`, that is no server. The user's own would include placeguard.
    &["--strict-mcp-config"],
    // No settings file, and so no hook and no plugin.
    &["--setting-sources="],
    // A saved session would hold the picture.
    &["--no-session-persistence"],
    &["--max-turns", "1", "--system-prompt", BRIEF],
];

const SWITCHES: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
];

/// Claude Code may be what started us, and `claude` refuses to run inside itself.
const NESTED: &str = "CLAUDECODE";

pub struct Program(BridgeSpec);

/// The last of the lines that it prints.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line {
    Result {
        is_error: bool,
        result: Option<String>,
        #[serde(default)]
        errors: Vec<String>,
    },
}

impl Program {
    pub fn find(settings: &Look, home: &Home) -> Result<Self> {
        let folder = home.file(FOLDER);
        std::fs::create_dir_all(&folder).context(format!("Cannot make {}", folder.display()))?;
        let here = BridgeSpec::here(Launch::Command(Vec::new()))?;
        let program = Self(BridgeSpec { folder, ..here });
        program.command(settings)?;
        Ok(program)
    }

    fn command(&self, settings: &Look) -> Result<Command> {
        let words = settings.command.clone();
        let words = words.unwrap_or_else(|| vec!["claude".to_owned()]);
        let mut command = launcher::command(&words, &self.0).map_err(|_| {
            Problem::new(format!("The program `{}` cannot be found.", words.join(" "))).hint(
                "Ask the user to install it, or to give its full path as `command` under [look] in config.toml.",
            )
        })?;
        command
            .args(ARGUMENTS.concat())
            .args(["--model", &settings.model])
            .current_dir(&self.0.folder)
            .env_clear()
            .envs(self.0.inherited())
            .env_remove(NESTED)
            .envs(SWITCHES)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Ok(command)
    }

    pub async fn ask(
        &self,
        lease: &Lease,
        settings: &Look,
        question: &str,
        picture: &Picture,
    ) -> Result<String> {
        // Even with no tools, it attaches the file of an `@path` and runs a leading `/command`.
        let question = format!("Question: {}", question.replace('@', "\u{ff20}"));
        let content = [text_block(&question), image_block(picture)];
        let message = json!({ "type": "user", "message": { "role": "user", "content": content } });
        let mut command = self.command(settings)?;
        lease.test()?;
        // Dropping the tree ends the program and all that it has started.
        let (tree, mut child) = Tree::spawn(&mut command).context("Cannot start claude")?;
        let talk = converse(&mut child, format!("{message}\n"));
        let said = tokio::time::timeout(settings.timeout, talk).await;
        tree.end(&mut child).await;
        said.map_err(|_| {
            Problem::new("claude took too long, and was stopped.")
                .hint("The picture may have been sent, and paid for.")
        })?
    }
}

async fn converse(child: &mut Child, message: String) -> Result<String> {
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
        return Err(Problem::new("Cannot start claude: it has no pipes"));
    };
    // One that fails at once reads nothing, and says why on stderr.
    tokio::spawn(async move { stdin.write_all(message.as_bytes()).await });
    let complaint = tokio::spawn(read_all(stderr));
    let mut lines = BufReader::new(stdout.take(LARGEST_REPLY)).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if let Ok(line) = serde_json::from_slice(&line) {
            return answer(line);
        }
    }
    drop(lines);
    let complaint = complaint.await.unwrap_or_default();
    Err(Problem::new(format!("claude gave no answer. {complaint}"))
        .hint("Ask the user to check that it is up to date, and signed in."))
}

async fn read_all(pipe: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.take(LARGEST_REPLY).read_to_end(&mut bytes).await;
    String::from_utf8_lossy(&bytes).into_owned()
}

fn answer(line: Line) -> Result<String> {
    let Line::Result {
        is_error,
        result,
        errors,
    } = line;
    let said = result.unwrap_or_else(|| errors.join(" "));
    match (is_error, said.trim().is_empty()) {
        (false, false) => Ok(said),
        (false, true) => Err(Problem::new("claude's answer is empty.")),
        (true, _) => Err(Problem::new(format!("claude failed: {said}"))),
    }
}
