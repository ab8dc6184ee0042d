//! A script's text, whichever way an editor saved it.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::problem::{Context, Problem, Result};

pub const BOM: char = '\u{feff}';

/// As Studio keeps scripts: with LF alone and no byte-order mark.
pub fn plain(saved: &str) -> String {
    let lines = saved.trim_start_matches(BOM).split_inclusive('\n');
    lines
        .flat_map(|line| match line.strip_suffix('\n') {
            Some(line) => [line.trim_end_matches('\r'), "\n"],
            None => [line, ""],
        })
        .collect()
}

/// A file's text as it was saved, or `None` if it has more than `limit` bytes.
pub fn read_within(file: &Path, limit: usize) -> io::Result<Option<String>> {
    let (mut bytes, most) = (Vec::new(), (limit as u64).saturating_add(1));
    (std::fs::File::open(file)?.take(most)).read_to_end(&mut bytes)?;
    let text = (bytes.len() <= limit).then(|| String::from_utf8(bytes));
    (text.transpose()).map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text"))
}

/// A file's [`plain`] text, or `None` if it has more than `limit` bytes. Errors call it `name`.
pub fn read_plain(
    file: &Path,
    name: impl std::fmt::Display,
    limit: usize,
) -> Result<Option<String>> {
    match read_within(file, limit) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(Problem::new(format!("{name} is not UTF-8 text."))
                .hint("Save it as UTF-8. Windows PowerShell's `>` writes UTF-16."))
        }
        read => Ok(read
            .context(format!("Cannot read {name}"))?
            .as_deref()
            .map(plain)),
    }
}
