//! Reading the rule files. One that is wrong in any way is an error, and never a looser gate.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::condition::Fallible;
use super::rule::{ANY, Rule, USER_FILE};
use super::seen::Seen;
use super::settings::{Assets, Playtest, Settings};
use super::{Classification, Limit, SIZE_RULE, Source};
use crate::home::Home;
use crate::model::{Arguments, BridgeKind, Class, Decision, Scope};
use crate::problem::Result;
use crate::toml_file::TomlFile;

const BUILT_IN: [(BridgeKind, &str); 3] = [
    (BridgeKind::Chrrxs, include_str!("../../policy/chrrxs.toml")),
    (
        BridgeKind::Official,
        include_str!("../../policy/official.toml"),
    ),
    (BridgeKind::Native, include_str!("../../policy/native.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BuiltInFile {
    /// Tools that only this bridge has.
    markers: Vec<String>,
    /// Arguments that any of its tools may take.
    common_arguments: Vec<String>,
    rule: Vec<Spanned<Rule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserFile {
    #[serde(default)]
    rule: Vec<Spanned<Rule>>,
    #[serde(default)]
    assets: Assets,
    #[serde(default)]
    playtest: Playtest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SizeFile {
    removes: u64,
    reason: String,
}

struct BuiltIn {
    policy: Policy,
    markers: Vec<(BridgeKind, String)>,
}

static LOADED: LazyLock<Result<BuiltIn>> = LazyLock::new(|| {
    let mut policy = Policy {
        rules: Vec::new(),
        size: built_in_size()?,
        settings: Settings::default(),
    };
    let mut markers = Vec::new();
    for (bridge, text) in BUILT_IN {
        let source = TomlFile {
            name: format!("policy/{bridge}.toml"),
            text: text.to_owned(),
        };
        let mut file: BuiltInFile = source.parse()?;
        for rule in &mut file.rule {
            rule.get_mut().bridge = Some(bridge);
            rule.get_mut()
                .arguments
                .extend_from_slice(&file.common_arguments);
        }
        policy.add(&source, file.rule)?;
        markers.extend(file.markers.into_iter().map(|tool| (bridge, tool)));
    }
    Ok(BuiltIn { policy, markers })
});

fn built_in_size() -> Result<Limit> {
    let source = TomlFile {
        name: "policy/size.toml".to_owned(),
        text: include_str!("../../policy/size.toml").to_owned(),
    };
    let SizeFile { removes, reason } = source.parse()?;
    Ok(Limit {
        verb: "removes",
        count: removes,
        source: Source {
            rule: SIZE_RULE.to_owned(),
            reason,
            decision: Decision::Ask,
        },
    })
}

/// Which bridge has these tools. One with the marks of two is neither, and so has no rules.
pub fn detect(tool_names: impl IntoIterator<Item: AsRef<str>>) -> BridgeKind {
    let markers = LOADED.as_ref().map_or(&[][..], |loaded| &loaded.markers);
    let mut kinds = tool_names.into_iter().filter_map(|name| {
        let marker = markers.iter().find(|(_, tool)| tool == name.as_ref());
        marker.map(|&(bridge, _)| bridge)
    });
    let first = kinds.next();
    first
        .filter(|&first| kinds.all(|kind| kind == first))
        .unwrap_or(BridgeKind::Generic)
}

/// The built-in rules and the user's, all checked.
#[derive(Debug, Clone)]
pub struct Policy {
    /// The built-in ones come first, and every policy shares them.
    pub(super) rules: Vec<Arc<Rule>>,
    /// The built-in threshold.
    pub(super) size: Limit,
    pub(super) settings: Settings,
}

impl Policy {
    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> + Clone {
        self.rules.iter().map(Arc::as_ref)
    }

    /// The rules that go by a call of this tool alone.
    pub(super) fn rules_for(&self, bridge: BridgeKind, tool: &str) -> Vec<&Rule> {
        let rules = self.rules();
        let fits = |rule: &&Rule| rule.covers(bridge, tool) && !rule.is_demand();
        rules.filter(fits).collect()
    }

    pub(super) fn user_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules().filter(|rule| rule.user_line.is_some())
    }

    /// Whether nothing in it is the user's.
    pub(super) fn is_bare(&self) -> bool {
        self.user_rules().next().is_none() && self.settings == Settings::default()
    }

    /// Whether it lets through anything that the built-in rules know, and would stop.
    pub(super) fn lifts_built_in_rules(&self) -> bool {
        let lifts = |rule: &Rule| {
            rule.decision == Some(Decision::Allow) || rule.own_size() > Some(self.size.count)
        };
        self.user_rules().any(lifts)
    }

    /// Whether any rule gives this tool a class.
    pub fn knows(&self, bridge: BridgeKind, tool: &str) -> bool {
        let rules = self.rules_for(bridge, tool);
        rules.iter().any(|rule| rule.class.is_some())
    }

    /// How many rules are built in, and how many are the user's.
    pub fn counts(&self) -> (usize, usize) {
        let users = self.user_rules().count();
        (self.rules.len() - users, users)
    }
}

impl Policy {
    /// The rules as they are saved. [`super::InForce`] has those that are in force.
    pub fn load(home: &Home) -> Result<Self> {
        Self::with_user_rules(&TomlFile::read(&home.file(USER_FILE))?)
    }

    pub fn with_user_rules(source: &TomlFile) -> Result<Self> {
        let mut policy = LOADED.as_ref().map_err(Clone::clone)?.policy.clone();
        let mut file: UserFile = source.parse()?;
        for rule in &mut file.rule {
            let line = source.line(rule.span().start);
            let rule = rule.get_mut();
            rule.user_line = Some(line);
            if rule.tool.is_empty() && (rule.has_context() || !rule.kinds.is_empty()) {
                rule.tool.push(ANY.to_owned());
            }
        }
        policy.settings = Settings::new(file.assets, &file.playtest);
        policy.add(source, file.rule)?;
        Ok(policy)
    }

    fn add(&mut self, source: &TomlFile, rules: Vec<Spanned<Rule>>) -> Result<()> {
        let (first, spans) = (
            self.rules.len(),
            Vec::from_iter(rules.iter().map(Spanned::span)),
        );
        self.rules
            .extend(rules.into_iter().map(Spanned::into_inner).map(Arc::new));
        for (rule, span) in self.rules().skip(first).zip(spans) {
            check_shape(rule)
                .and_then(|()| self.check_tools(rule))
                .and_then(|()| self.check_names(rule))
                .and_then(|()| check_examples(rule))
                .map_err(|why| source.problem(span, &why))?;
        }
        Ok(())
    }

    /// A rule for `Upload_Asset` would deny nothing. A generic bridge may really have that name.
    fn check_tools(&self, rule: &Rule) -> Fallible<()> {
        if rule.user_line.is_none() || rule.bridge == Some(BridgeKind::Generic) {
            return Ok(());
        }
        let built_in = self.rules().filter(|own| own.user_line.is_none());
        for known in built_in.flat_map(|own| &own.tool) {
            let near = |tool: &&String| *tool != known && tool.trim().eq_ignore_ascii_case(known);
            if let Some(tool) = rule.tool.iter().find(near) {
                return Err(format!("the tool is spelt `{known}`, not `{tool}`"));
            }
        }
        Ok(())
    }

    /// A misspelt argument or value would make a rule that never matches, or one that always does.
    fn check_names(&self, rule: &Rule) -> Fallible<()> {
        let related = |other: &&Rule| {
            rule.bridge.zip(other.bridge).is_none_or(|(a, b)| a == b)
                && rule.tool.iter().any(|tool| other.tool.contains(tool))
        };
        let rules: Vec<_> = self.rules().filter(related).collect();
        if rules.iter().all(|rule| rule.class.is_none()) {
            return Ok(());
        }
        let seen = Seen(&rules);
        let conditions = rule
            .when
            .keys()
            .chain(rule.unless.keys())
            .chain(&rule.only_if_listed);
        let mut named = conditions.chain(rule.checked().into_iter().flatten());
        if let Some(path) = named.find(|path| !seen.argument(path) && !seen.is_free_form(path)) {
            return Err(format!(
                "no rule for this tool lists `{path}` among its `arguments`"
            ));
        }
        for (path, condition) in rule.when.iter().chain(&rule.unless) {
            if let Some(value) = condition
                .values()
                .into_iter()
                .find(|value| !seen.value(path, value))
            {
                return Err(format!(
                    "no rule for this tool lists {value} among the `values` of `{path}`"
                ));
            }
        }
        match rule
            .matches
            .iter()
            .find_map(|example| seen.first_unseen(example))
        {
            Some(unseen) => Err(format!("an example uses {unseen}, which no rule lists")),
            None => Ok(()),
        }
    }
}

fn check_shape(rule: &Rule) -> Fallible<()> {
    let any = |names: &[String]| names.iter().any(|name| name == ANY);
    let is = |class| rule.class == Some(class);
    let users = rule.user_line.is_some();
    let allows = rule.decision == Some(Decision::Allow);
    let classifies = rule.class.is_some()
        || !rule.values.is_empty()
        || !rule.arguments.is_empty()
        || rule.has_checks();
    let faults = [
        (
            rule.tool.is_empty(),
            "a rule needs a `tool`, or one of `client`, `place`, `subtree`, `removes` and `changes`",
        ),
        (rule.reason.trim().is_empty(), "`reason` cannot be empty"),
        (
            rule.class.is_none()
                && rule.decision.is_none()
                && (rule.timeout.is_none() || classifies),
            "a rule needs a `class` or a `decision`",
        ),
        (
            rule.is_demand() && rule.timeout.is_some(),
            "a rule with a `timeout` can match only on the tool and its arguments; put the \
             `timeout` in a separate rule",
        ),
        (
            users && (rule.localhost || !rule.only_if_listed.is_empty()),
            "only built-in rules can have `localhost` or `only_if_listed`",
        ),
        (
            rule.is_demand() && !users,
            "only a user's rule can allow, or match on a client, a place, a subtree or a size",
        ),
        (
            rule.is_demand() && classifies,
            "a rule that allows, or matches on a client, a place, a subtree or a size, cannot \
             also classify the tool; do that in a separate rule",
        ),
        (
            !allows && !rule.kinds.is_empty(),
            "`kinds` needs `decision = \"allow\"`",
        ),
        (
            users && rule.control.is_some(),
            "only built-in rules can have `control`",
        ),
        (
            allows && rule.is_fence(),
            "a rule with a subtree or a size can only ask or deny; to ask less often, give a \
             higher number",
        ),
        (
            !rule.subtree.is_empty() && rule.sizes().next().is_some(),
            "a rule can have a subtree or a size, but not both",
        ),
        (
            is(Class::Unknown) || is(Class::Admin),
            "`class` must be `read` or `write`",
        ),
        (
            is(Class::Write) && rule.scope.is_none(),
            "a write needs a `scope`: session, place or external",
        ),
        (
            match rule.scope {
                Some(Scope::Session) => !is(Class::Write) && !is(Class::Luau),
                Some(_) => !is(Class::Write),
                None => false,
            },
            "only a write can have a `scope`",
        ),
        (
            rule.class.is_some() && rule.bridge.is_none(),
            "a rule with a `class` needs a `bridge`: chrrxs, official, native or generic",
        ),
        (
            any(&rule.tool)
                && ((allows && rule.kinds.is_empty())
                    || rule.class.is_some()
                    || !rule.arguments.is_empty()
                    || !rule.values.is_empty()),
            "a rule for every tool can only ask or deny",
        ),
        (
            rule.tool
                .iter()
                .any(|tool| tool != ANY && tool.contains(ANY)),
            "`*` means every tool, and cannot be part of a name; list the names instead",
        ),
        (
            any(&rule.arguments) && rule.bridge != Some(BridgeKind::Generic),
            "only a generic bridge's tool can take any argument",
        ),
        (
            users && (is(Class::Luau) || rule.code.is_some() || rule.record.is_some()),
            "only built-in rules can guard Luau or record a write; use class `write`",
        ),
        (
            users && (rule.shows_script.is_some() || rule.replaces_script.is_some()),
            "only built-in rules can say that a tool shows or replaces a script",
        ),
        (
            rule.replaces_script.is_some() && rule.record.is_none(),
            "`replaces_script` needs a `record`, which reads the script",
        ),
        (
            is(Class::Luau) != rule.code.is_some(),
            "class `luau` and `code` go together",
        ),
        (
            rule.record.is_some() && !is(Class::Write),
            "only a write has a `record`",
        ),
        (
            !users
                && (rule.matches.is_empty()
                    || (rule.is_conditional() && rule.not_matches.is_empty())),
            "a built-in rule needs `matches`, and with a condition also `not_matches`",
        ),
    ];
    let fault = faults.iter().find(|(found, _)| *found);
    fault.map_or(Ok(()), |&(_, why)| Err(why.to_owned()))
}

fn check_examples(rule: &Rule) -> Fallible<()> {
    let shown = |example: &Arguments| Value::Object(example.clone());
    for (examples, wanted, wrong) in [
        (&rule.matches, true, "does not match"),
        (&rule.not_matches, false, "matches"),
    ] {
        for example in examples {
            let matched = Classification::empty()
                .gather(rule, example)
                .map_err(|why| format!("the example {} fails: {why}", shown(example)))?;
            if matched != wanted {
                return Err(format!("this rule {wrong} its example {}", shown(example)));
            }
        }
    }
    Ok(())
}
