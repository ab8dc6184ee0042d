//! What an edit is, in any format.

use std::ops::Range;

use serde_json::Value;

/// Sets the value at a path of keys, or with `None` deletes it.
#[derive(Debug, Clone)]
pub struct Edit {
    pub path: Vec<String>,
    pub value: Option<Value>,
}

pub fn at<'a>(value: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}

/// Which items of a list must go, and which must come in their place. Those at either end that
/// stay are not touched, and so keep their comments and their quotes.
pub(super) fn splice<'a>(old: &[Value], new: &'a [Value]) -> (Range<usize>, &'a [Value]) {
    let same = |(a, b): &(&Value, &Value)| a == b;
    let end = old.iter().rev().zip(new.iter().rev()).take_while(same);
    let end = end.count();
    let start = old.iter().zip(new).take_while(same).count();
    let start = start.min(old.len().min(new.len()) - end);
    let added = new.get(start..new.len() - end).unwrap_or_default();
    (start..old.len() - end, added)
}
