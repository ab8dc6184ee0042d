//! The patterns that are in how a script is laid out and spelt, and not in what it does.

use std::collections::BTreeSet;

use super::{Analysis, Patterns};
use crate::luau::{self, TokenKind};

/// More columns, or more blank lines, than any editor shows.
const OFF_SCREEN: usize = 200;
const TAB: usize = 4;
/// A script this large is padded if less than a twentieth of it is code.
const LARGE: usize = 50_000;
const MANY_OPCODES: usize = 6;
const MANY_LOOKALIKES: usize = 5;

pub fn check(source: &str, patterns: &Patterns, analysis: &mut Analysis) {
    let code = luau::code_of(source);
    spacing(code, analysis);
    vocabulary(code, patterns, analysis);
    let unread = source.split_once('\0').map_or("", |(_, rest)| rest);
    if unread.contains(|c: char| c != '\0' && !c.is_whitespace()) {
        let line = 1 + code.matches('\n').count() as u32;
        analysis.hit("obfuscation", line, "text after a NUL character");
    }
}

fn spacing(source: &str, analysis: &mut Analysis) {
    // Since the last code: the width of what is on this line, and the blank lines in a row.
    let (mut columns, mut blank_lines, mut longest_blank) = (0, 0, 0);
    let (mut code, mut filler) = (0, 0);
    for token in luau::tokens(source) {
        let text = token.text;
        if !token.is_code() {
            filler += text.len();
            for character in text.replace("\r\n", "\n").chars() {
                (columns, blank_lines) = match character {
                    '\n' => (0, blank_lines + 1),
                    // An editor may show it as a line break, or as a space.
                    '\r' if columns < OFF_SCREEN => (0, blank_lines + 1),
                    '\t' => (columns + TAB, blank_lines),
                    ' ' | '\x0b'..='\r' => (columns + 1, blank_lines),
                    _ => (columns + 1, 0),
                };
                longest_blank = longest_blank.max(blank_lines);
            }
        } else {
            for (amount, unit) in [(columns, "columns"), (longest_blank, "blank lines")] {
                if amount >= OFF_SCREEN {
                    analysis.hit("off-screen", token.line, &format!("after {amount} {unit}"));
                }
            }
            (columns, blank_lines, longest_blank) = (0, 0, 0);
            code += text.len();
        }
    }
    if code > 0 && code + filler >= LARGE && code * 20 < code + filler {
        let detail = format!("{code} bytes of code in {}", code + filler);
        analysis.hit("padded", 1, &detail);
    }
}

fn vocabulary(source: &str, patterns: &Patterns, analysis: &mut Analysis) {
    let (mut opcodes, mut lookalikes) = (BTreeSet::new(), BTreeSet::new());
    for token in luau::tokens(source) {
        let (word, is_name) = match token.kind {
            TokenKind::Word => (token.text, true),
            TokenKind::String => (token.text.trim_matches(['"', '\'', '[', '=', ']']), false),
            _ => continue,
        };
        let bare = word.trim_start_matches("LOP_").trim_start_matches("OP_");
        if patterns.opcodes.iter().any(|opcode| opcode == bare)
            && opcodes.insert(bare)
            && opcodes.len() == MANY_OPCODES
        {
            let named = Vec::from_iter(opcodes.iter().copied()).join(", ");
            analysis.hit("lua-vm", token.line, &named);
        }
        let is_lookalike = word.len() >= 6 && word.chars().all(|c| "Il1i_O0".contains(c));
        if is_name && is_lookalike && lookalikes.insert(word) && lookalikes.len() == MANY_LOOKALIKES
        {
            analysis.hit("obfuscation", token.line, &format!("names like {word}"));
        }
    }
}
