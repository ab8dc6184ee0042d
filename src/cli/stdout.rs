//! Standard output that a reader such as `head` may close at any time.

use std::io::{ErrorKind, IsTerminal, Write};

use serde::Serialize;

use super::progress;
use crate::problem::{Context, Result};
use crate::text;

/// Whether colour suits stdout, by what it is and by `NO_COLOR` and `CLICOLOR_FORCE`.
pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Writes `text` as it is. False once nobody reads any more, which is no error.
pub fn print(text: &str) -> Result<bool> {
    if std::io::stdout().is_terminal() {
        progress::clear();
    }
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("Cannot write the output"),
    }
}

/// One line of masked JSON.
pub fn json_line(value: &impl Serialize) -> Result<String> {
    let mut value = serde_json::to_value(value).context("Cannot write JSON")?;
    text::mask_json(&mut value);
    Ok(text::json(&value) + "\n")
}

/// Lines of `Label  text`, aligned and escaped. One with no text is left out.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let filled = fields.into_iter().filter(|(_, text)| !text.is_empty());
    filled
        .map(|(label, text)| format!("{label:<11}{}\n", text::shown(&text)))
        .collect()
}

pub(super) fn say(line: &str) -> Result<()> {
    print(&format!("{line}\n")).map(drop)
}
