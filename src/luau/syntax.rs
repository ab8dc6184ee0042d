//! What the real compiler makes of a source, and the names in it.

use mlua::chunk::Compiler;

/// The longest source that is read, in bytes.
pub const MAX_SOURCE: usize = 16 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn new(line: usize, message: impl Into<String>) -> Self {
        Self {
            line: u32::try_from(line).unwrap_or(u32::MAX),
            message: message.into(),
        }
    }

    /// For code that the compiler accepts.
    pub(super) fn unparsed(line: usize) -> Self {
        Self::new(
            line,
            "placeguard cannot parse this line; write it another way",
        )
    }
}

/// Without the names of locals, and unoptimised, so that no code is dropped. Failing that, at Luau's
/// default level, where locals that are constants do not count towards its limits.
pub(super) fn compile(source: &str) -> Result<Vec<u8>, SyntaxError> {
    if source.len() > MAX_SOURCE {
        let limit = MAX_SOURCE >> 20;
        return Err(SyntaxError::new(
            1,
            format!("the code is longer than the {limit} MiB that placeguard reads"),
        ));
    }
    let at = |level| {
        let compiler = Compiler::new().set_debug_level(0);
        compiler.set_optimization_level(level).compile(source)
    };
    at(0).or_else(|_| at(1)).map_err(|error| {
        let text = match error {
            mlua::Error::SyntaxError { message, .. } => message,
            other => other.to_string(),
        };
        let located = text.trim_start_matches(':').split_once(": ");
        match located.and_then(|(line, message)| Some((line.parse().ok()?, message))) {
            Some((line, message)) => SyntaxError::new(line, message),
            None => SyntaxError::new(1, text),
        }
    })
}

/// Every run of the characters that a name is made of, also in strings and comments.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// A prefix that no name in `text` starts with.
pub(super) fn unused_prefix(text: &str) -> String {
    let taken: std::collections::HashSet<&str> = words(text)
        .filter_map(|word| word.strip_prefix("_pg")?.split('_').next())
        .collect();
    let free = (0..=taken.len()).find(|number| !taken.contains(number.to_string().as_str()));
    format!("_pg{}_", free.unwrap_or_default())
}
