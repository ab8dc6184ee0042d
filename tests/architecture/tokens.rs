//! Rust source as words and marks, with no comments, literals or test modules.

/// Stands for a string or a character.
const LITERAL: &str = "\"";
const TEST_MODULE: [&str; 8] = ["#", "[", "cfg", "(", "test", ")", "]", "mod"];

pub fn of(source: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while !rest.is_empty() {
        let skipped = comment(rest).or_else(|| literal(rest).inspect(|_| tokens.push(LITERAL)));
        let (token, after) = rest.split_at(skipped.unwrap_or_else(|| word_or_mark(rest)));
        tokens.extend(skipped.is_none().then_some(token));
        rest = after.trim_start();
    }
    let is_test = |window: &[&str]| window == TEST_MODULE;
    while let Some(start) = tokens.windows(TEST_MODULE.len()).position(is_test) {
        let body = start + TEST_MODULE.len() + 1;
        tokens.drain(start..body + group(&tokens[body..], "{", "}").max(1));
    }
    tokens
}

pub fn is_word(token: &str) -> bool {
    token.chars().all(is_letter)
}

/// How many tokens the group at the start has, with its brackets. 0 if none starts there.
pub fn group(tokens: &[&str], open: &str, close: &str) -> usize {
    if tokens.first() != Some(&open) {
        return 0;
    }
    let mut depth = 0;
    let ends = |token: &&str| {
        depth += i32::from(*token == open) - i32::from(*token == close);
        depth == 0
    };
    tokens.iter().position(ends).unwrap() + 1
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn word_or_mark(text: &str) -> usize {
    match text.find(|letter| !is_letter(letter)) {
        _ if text.starts_with("::") || text.starts_with("->") => 2,
        Some(0) => text.chars().next().unwrap().len_utf8(),
        end => end.unwrap_or(text.len()),
    }
}

fn comment(text: &str) -> Option<usize> {
    match text.get(..2)? {
        "//" => Some(text.find('\n').unwrap_or(text.len())),
        "/*" => Some(text.find("*/")? + 2),
        _ => None,
    }
}

fn literal(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix("br").or(text.strip_prefix('r')) {
        let quoted = raw.trim_start_matches('#');
        let end = format!("\"{}", "#".repeat(raw.len() - quoted.len()));
        let (_, after) = quoted.strip_prefix('"')?.split_once(&end)?;
        return Some(text.len() - after.len());
    }
    let mut letters = text.chars();
    let quote = letters.next().filter(|it| ['"', '\''].contains(it))?;
    let ahead = Vec::from_iter(letters.clone().take(2));
    let is_lifetime = quote == '\'' && !matches!(ahead[..], ['\\', _] | [_, '\'']);
    if is_lifetime {
        return None;
    }
    loop {
        match letters.next()? {
            '\\' => drop(letters.next()),
            letter if letter == quote => return Some(text.len() - letters.as_str().len()),
            _ => {}
        }
    }
}
