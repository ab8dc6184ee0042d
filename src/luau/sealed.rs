//! Has the real compiler confirm that a rewritten program names no global.
//!
//! The rewriting trusts our reading of Luau's grammar and of its scopes. This check trusts
//! neither. It compiles the program twice: inside functions whose parameters are every word in its
//! text, and inside functions whose parameters it cannot name. A free name would become an upvalue
//! in the first and a global in the second, so equal bytecode means that there is none.

use std::collections::BTreeSet;

use super::syntax::{SyntaxError, compile, unused_prefix, words};

/// A function may have 200 locals.
const PER_FUNCTION: usize = 190;
const PER_COMPILATION: usize = PER_FUNCTION * 40;

const KEYWORDS: [&str; 21] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in", "local",
    "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
];

pub fn confirm(program: &str) -> Result<(), SyntaxError> {
    let names: BTreeSet<&str> = words(program).collect();
    let names: Vec<String> = names
        .into_iter()
        .filter(|name| !KEYWORDS.contains(name))
        .map(str::to_owned)
        .collect();
    let prefix = unused_prefix(program);
    for batch in names.chunks(PER_COMPILATION) {
        let strangers: Vec<String> = (0..batch.len()).map(|n| format!("{prefix}{n}")).collect();
        let bytecode = |names| compile(&inside(names, program)).map_err(too_full);
        if bytecode(batch)? != bytecode(&strangers)? {
            return Err(SyntaxError::new(
                1,
                "placeguard cannot tell which names in this code are global",
            ));
        }
    }
    Ok(())
}

/// The source compiled, so it is what the rewriting adds that does not fit.
fn too_full(error: SyntaxError) -> SyntaxError {
    let message = format!(
        "this code is so near a limit of Luau that placeguard's checks do not fit; split it up ({})",
        error.message
    );
    SyntaxError { message, ..error }
}

fn inside(parameters: &[String], program: &str) -> String {
    let groups = parameters.chunks(PER_FUNCTION);
    let ends = " end".repeat(groups.len());
    let heads: String = groups
        .map(|group| format!("return function({}) ", group.join(",")))
        .collect();
    format!("{heads}return {program}{ends}")
}

#[cfg(test)]
mod tests {
    use super::confirm;

    #[test]
    fn a_program_with_only_locals_passes() {
        confirm("function(g) local game = g.game return game, 'workspace' end").unwrap();
    }

    #[test]
    fn any_use_of_a_global_is_caught() {
        let many: String = (0..9000).map(|n| format!("g.a{n} = 1 ")).collect();
        let constants: String = (0..300).map(|n| format!("local c{n} = {n} ")).collect();
        for body in [
            "return game",
            "game = 1",
            "local game = game",
            "if false then game() end",
            "--\rgame()\n",
            "return `{game}`",
            &format!("{many} return zebra"),
            &format!("{constants} return game"),
            &format!("{constants} game = c1"),
        ] {
            let error = confirm(&format!("function(g) {body} end")).unwrap_err();
            assert!(error.message.contains("which names"), "{error}");
        }
    }
}
