//! Questions in the terminal. An answer proves nothing about who gave it.

use std::io::{IsTerminal, stdin};

use crate::cli::progress;
use crate::problem::{Context, Problem, Result};

/// Asks a yes-or-no question, unless `--yes` has answered it.
pub fn confirm(question: &str, yes: bool) -> Result<bool> {
    if yes {
        return Ok(true);
    }
    let answer = prompt(&format!("{question} [y/N]"))?;
    Ok(matches!(answer.as_str(), "y" | "yes"))
}

/// One answer from the terminal, trimmed and in lower case.
pub fn prompt(question: &str) -> Result<String> {
    if !stdin().is_terminal() {
        return Err(Problem::new(
            "There is a question to answer, but this command was not typed in a terminal.",
        )
        .hint("Run it in a terminal, or pass --yes."));
    }
    progress::clear();
    eprint!("{question} ");
    let mut answer = String::new();
    stdin()
        .read_line(&mut answer)
        .context("Cannot read the answer")?;
    Ok(answer.trim().to_lowercase())
}
