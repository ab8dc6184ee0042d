//! `placeguard diff --html`

use std::path::{Path, PathBuf};

use super::progress;
use super::stdout::print;
use crate::features::review::Diff;
use crate::front::dashboard::report;
use crate::home::Home;
use crate::problem::{Problem, Result};
use crate::text;

/// A slip, as in `--html Town.rbxl`, must not overwrite a place.
pub fn file(typed: &str) -> Result<PathBuf, String> {
    let lower = typed.to_lowercase();
    match lower.ends_with(".html") || lower.ends_with(".htm") {
        true => Ok(typed.into()),
        false => Err("the file's name must end in .html, as in `--html report.html`".to_owned()),
    }
}

pub fn write(file: &Path, title: &str, diffs: &[Diff]) -> Result<()> {
    let (home, journal) = (Home::locate()?, super::review::open()?);
    let page = progress::during("Making the page", || {
        super::block_on(report::page(&home, &journal, title, diffs))
    })?;
    let name = text::shown(&file.to_string_lossy());
    std::fs::write(file, page).map_err(|error| {
        Problem::new(format!("Cannot write {name}: {error}."))
            .hint("Name a file in a folder that exists, and that you may write to.")
    })?;
    print(&match diffs.is_empty() {
        true => format!("Wrote {name}, which shows no change: nothing was written {title}.\n"),
        false => format!(
            "Wrote {name}. It has the full text of the changed scripts, and its heading is: {title}\nRead it before you share it.\n"
        ),
    })?;
    Ok(())
}
