//! Halves the engine's rules for their journey, by replacing text that repeats with a reference to
//! its earlier copy. `plugin/runtime/chunks/expand.luau` is the other end.
//!
//! Studio's own decompression is not on every carrier, and its input would have to go as base64.

use std::collections::HashMap;

use crate::problem::{Problem, Result};

/// A reference is this, and `distance * LENGTHS + length` in three digits.
const MARK: u8 = b'~';
/// The digits run from this up to the mark.
const ZERO: u8 = b'#';
const BASE: usize = (MARK - ZERO) as usize;
const LENGTHS: usize = 48;
const DISTANCES: usize = BASE.pow(3) / LENGTHS;
/// Anything shorter is no longer than a reference.
const SHORTEST: usize = 5;

/// The result ends with an empty reference.
pub fn shrink(text: &str) -> Result<String> {
    let bytes = text.as_bytes();
    if !text.is_ascii() || bytes.contains(&MARK) {
        return Err(Problem::new("The engine rules must be ASCII, with no `~`."));
    }
    let mut starts: HashMap<&[u8], Vec<usize>> = HashMap::new();
    let mut out = String::new();
    let mut covered = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        let head = bytes.get(at..at + SHORTEST).unwrap_or_default();
        let earlier = starts.entry(head).or_default();
        if at >= covered {
            match longest_copy(bytes, at, earlier) {
                Some((length, distance)) => {
                    out.extend(reference(distance, length));
                    covered = at + length;
                }
                None => out.push(char::from(byte)),
            }
        }
        earlier.push(at);
    }
    out.extend(reference(0, 0));
    Ok(out)
}

/// Its length and distance. It ends before `at`, so that it can be copied in one step.
fn longest_copy(bytes: &[u8], at: usize, starts: &[usize]) -> Option<(usize, usize)> {
    let (before, ahead) = bytes.split_at_checked(at)?;
    let near = (starts.iter().rev()).take_while(|&&start| at - start < DISTANCES);
    let copies = near.filter_map(|&start| {
        let pairs = before.get(start..)?.iter().zip(ahead).take(LENGTHS - 1);
        Some((pairs.take_while(|(a, b)| a == b).count(), at - start))
    });
    copies.max().filter(|&(length, _)| length >= SHORTEST)
}

fn reference(distance: usize, length: usize) -> impl Iterator<Item = char> {
    let number = distance * LENGTHS + length;
    let digit = move |place: usize| (ZERO..MARK).nth(number / place % BASE);
    let digits = [BASE * BASE, BASE, 1].into_iter().filter_map(digit);
    std::iter::once(MARK).chain(digits).map(char::from)
}

#[cfg(test)]
mod tests {
    use super::super::{members, wire};
    use super::shrink;

    #[test]
    fn the_runtime_gets_back_what_was_shrunk() {
        let lua = mlua::Lua::new();
        let source = include_str!("../../../plugin/runtime/chunks/expand.luau");
        let expand: mlua::Function = lua.load(source).eval().unwrap();
        let rules = wire::encode(&members::embedded(true).unwrap());
        for text in ["", "abcd", "abcdeabcde", &"a".repeat(200), &rules] {
            let back: String = expand.call((shrink(text).unwrap(), text.len())).unwrap();
            assert_eq!(back, text);
        }
        assert!(shrink(&rules).unwrap().len() < rules.len() * 6 / 10);
    }

    #[test]
    fn text_that_would_be_misread_is_refused() {
        assert!(shrink("a~###").is_err());
        assert!(shrink("é").is_err());
    }
}
