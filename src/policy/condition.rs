//! A test of one argument.

use std::mem::discriminant;

use serde::Deserialize;
use serde_json::Value;

use crate::model::Arguments;

/// The error says why a rule cannot be evaluated for a call, which denies the call.
pub(super) type Fallible<T> = Result<T, String>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum Condition {
    /// `"get"`, or `["set", "view"]`.
    OneOf(Vec<Value>),
    /// `{ present = true }`.
    Present(bool),
    /// `{ starts_with = "client-" }`.
    StartsWith(String),
    /// `{ contains = "x" }`, for an argument that is a list.
    Contains(Value),
    /// `["a", { starts_with = "b" }]`.
    Any(Vec<Self>),
}

impl TryFrom<Value> for Condition {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let scalar = |value: &Value| !value.is_object() && !value.is_array();
        let choices = items(&value);
        if !choices.is_empty() && choices.iter().all(scalar) {
            return Ok(Self::OneOf(choices.to_vec()));
        }
        if let Some(conditions) = value.as_array().filter(|list| !list.is_empty()) {
            let conditions = conditions
                .iter()
                .map(|one| match Self::try_from(one.clone())? {
                    Self::Present(_) => Err("`present` cannot be used inside a list"),
                    condition => Ok(condition),
                });
            return conditions.collect::<Result<_, _>>().map(Self::Any);
        }
        let only = value.as_object().filter(|table| table.len() == 1);
        match only
            .and_then(|table| table.iter().next())
            .map(|(key, value)| (key.as_str(), value))
        {
            Some(("present", Value::Bool(present))) => Ok(Self::Present(*present)),
            Some(("starts_with", Value::String(start))) => Ok(Self::StartsWith(start.clone())),
            Some(("contains", item)) if scalar(item) => Ok(Self::Contains(item.clone())),
            _ => Err(
                "expected a value, a list of values, or one of `present`, `starts_with` and `contains`; \
                 put a nested argument's name in quotes, like \"source.path\"",
            ),
        }
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::OneOf(choices) => {
                let choices = Vec::from_iter(choices.iter().map(Value::to_string));
                write!(f, "is {}", choices.join(" or "))
            }
            Self::Present(true) => f.write_str("is present"),
            Self::Present(false) => f.write_str("is absent"),
            Self::StartsWith(start) => write!(f, "starts with {start:?}"),
            Self::Contains(item) => write!(f, "contains {item}"),
            Self::Any(conditions) => {
                f.write_str(&Vec::from_iter(conditions.iter().map(Self::to_string)).join(" or "))
            }
        }
    }
}

impl Condition {
    /// Whether `other` is sure to hold whenever this does.
    pub fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OneOf(few), Self::OneOf(many)) => few.iter().all(|one| many.contains(one)),
            (Self::StartsWith(long), Self::StartsWith(short)) => long.starts_with(short),
            _ => self == other,
        }
    }

    /// The whole values that it looks for.
    pub fn values(&self) -> Vec<&Value> {
        match self {
            Self::OneOf(choices) => choices.iter().collect(),
            Self::Contains(item) => vec![item],
            Self::Any(conditions) => conditions.iter().flat_map(Self::values).collect(),
            Self::Present(_) | Self::StartsWith(_) => Vec::new(),
        }
    }

    pub fn holds(&self, arguments: &Arguments, path: &str) -> Fallible<bool> {
        let values = values_at(arguments, path);
        if let Self::Present(present) = self {
            return Ok(values.is_empty() != *present);
        }
        values.into_iter().try_fold(false, |any, value| {
            let holds = self.test(value);
            Ok(any | holds.ok_or_else(|| format!("`{path}` has the wrong type"))?)
        })
    }

    /// None for a value of another type. A bridge may well read `"false"` as true, or `["get"]` as
    /// `"get"`, and we cannot know.
    fn test(&self, value: &Value) -> Option<bool> {
        match self {
            Self::OneOf(choices) => choices
                .iter()
                .any(|choice| discriminant(choice) == discriminant(value))
                .then(|| choices.iter().any(|choice| same(choice, value))),
            Self::Present(present) => Some(*present),
            Self::StartsWith(start) => Some(value.as_str()?.starts_with(start)),
            Self::Contains(item) => Some(value.as_array()?.iter().any(|own| same(own, item))),
            Self::Any(conditions) => {
                (conditions.iter()).try_fold(false, |any, one| Some(any | one.test(value)?))
            }
        }
    }
}

/// To a bridge, `1` and `1.0` are one number.
pub(super) fn same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}

/// The texts that these arguments hold, alone or in lists. Bridges take an empty one for none.
pub(super) fn texts_at(
    arguments: &Arguments,
    paths: &[String],
    or_numbers: bool,
) -> Fallible<Vec<String>> {
    let mut texts = Vec::new();
    for path in paths {
        for value in values_at(arguments, path).into_iter().flat_map(items) {
            match value {
                Value::String(text) if text.is_empty() => {}
                Value::String(text) => texts.push(text.clone()),
                Value::Number(number) if or_numbers => texts.push(number.to_string()),
                _ => return Err(format!("`{path}` is not text")),
            }
        }
    }
    Ok(texts)
}

/// The values at a dotted path. A list on the way stands for each of its items, and null for nothing.
pub(super) fn values_at<'a>(arguments: &'a Arguments, path: &str) -> Vec<&'a Value> {
    match path.split_once('.') {
        None => Vec::from_iter(arguments.get(path).filter(|value| !value.is_null())),
        Some((first, rest)) => arguments
            .get(first)
            .into_iter()
            .flat_map(items)
            .filter_map(Value::as_object)
            .flat_map(|inner| values_at(inner, rest))
            .collect(),
    }
}

/// A list's items, or else the one value.
pub(super) fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}
