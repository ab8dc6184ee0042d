//! Splits a source where the Luau compiler does. Text that is no Luau is split somehow.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A name or a keyword.
    Word,
    Number,
    /// In quotes or in long brackets.
    String,
    /// A piece of an interpolated string, with the backtick or the brace at each end.
    Interpolated,
    Symbol,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    /// The line that it starts on. Luau counts line feeds alone.
    pub line: u32,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, TokenKind::Space | TokenKind::Comment)
    }
}

/// Each comes before those that it starts with.
const LONG_SYMBOLS: [&str; 18] = [
    "...", "..=", "..", "//=", "//", "==", "~=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "^=",
    "->", "::", "@[",
];

/// Every byte of `source` is in one token.
pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut line, mut braces) = (0, 1, Vec::new());
    std::iter::from_fn(move || {
        let rest = source.get(start..)?;
        let (kind, length) = first(rest, &mut braces)?;
        let text = rest.get(..length)?;
        let token = Token {
            kind,
            text,
            start,
            line,
        };
        start += length;
        line += text.matches('\n').count() as u32;
        Some(token)
    })
}

/// `braces` says of each open brace whether an interpolated string goes on after it.
fn first(text: &str, braces: &mut Vec<bool>) -> Option<(TokenKind, usize)> {
    let character = text.chars().next()?;
    if let Some(comment) = text.strip_prefix("--") {
        let to_line_end = || run(comment, 0, |c| c != '\n' && c != '\r');
        let length = bracketed(comment).unwrap_or_else(to_line_end);
        return Some((TokenKind::Comment, 2 + length));
    }
    if let Some(length) = bracketed(text) {
        return Some((TokenKind::String, length));
    }
    if character == '`' || (character == '}' && braces.pop() == Some(true)) {
        let (length, closer) = quoted(text, &['`', '{']);
        braces.extend((closer == Some('{')).then_some(true));
        return Some((TokenKind::Interpolated, length));
    }
    let unpointed = text.strip_prefix('.').unwrap_or(text);
    Some(match character {
        '"' | '\'' => (TokenKind::String, quoted(text, &[character]).0),
        _ if is_space(character) => (TokenKind::Space, run(text, 0, is_space)),
        _ if unpointed.starts_with(|c: char| c.is_ascii_digit()) => {
            (TokenKind::Number, number(text))
        }
        _ if is_in_word(character) => (TokenKind::Word, run(text, 0, is_in_word)),
        _ => {
            braces.extend((character == '{').then_some(false));
            let long = LONG_SYMBOLS.iter().find(|it| text.starts_with(**it));
            let length = long.map_or(character.len_utf8(), |it| it.len());
            (TokenKind::Symbol, length)
        }
    })
}

pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Where the characters that pass `test` end, from `start` on.
fn run(text: &str, start: usize, test: impl Fn(char) -> bool) -> usize {
    let rest = text.get(start..).unwrap_or_default();
    start + rest.find(|c| !test(c)).unwrap_or(rest.len())
}

fn number(text: &str) -> usize {
    let digits = run(text, 0, |c| c.is_ascii_digit() || c == '.' || c == '_');
    let is_signed = matches!(
        text.get(digits..digits + 2),
        Some("e+" | "e-" | "E+" | "E-")
    );
    run(text, digits + if is_signed { 2 } else { 0 }, is_in_word)
}

/// The length of the `[==[ … ]==]` that `text` starts with.
fn bracketed(text: &str) -> Option<usize> {
    let level = run(text.strip_prefix('[')?, 0, |c| c == '=');
    let body = text.get(1 + level..)?.strip_prefix('[')?;
    let closer = format!("]{}]", "=".repeat(level));
    let end = body.find(&closer).map(|at| at + 2 * closer.len());
    Some(end.unwrap_or(text.len()))
}

/// The length of the string that `text` starts with, and which of `closers` ends it.
fn quoted(text: &str, closers: &[char]) -> (usize, Option<char>) {
    let mut rest = text.char_indices().skip(1).peekable();
    while let Some((at, character)) = rest.next() {
        match character {
            '\r' | '\n' => return (at, None),
            '\\' => match rest.next().map(|(_, escaped)| escaped) {
                Some('\r') => drop(rest.next_if(|(_, c)| *c == '\n')),
                Some('u') => drop(rest.next_if(|(_, c)| *c == '{')),
                Some('z') => while rest.next_if(|(_, c)| is_space(*c)).is_some() {},
                _ => {}
            },
            _ if closers.contains(&character) => return (at + 1, Some(character)),
            _ => {}
        }
    }
    (text.len(), None)
}
