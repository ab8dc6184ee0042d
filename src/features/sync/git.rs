//! `--commit`: one commit of the files that a pull wrote, and of nothing else.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::outside::Service;
use crate::problem::{Context, Problem, Result};
use crate::project::shown;
use crate::text;

pub fn require_nothing_staged(root: &Path) -> Result<()> {
    git(root, &["rev-parse", "--git-dir"], &[])?;
    if has_staged(root)? {
        return Err(
            Problem::new("Something is staged in git, so nothing was pulled.")
                .hint("Commit or unstage it, or leave out --commit."),
        );
    }
    Ok(())
}

/// False if the files are as git has them already.
pub fn commit(root: &Path, files: &[PathBuf]) -> Result<bool> {
    let committed = git(root, &["add"], files).and_then(|_| {
        if !has_staged(root)? {
            return Ok(false);
        }
        let message = format!(
            "Pull {} from Studio",
            text::count(files.len() as u64, "script")
        );
        git(
            root,
            &["commit", "--quiet", "--only", "--message", &message],
            files,
        )
        .map(|_| true)
    });
    committed.map_err(|problem| {
        // Left staged, they would stop every later pull.
        let _ = git(root, &["reset", "--quiet"], files);
        problem.hint("The files are written, and not committed.")
    })
}

fn has_staged(root: &Path) -> Result<bool> {
    let staged = git(
        root,
        &["diff", "--cached", "--name-only", "--no-relative"],
        &[],
    )?;
    Ok(!staged.is_empty())
}

/// The names come from a place, so git gets them on stdin, and as no patterns.
fn git(root: &Path, arguments: &[&str], files: &[PathBuf]) -> Result<Vec<u8>> {
    const DOING: &str = "Cannot run git";
    let mut command = Command::new("git");
    command.arg("-C").arg(root).arg("--literal-pathspecs");
    command.args(arguments);
    Service::withhold_keys(&mut command);
    if !files.is_empty() {
        let names = Vec::from_iter(files.iter().map(|file| shown(file))).join("\0");
        let mut list = tempfile::tempfile().context(DOING)?;
        list.write_all(names.as_bytes()).context(DOING)?;
        list.rewind().context(DOING)?;
        command.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        command.stdin(list);
    }
    let output = command.output().context(DOING)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Problem::new(format!("git failed: {}", said.trim())));
    }
    Ok(output.stdout)
}
