//! What a bridge offers that no rule has seen, and the rule that classifies it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, value};

use super::condition::items;
use super::listing::ALTERNATIVES;
use super::rule::ANY;
use super::seen::Seen;
use super::{Catalogue, Policy};
use crate::model::{BridgeKind, Decision};
use crate::text;

/// A new tool, a new argument of a known tool, or a new value of a known enum.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Novelty {
    pub bridge: BridgeKind,
    pub tool: String,
    pub argument: Option<String>,
    pub value: Option<Value>,
    /// The bridge's own words: for a person to weigh, and never to decide by.
    pub description: String,
    /// The arguments that the rule will have seen.
    #[serde(skip)]
    covers: Vec<Argument>,
}

/// What a person says that something new does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// It changes nothing. An argument or a value leaves the call the class that it had.
    Read,
    /// It changes a playtest, the camera or the selection: allowed in Edit mode.
    Session,
    /// It changes the place in a way that placeguard cannot record: asks in Edit mode.
    Place,
    /// It reaches beyond Studio: asks in Edit mode.
    External,
    /// Never let it through.
    Deny,
}

impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One argument in a tool's schema.
#[derive(Debug, Clone, PartialEq)]
struct Argument {
    path: String,
    /// Empty unless it is an enum.
    values: Vec<Value>,
    is_list: bool,
    description: String,
}

impl Policy {
    /// What the catalogues hold that would make a call `unknown`.
    pub fn novelties(&self, catalogues: &[Catalogue]) -> Vec<Novelty> {
        let mut all: Vec<Novelty> = Vec::new();
        for catalogue in catalogues {
            for (name, tool) in catalogue.named_tools() {
                for new in self.new_in(catalogue.kind, name, tool) {
                    if !all
                        .iter()
                        .any(|old| (old.bridge, old.name()) == (new.bridge, new.name()))
                    {
                        all.push(new);
                    }
                }
            }
        }
        all
    }

    fn new_in(&self, bridge: BridgeKind, name: &str, tool: &Value) -> Vec<Novelty> {
        let rules = self.rules_for(bridge, name);
        let banned = rules
            .iter()
            .any(|rule| rule.decision == Some(Decision::Deny) && !rule.is_conditional());
        // A rule for the name `*` would be a rule for every tool.
        if banned || name.contains(ANY) {
            return Vec::new();
        }
        let mut arguments = Vec::new();
        collect(
            tool.get("inputSchema").unwrap_or(&Value::Null),
            "",
            &mut arguments,
        );
        let novelty = |argument: Option<&Argument>, value: Option<&Value>, covers| Novelty {
            bridge,
            tool: name.to_owned(),
            argument: argument.map(|argument| argument.path.clone()),
            value: value.cloned(),
            description: argument.map_or_else(|| description(tool), |own| own.description.clone()),
            covers,
        };
        if !self.knows(bridge, name) {
            return vec![novelty(None, None, arguments)];
        }
        let seen = Seen(&rules);
        let mut new = Vec::new();
        for argument in &arguments {
            let parent = argument.path.rsplit_once('.').map(|(parent, _)| parent);
            if parent.is_some_and(|parent| !seen.looks_inside(parent)) {
                continue;
            }
            if !seen.argument(&argument.path) {
                let inside = format!("{}.", argument.path);
                let own = arguments
                    .iter()
                    .filter(|own| *own == argument || own.path.starts_with(&inside));
                new.push(novelty(Some(argument), None, own.cloned().collect()));
            }
            for value in argument
                .values
                .iter()
                .filter(|value| !seen.value(&argument.path, value))
            {
                let only = Argument {
                    values: vec![value.clone()],
                    ..argument.clone()
                };
                new.push(novelty(Some(argument), Some(value), vec![only]));
            }
        }
        new
    }

    /// The user's rules, by line, that name a tool which no known bridge has: likely misspelt.
    pub fn idle_rules(&self, catalogues: &[Catalogue]) -> Vec<(usize, String)> {
        let mut idle = Vec::new();
        for rule in self.rules() {
            let Some(line) = rule.user_line else { continue };
            let fits = |bridge| rule.bridge.is_none() || rule.bridge == bridge;
            for tool in rule.tool.iter().filter(|tool| *tool != ANY) {
                let mut built_in = self.rules().filter(|own| own.user_line.is_none());
                let saved = catalogues.iter().filter(|saved| fits(Some(saved.kind)));
                if !built_in.any(|own| fits(own.bridge) && own.tool.contains(tool))
                    && !saved
                        .flat_map(Catalogue::named_tools)
                        .any(|(name, _)| name == tool)
                {
                    idle.push((line, tool.clone()));
                }
            }
        }
        idle
    }
}

impl Novelty {
    /// `tool`, `tool.argument` or `tool.argument=value`.
    pub fn name(&self) -> String {
        let argument = self.argument.as_ref().map(|path| format!(".{path}"));
        let value = self.value.as_ref().map(|value| match value {
            Value::String(text) => format!("={text}"),
            other => format!("={other}"),
        });
        format!(
            "{}{}{}",
            self.tool,
            argument.unwrap_or_default(),
            value.unwrap_or_default()
        )
    }

    pub fn kind(&self) -> &'static str {
        match (&self.argument, &self.value) {
            (None, _) => "tool",
            (Some(_), None) => "argument",
            (Some(_), Some(_)) => "value",
        }
    }

    /// The names of the arguments that come with it.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.covers.iter().map(|argument| argument.path.as_str())
    }

    /// The `[[rule]]` to add to the user's file. toml_edit does the quoting, since every name
    /// in it comes from the bridge.
    pub fn rule(&self, choice: Choice, reason: &str) -> String {
        let mut rule = Table::new();
        rule.insert("bridge", value(self.bridge.to_string()));
        rule.insert("tool", value(&self.tool));
        if let Some(path) = &self.argument {
            rule.insert(
                "when",
                value(InlineTable::from_iter([(path, self.condition())])),
            );
        }
        let words: &[_] = match choice {
            Choice::Read => &[("class", "read")],
            Choice::Session => &[("class", "write"), ("scope", "session")],
            Choice::Place => &[("class", "write"), ("scope", "place")],
            Choice::External => &[("class", "write"), ("scope", "external")],
            Choice::Deny => &[("decision", "deny")],
        };
        rule.extend(words.iter().map(|&(key, word)| (key, value(word))));
        rule.insert("reason", value(reason));

        let (enums, plain): (Vec<_>, Vec<_>) =
            self.covers.iter().partition(|own| !own.values.is_empty());
        if !plain.is_empty() {
            rule.insert(
                "arguments",
                value(Array::from_iter(plain.iter().map(|own| &own.path))),
            );
        }
        if !enums.is_empty() {
            let lists = enums
                .iter()
                .map(|own| (&own.path, Array::from_iter(own.values.iter().map(scalar))));
            rule.insert("values", value(InlineTable::from_iter(lists)));
        }
        let mut file = DocumentMut::new();
        file.insert(
            "rule",
            Item::ArrayOfTables(ArrayOfTables::from_iter([rule])),
        );
        file.to_string()
    }

    fn condition(&self) -> toml_edit::Value {
        match (&self.value, self.covers.iter().any(|own| own.is_list)) {
            (None, _) => InlineTable::from_iter([("present", true)]).into(),
            (Some(value), true) => InlineTable::from_iter([("contains", scalar(value))]).into(),
            (Some(value), false) => scalar(value),
        }
    }
}

fn scalar(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn description(schema: &Value) -> String {
    let words = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let words = Vec::from_iter(words.split_whitespace()).join(" ");
    text::shorten(&words, 200).into_owned()
}

/// A schema, and those that it offers as alternatives.
fn variants(schema: &Value) -> Vec<&Value> {
    let lists = ALTERNATIVES.iter().filter_map(|key| schema.get(key));
    std::iter::once(schema)
        .chain(lists.flat_map(items).flat_map(variants))
        .collect()
}

fn collect(schema: &Value, prefix: &str, found: &mut Vec<Argument>) {
    let properties = variants(schema)
        .into_iter()
        .filter_map(|own| own.get("properties")?.as_object());
    // Rules cannot spell these names, so calls that use them stay unknown.
    for (name, schema) in properties
        .flatten()
        .filter(|(name, _)| !name.contains(['.', '*']))
    {
        let path = format!("{prefix}{name}");
        let lists = Vec::from_iter(
            variants(schema)
                .into_iter()
                .filter_map(|own| own.get("items")),
        );
        let holders = if lists.is_empty() {
            vec![schema]
        } else {
            lists.clone()
        };
        let shapes = holders.iter().flat_map(|holder| variants(holder));
        let values = shapes
            .filter_map(|own| own.get("enum").or(own.get("const")))
            .flat_map(items);
        let values =
            values.filter(|value| value.is_string() || value.is_number() || value.is_boolean());
        match found.iter_mut().find(|argument| argument.path == path) {
            Some(argument) => argument.values.extend(values.cloned()),
            None => found.push(Argument {
                path: path.clone(),
                values: values.cloned().collect(),
                is_list: !lists.is_empty(),
                description: description(schema),
            }),
        }
        for holder in holders {
            collect(holder, &format!("{path}."), found);
        }
    }
}
