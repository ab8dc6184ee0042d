//! Reads a caller's Luau, and rewrites it so that the guard can run it.

mod instrument;
mod masked;
mod program;
mod recent;
mod sealed;
mod syntax;

pub use masked::masked_line;
pub use program::Program;
pub use syntax::{MAX_SOURCE, SyntaxError};

use self::syntax::compile;

/// Both parsers recurse. The compiler stops at 1,000 levels and always goes first, and this much
/// address space holds that many of the larger frames of `full_moon`.
const STACK: usize = 256 << 20;

/// Whether the Luau compiler accepts `source`.
pub fn check(source: &str) -> Result<(), SyntaxError> {
    on_deep_stack(|| compile(without_bom(source)).map(drop))
}

/// Makes `source` fit to run under the guard.
pub fn prepare(source: &str) -> Result<Program, SyntaxError> {
    let source = without_bom(source);
    recent::or_else(source, || rewrite(source))
}

fn rewrite(source: &str) -> Result<Program, SyntaxError> {
    refuse_unclear_text(source)?;
    on_deep_stack(|| {
        // Code that compiles alone cannot close the function that it is put in.
        compile(source)?;
        let program = instrument::rewrite(source)?;
        sealed::confirm(&program)?;
        Ok(Program(program))
    })
}

/// Hands the tree of `source` to `look`, on a stack that is deep enough to walk it.
pub fn read<T: Send>(
    source: &str,
    look: impl FnOnce(&full_moon::ast::Ast) -> T + Send,
) -> Result<T, SyntaxError> {
    let source = without_bom(source);
    refuse_unclear_text(source)?;
    on_deep_stack(|| {
        compile(source)?;
        Ok(look(&instrument::parse(source)?))
    })
}

fn without_bom(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

/// Luau ends the source at a NUL, and a comment at a lone CR. `full_moon` reads on past both.
fn refuse_unclear_text(source: &str) -> Result<(), SyntaxError> {
    for (index, line) in source.split('\n').enumerate() {
        let line = line.strip_suffix('\r').unwrap_or(line);
        for (character, name) in [
            ('\0', "a NUL character; write it as \\0"),
            ('\r', "a carriage return with no line feed; write it as \\r"),
        ] {
            if line.contains(character) {
                return Err(SyntaxError::new(
                    index + 1,
                    format!("the code holds {name}"),
                ));
            }
        }
    }
    Ok(())
}

pub fn on_deep_stack<T: Send>(
    work: impl FnOnce() -> Result<T, SyntaxError> + Send,
) -> Result<T, SyntaxError> {
    let unread =
        |why: String| SyntaxError::new(1, format!("placeguard cannot read the code: {why}"));
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, work)
            .map_err(|error| unread(error.to_string()))?
            .join()
            .map_err(|_| unread("its parser failed".to_owned()))?
    })
}
