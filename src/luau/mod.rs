//! Reads a caller's Luau, and rewrites it so that the guard can run it.

mod instrument;
mod lexer;
mod masked;
mod names;
mod outline;
mod program;
mod recent;
mod respell;
mod sealed;
mod syntax;

pub use lexer::{Token, TokenKind, tokens};
pub use masked::masked_line;
pub use names::names_any;
pub use program::Program;
pub use syntax::{MAX_SOURCE, SyntaxError};

use self::instrument::{Author, Storage};
use self::syntax::compile;

/// The parsers recurse. The compiler stops at 1,000 levels and always goes first, and this much
/// address space holds that many of the larger frames of `full_moon`.
const STACK: usize = 256 << 20;

/// Whether the Luau compiler accepts `source`.
pub fn check(source: &str) -> Result<(), SyntaxError> {
    on_deep_stack(|| compile(code_of(source)).map(drop))
}

/// Makes `source` fit to run under the guard.
pub fn prepare(source: &str) -> Result<Program, SyntaxError> {
    let source = code_of(source);
    recent::or_else(source, || on_deep_stack(|| rewrite(source, Author::Caller)))
}

/// The same, for the runtime's own code that runs inside the guard.
pub fn prepare_library(source: &str) -> Result<Program, SyntaxError> {
    on_deep_stack(|| rewrite(source, Author::Runtime))
}

fn rewrite(source: &str, author: Author) -> Result<Program, SyntaxError> {
    // Code that compiles alone cannot close the function that it is put in.
    compile(source)?;
    let source = respell::without_lone_returns(source);
    let with = |storage| {
        let program = instrument::rewrite(&source, storage, author)?;
        sealed::confirm(&program)?;
        Ok(Program(program))
    };
    with(Storage::Locals).or_else(|_: SyntaxError| with(Storage::Table))
}

/// Hands the tree of `source` to `look`, on a stack that is deep enough to walk it.
///
/// The tree has the source's lines, and none of its comments, types or attributes. Each of its
/// strings is in quotes or backticks.
pub fn read<T: Send>(
    source: &str,
    look: impl FnOnce(&full_moon::ast::Ast) -> T + Send,
) -> Result<T, SyntaxError> {
    let source = code_of(source);
    on_deep_stack(|| {
        compile(source)?;
        let plain = respell::plain(source)?;
        let parsed = full_moon::parse_fallible(&plain, full_moon::LuaVersion::luau());
        let tree = parsed.into_result().map_err(|errors| {
            SyntaxError::unparsed(errors.first().map_or(1, |it| it.range().0.line()))
        })?;
        Ok(look(&tree))
    })
}

/// What Luau reads of `source`: it stops at a NUL.
pub fn code_of(source: &str) -> &str {
    let source = without_bom(source);
    source.split_once('\0').map_or(source, |(code, _)| code)
}

fn without_bom(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

pub fn on_deep_stack<T: Send>(
    work: impl FnOnce() -> Result<T, SyntaxError> + Send,
) -> Result<T, SyntaxError> {
    let unread = |why| SyntaxError::new(1, format!("placeguard cannot read the code: {why}"));
    crate::os::with_stack(STACK, work).map_err(unread)?
}
