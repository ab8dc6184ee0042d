//! The arguments and enum values that a tool's rules were written for.

use serde_json::Value;

use super::condition::{items, same, values_at};
use super::rule::{ANY, Rule};
use crate::model::Arguments;
use crate::text;

/// What the rules of one tool have seen between them.
pub(super) struct Seen<'a>(pub &'a [&'a Rule]);

impl Seen<'_> {
    fn paths(&self) -> impl Iterator<Item = &String> {
        let rules = self.0.iter();
        rules.flat_map(|rule| rule.arguments.iter().chain(rule.values.keys()))
    }

    /// Whether the rules list this argument's own keys. If not, it may hold anything.
    pub fn looks_inside(&self, path: &str) -> bool {
        let mut rests = self.paths().filter_map(|seen| seen.strip_prefix(path));
        rests.any(|rest| rest.starts_with('.'))
    }

    pub fn argument(&self, path: &str) -> bool {
        self.paths().any(|seen| seen == path || seen == ANY) || self.looks_inside(path)
    }

    /// Whether it is inside an argument that may hold anything.
    pub fn is_free_form(&self, path: &str) -> bool {
        let mut parents = path.match_indices('.').filter_map(|(at, _)| path.get(..at));
        parents.any(|parent| self.argument(parent) && !self.looks_inside(parent))
    }

    /// An argument for which no rule lists values takes any.
    pub fn value(&self, path: &str, value: &Value) -> bool {
        let lists = || self.0.iter().filter_map(|rule| rule.values.get(path));
        lists().next().is_none() || lists().flatten().any(|seen| same(seen, value))
    }

    /// The first thing in a call that no rule has seen, like "the argument `force`".
    pub fn first_unseen(&self, arguments: &Arguments) -> Option<String> {
        if let Some(path) = self.unseen_argument("", arguments) {
            return Some(format!("the argument `{}`", quoted(&path)));
        }
        let mut enums = self.0.iter().flat_map(|rule| rule.values.keys());
        enums.find_map(|path| {
            let mut values = values_at(arguments, path).into_iter().flat_map(items);
            let unseen = values.find(|value| !self.value(path, value))?;
            Some(format!(
                "the value {} for `{path}`",
                quoted(&unseen.to_string())
            ))
        })
    }

    fn unseen_argument(&self, prefix: &str, arguments: &Arguments) -> Option<String> {
        let takes_any = self.paths().any(|seen| seen == ANY);
        arguments.iter().find_map(|(name, value)| {
            let path = format!("{prefix}{name}");
            // A name with a dot in it must not pass for a nested one.
            if !self.argument(&path) || (name.contains('.') && !takes_any) {
                return Some(path);
            }
            let inside = self.looks_inside(&path).then(|| items(value))?;
            let mut inside = inside.iter().filter_map(Value::as_object);
            inside.find_map(|inner| self.unseen_argument(&format!("{path}."), inner))
        })
    }
}

/// A client's text, fit to stand in a reason.
pub(super) fn quoted(text: &str) -> String {
    text::escape(&text::shorten(&text::mask(text), 80)).into_owned()
}
