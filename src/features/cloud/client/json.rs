//! JSON as text, since parsing a number may round it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::problem::{Context, Problem, Result};

/// Each level reads its text again, so what lies deeper stays as it came.
const DEEPEST: usize = 24;

/// With sorted keys and a line for each member, so that equal values have equal texts and a short diff.
pub fn lay_out(json: &str) -> Result<String> {
    Ok(rewrite(json, Some("  "))? + "\n")
}

pub fn compact(json: &str) -> Result<String> {
    rewrite(json, None)
}

fn rewrite(json: &str, indent: Option<&str>) -> Result<String> {
    let value: &RawValue = serde_json::from_str(json).context("That is not JSON")?;
    let mut out = String::new();
    write(value.get(), indent, 0, &mut out);
    Ok(out)
}

fn write(json: &str, indent: Option<&str>, depth: usize, out: &mut String) {
    let Some((open, members, close)) = members(json).filter(|_| depth < DEEPEST) else {
        // One spelling for each string. Half a surrogate pair has none but its own.
        return match serde_json::from_str::<String>(json) {
            Ok(text) => out.push_str(&Value::from(text).to_string()),
            Err(_) => out.push_str(json),
        };
    };
    let line = |depth: usize| indent.map(|indent| format!("\n{}", indent.repeat(depth)));
    out.push(open);
    for (position, (name, member)) in members.iter().enumerate() {
        out.extend((position > 0).then_some(','));
        out.extend(line(depth + 1));
        if let Some(name) = name {
            out.push_str(&format!("{}:", Value::from(name.as_str())));
            out.extend(indent.map(|_| ' '));
        }
        write(member.get(), indent, depth + 1, out);
    }
    out.extend(line(depth).filter(|_| !members.is_empty()));
    out.push(close);
}

type Member<'a> = (Option<String>, &'a RawValue);

fn members(json: &str) -> Option<(char, Vec<Member<'_>>, char)> {
    if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        let items = items.into_iter().map(|item| (None, item));
        return Some(('[', items.collect(), ']'));
    }
    let object = json.starts_with('{').then_some(json)?;
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    let fields = fields.into_iter().map(|(name, item)| (Some(name), item));
    Some(('{', fields.collect(), '}'))
}

/// Whether the service could have stored one text as the other: it keeps numbers as doubles.
pub fn alike(a: &str, b: &str) -> bool {
    fn same(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                let in_b = |(name, a)| b.get::<String>(name).is_some_and(|b| same(a, b));
                a.len() == b.len() && a.iter().all(in_b)
            }
            _ => a == b,
        }
    }
    let parse = |json| serde_json::from_str::<Value>(json).ok();
    a == b || parse(a).zip(parse(b)).is_some_and(|(a, b)| same(&a, &b))
}

/// `7`, and also `7.0` or `7e3` where a double holds that exactly.
pub fn integer(json: &str) -> Option<i64> {
    let number: serde_json::Number = serde_json::from_str(json).ok()?;
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2_f64.powi(53);
    (number.as_i64()).or_else(|| number.as_f64().filter(is_whole).map(|whole| whole as i64))
}

/// serde's message is left out, since it may quote the reply, and so the key.
pub(super) fn reply<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| unexpected())
}

pub(super) fn unexpected() -> Problem {
    Problem::new("Open Cloud's reply is not in the documented format.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_digit_and_no_character_is_lost() {
        let json = r#"{"a":[9007199254740993,1e400,-0,0.10000000000000000555,{}],"b":"\ud800","c":"é\n\""}"#;
        assert_eq!(compact(&lay_out(json).unwrap()).unwrap(), json);
        let deep = format!("{}1{}", "[".repeat(50_000), "]".repeat(50_000));
        assert_eq!(compact(&lay_out(&deep).unwrap()).unwrap(), deep);
    }

    #[test]
    fn the_order_of_keys_and_the_escapes_make_no_difference() {
        let laid_out = "{\n  \"a\": \"+\",\n  \"b\": [\n    1\n  ]\n}\n";
        assert_eq!(lay_out(r#" {"b":[1], "a":"\u002B"}"#).unwrap(), laid_out);
        assert!(alike(r#"{"a":[1.0]}"#, r#"{"a":[1]}"#));
        assert!(!alike(r#"{"a":[1]}"#, r#"{"a":[1],"b":2}"#));
    }

    #[test]
    fn only_what_is_surely_whole_is_an_integer() {
        let found = ["9007199254740993", "7.0", "7e3", "7.5", "1e17", "\"7\""].map(integer);
        let whole = [Some(9_007_199_254_740_993), Some(7), Some(7000)];
        assert_eq!(found, [whole, [None; 3]].concat().as_slice());
    }
}
