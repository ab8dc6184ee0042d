//! `policy/engine.toml`, checked and put in the shape that the runtime reads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::problem::{Context, Problem, Result};

const RULES: &str = include_str!("../../../policy/engine.toml");

/// Names separated by white space, which become names separated by one space.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String")]
struct Names(String);

impl From<String> for Names {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// By class.
type Members = BTreeMap<String, Names>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    methods: Vec<Methods>,
    asks: Vec<Ask>,
    stores: BTreeMap<String, BTreeMap<Names, Names>>,
    reaches: BTreeMap<String, Members>,
    unsaved: Members,
    pointers: Members,
    lists: Lists,
}

/// The strictest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum MemberKind {
    External,
    Load,
    Play,
    Own,
    Session,
    Record,
    Make,
    Read,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Methods {
    kind: MemberKind,
    reason: String,
    how: Option<String>,
    /// Every instance has it, and it never yields.
    quick: Option<bool>,
    /// What it returns is someone else's, and is scanned if it is put into the place.
    loads: Option<bool>,
    subject: Option<Subject>,
    fields: Option<Vec<String>>,
    standing: Option<ApprovalReach>,
    /// It reaches nothing from a place that has no id.
    needs_id: Option<bool>,
    /// It sends a request to Roblox, though it only reads.
    remote: Option<bool>,
    on: Members,
}

/// What, besides the member, a person's approval for a time is bound to.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ApprovalReach {
    Host,
    Object,
    Member,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Argument,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ask {
    reason: String,
    unless: Option<Vec<String>>,
    when: Option<When>,
    generator: Option<bool>,
    on: Members,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct When {
    property: String,
    is: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lists {
    protected: Names,
    inert: Names,
    common: Names,
}

/// Only the guard needs the rules for methods.
pub fn embedded(with_methods: bool) -> Result<serde_json::Value> {
    let mut rules = load(RULES).context("policy/engine.toml is not valid")?;
    rules.methods.retain(|_| with_methods);
    for group in &mut rules.methods {
        // Only a question for a person shows the reason, and every byte travels.
        if group.kind > MemberKind::Own {
            group.reason.clear();
        }
    }
    serde_json::to_value(&rules).context("The engine rules cannot be sent")
}

/// Whether every rule for a method of that name would end a trial, as `guard/run.luau` does.
pub fn needs_turn(method: &str) -> bool {
    static BY_NAME: LazyLock<HashMap<String, bool>> = LazyLock::new(|| {
        let mut by_name = HashMap::new();
        for group in load(RULES).into_iter().flat_map(|rules| rules.methods) {
            let ends =
                group.kind != MemberKind::Read || group.how.is_some() || group.remote.is_some();
            for name in group.on.values().flat_map(|names| names.0.split(' ')) {
                *by_name.entry(name.to_owned()).or_insert(true) &= ends;
            }
        }
        by_name.retain(|_, ends| *ends);
        by_name.shrink_to_fit();
        by_name
    });
    BY_NAME.contains_key(method)
}

fn load(text: &str) -> Result<Rules> {
    let mut rules: Rules = toml::from_str(text).context("it does not parse")?;
    // The runtime takes the first rule that fits an object's class.
    rules.methods.sort_by_key(|group| group.kind);
    let mut listed = HashSet::new();
    for group in &rules.methods {
        check(group)?;
        for (class, names) in &group.on {
            for name in names.0.split(' ') {
                if !listed.insert((class, name)) {
                    return Err(Problem::new(format!("{class}.{name} has two rules")));
                }
            }
        }
    }
    Ok(rules)
}

fn check(group: &Methods) -> Result<()> {
    let classes = || group.on.keys().cloned().collect::<Vec<_>>().join(", ");
    let fault = if group.reason.trim().is_empty() {
        "gives no reason"
    } else if group.kind == MemberKind::Record && group.how.is_none() {
        "is recorded, and does not say how"
    } else if group.quick.is_some() && (group.kind != MemberKind::Read || group.how.is_some()) {
        "is quick, and no plain read"
    } else if group.fields.is_some() != (group.how.as_deref() == Some("fields")) {
        "must have both `fields` and `how = \"fields\"`, or neither"
    } else {
        return Ok(());
    };
    Err(Problem::new(format!("a rule for {} {fault}", classes())))
}

#[cfg(test)]
mod tests {
    use super::{RULES, load};

    #[test]
    fn a_faulty_rule_is_named() {
        for (from, to, expected) in [
            ("how = \"attribute\"\n", "", "does not say how"),
            (
                "\"Clone\"",
                "\"Clone Destroy\"",
                "Instance.Destroy has two rules",
            ),
            ("It sets an attribute.", "", "gives no reason"),
            ("kind = \"load\"", "kind = \"lode\"", "unknown variant"),
            ("fields = [\"Health\"]\n", "", "must have both"),
        ] {
            let problem = load(&RULES.replacen(from, to, 1)).err().unwrap();
            assert!(problem.cause.contains(expected), "{problem}");
        }
    }

    #[test]
    fn every_recorder_and_reach_that_is_named_exists() {
        let rules = super::embedded(true).unwrap();
        let recorders = concat!(
            include_str!("../../../plugin/runtime/guard/recorders.luau"),
            include_str!("../../../plugin/runtime/guard/lasting.luau")
        );
        let reaches = include_str!("../../../plugin/runtime/reach.luau");
        let defines = |source: &str, name: &str| {
            source.contains(&format!("\t{name} = "))
                || source.contains(&format!("\t[\"{name}\"] = "))
        };
        let groups = rules["methods"].as_array().unwrap();
        for how in groups.iter().filter_map(|group| group["how"].as_str()) {
            assert!(defines(recorders, how), "{how}");
        }
        for reach in rules["reaches"].as_object().unwrap().keys() {
            assert!(defines(reaches, reach), "{reach}");
        }
    }
}
