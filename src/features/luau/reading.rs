//! Which code is worth trying as a read, and which is worth sending along with other writes.

use crate::luau::{self, Token, TokenKind};
use crate::studio::runtime::needs_turn;

/// A trial must not have these, and the guard does not see to that: they reach the tables that each
/// mode has for itself, or load code that must not load twice.
const BARRED: [&str; 5] = ["_G", "shared", "getfenv", "loadstring", "require"];

/// Code with these is likely to wait or to write.
const UNLIKELY: [&str; 2] = ["task", "wait"];
const WAITING: [&str; 3] = ["Wait", "require", "loadstring"];
const READING_HELPERS: [&str; 5] = ["find", "get", "read", "overlaps", "fits"];

/// Apart from [`BARRED`] and `math` this is a guess, and a wrong one costs only time.
pub(super) fn seems_to_read(code: &str) -> bool {
    let tokens = luau::tokens(luau::code_of(code)).filter(Token::is_code);
    let mut before = ["", ""];
    for Token { kind, text, .. } in tokens {
        let is_word = kind == TokenKind::Word;
        let is_against = match before {
            ["Instance", "."] => true,
            ["S", "."] => !READING_HELPERS.contains(&text),
            [".", field] if is_assignment(text) => field.starts_with(char::is_uppercase),
            // A draw would be used up. So `math` must not be passed on or indexed, either.
            ["math", "."] => text.starts_with("random"),
            [_, "math"] if text != "." => true,
            [_, "."] => false,
            [_, ":"] if is_word && needs_turn(text) => true,
            _ => is_word && (BARRED.contains(&text) || UNLIKELY.contains(&text)),
        };
        if is_against {
            return false;
        }
        before = [before[1], text];
    }
    true
}

/// Whether it is likely to end without a wait. A wrong guess costs those behind it a second try.
pub(super) fn seems_brief(code: &str) -> bool {
    let mut words = luau::tokens(luau::code_of(code)).filter(|it| it.kind == TokenKind::Word);
    !words.any(|Token { text, .. }| {
        UNLIKELY.contains(&text) || WAITING.contains(&text) || text.ends_with("Async")
    })
}

fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !["==", "~=", "<=", ">="].contains(&symbol)
}

#[cfg(test)]
mod tests {
    use super::seems_to_read;

    #[test]
    fn the_usual_ways_to_look_around_seem_to_read() {
        for code in [
            "return workspace.Door.Size.X >= 2 and workspace.Door.Name == 'require'",
            "local found = { Count = 0 } for _, it: Instance in game:GetDescendants() do
                found[it.ClassName] = it.Name:lower() found.last = it end print(found) -- _G",
            "return game:GetService('Selection'):Get(), game.ReplicatedStorage.shared",
            "return S.read('ServerScriptService.Shop'), CFrame.new():Inverse(), math.pi",
        ] {
            assert!(seems_to_read(code), "{code}");
        }
    }

    #[test]
    fn code_that_writes_waits_or_reaches_what_lasts_does_not() {
        for code in [
            "workspace.Door.Transparency += 0.5",
            "workspace.Door:Destroy()",
            "Instance.new('Part', workspace)",
            "S.set('Workspace.Door', { Name = 'Gate' })",
            "return game:GetService('MarketplaceService'):GetProductInfo(1)",
            "task.wait(1)",
            "return math.random(6)",
            "local m = math return m.random()",
            "return math['randomseed'](1)",
            "return `{_G.round}`",
            "return 'a'..shared.round",
            "local n = 1. require(script)",
            "\u{feff}getfenv()",
        ] {
            assert!(!seems_to_read(code), "{code}");
        }
    }
}
