//! Whether new rules let anything through that the old ones did not. Where that is hard to tell,
//! the answer is yes: it costs a person one confirmation.

use super::Policy;
use super::classify::strictness;
use super::condition::Condition;
use super::decide::stricter;
use super::rule::{ANY, Rule};
use super::seen::Seen;
use crate::model::{BridgeKind, Class, Decision, Scope};

const BRIDGES: [BridgeKind; 4] = [
    BridgeKind::Chrrxs,
    BridgeKind::Official,
    BridgeKind::Native,
    BridgeKind::Generic,
];

impl Policy {
    /// Each way in which `new` is looser than these rules, in words that read on from "It ".
    pub fn loosenings(&self, new: &Self) -> Vec<String> {
        let mut ways = Vec::new();
        for rule in new.user_rules() {
            let (line, what) = (rule.user_line.unwrap_or_default(), describe(rule));
            if rule.decision == Some(Decision::Allow) && !self.any_does(rule, allows_as_much) {
                ways.push(format!("allows {what} without asking (line {line})"));
            } else if self.is_raised_by(rule) {
                ways.push(format!(
                    "raises the threshold for asking to {what} (line {line})"
                ));
            } else if self.is_widened_by(rule) {
                let class = rule.scope.map(|scope| scope.to_string());
                let class = class.or(rule.class.map(|class| class.to_string()));
                let class = class.unwrap_or_else(|| "known".to_owned());
                ways.push(format!("classifies {what} as {class} (line {line})"));
            }
        }
        for rule in self.user_rules() {
            let (what, reason) = (describe(rule), &rule.reason);
            if rule.objects() && !new.keeps(rule) {
                let verb = match rule.decision {
                    Some(Decision::Deny) => "denies",
                    _ => "asks about",
                };
                ways.push(format!("no longer {verb} all of {what} (\"{reason}\")"));
            } else if new.is_looser_without(rule) {
                ways.push(format!("no longer classifies {what} as it did"));
            }
        }
        ways.extend(self.settings.loosenings(&new.settings));
        ways
    }

    /// Adds what `new` asks about or denies and these rules do not, and says if there was any.
    pub(super) fn tighten(&mut self, new: &Self) -> bool {
        let more = new.user_rules().filter(|rule| {
            rule.objects() && !self.is_raised_by(rule) && !self.any_does(rule, demands_as_much)
        });
        let more = Vec::from_iter(more.map(Rule::decision_alone));
        let settings = self.settings.and(&new.settings);
        let tightened = !more.is_empty() || settings != self.settings;
        self.rules.extend(more.into_iter().map(Into::into));
        self.settings = settings;
        tightened
    }

    /// Whether the user's rules do all that `rule` does, one of them alone or several between them.
    fn any_does(&self, rule: &Rule, does: fn(&Rule, &Rule) -> bool) -> bool {
        let mut own = self.user_rules();
        own.any(|own| reaches(own, rule) && does(own, rule))
            || parts(rule).is_some_and(|parts| parts.iter().all(|part| self.any_does(part, does)))
    }

    fn keeps(&self, rule: &Rule) -> bool {
        // With a raised threshold gone, the built-in one is back, unless a higher one is left.
        let is_back = |size| {
            size >= self.size.count && self.user_rules().all(|own| own.own_size() <= Some(size))
        };
        self.any_does(rule, demands_as_much)
            || (rule.changes.is_none() && rule.own_size().is_some_and(is_back))
    }

    fn is_raised_by(&self, rule: &Rule) -> bool {
        rule.own_size() > Some(self.size.count)
            && !self.any_does(rule, |own, rule| own.own_size() >= rule.own_size())
    }

    /// Whether `rule` could take a call out of `unknown`, or into a class that asks less.
    fn is_widened_by(&self, rule: &Rule) -> bool {
        if denies_all_that_it_lists(rule) {
            return false;
        }
        let mild = rule.class == Some(Class::Read) || rule.scope == Some(Scope::Session);
        let as_mild =
            |own: &Rule, rule: &Rule| own.class.is_some() && strictness(own) <= strictness(rule);
        let lists_more = |rules: Vec<&Rule>| {
            let seen = Seen(&rules);
            let mut paths = rule.arguments.iter().chain(rule.values.keys());
            let mut lists = rule.values.iter();
            paths.any(|path| !seen.argument(path) && !seen.is_free_form(path))
                || lists.any(|(path, list)| list.iter().any(|value| !seen.value(path, value)))
        };
        (mild && !self.any_does(rule, as_mild)) || self.beside(rule).any(lists_more)
    }

    /// A tool that no rule classifies any more is unknown, which is no looser. One that is still
    /// known may have lost its strictest class, or the list that held an argument to some values.
    fn is_looser_without(&self, rule: &Rule) -> bool {
        let as_strict = |own: &Rule, rule: &Rule| {
            let mut lists = rule.checked().into_iter().zip(own.checked());
            strictness(own) >= strictness(rule)
                && own.once >= rule.once
                && own.starts_playtest >= rule.starts_playtest
                && lists.all(|(old, new)| all_in(old, new))
        };
        let weighty = rule.class == Some(Class::Write) || rule.has_checks();
        let mut known = self.beside(rule);
        known.any(|rules| {
            let seen = Seen(&rules);
            let unlisted = |path: &String| {
                seen.argument(path) && rules.iter().all(|own| !own.values.contains_key(path))
            };
            let opened = |path: &String| seen.is_free_form(path);
            rules.iter().any(|own| own.class.is_some())
                && ((weighty && !self.any_does(rule, as_strict))
                    || rule.values.keys().any(unlisted)
                    || rule.arguments.iter().chain(rule.values.keys()).any(opened))
        })
    }

    /// For each tool that `rule` names, on each of its bridges, the rules here.
    fn beside<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = Vec<&'a Rule>> {
        let bridges = BRIDGES.into_iter();
        let bridges = bridges.filter(|&bridge| rule.bridge.is_none_or(|own| own == bridge));
        bridges.flat_map(move |bridge| {
            let tools = rule.tool.iter();
            tools.map(move |tool| self.rules_for(bridge, tool))
        })
    }
}

fn all_in(these: &[String], those: &[String]) -> bool {
    these.iter().all(|one| those.contains(one))
}

/// Whether `wide` matches every call that `narrow` does.
fn reaches(wide: &Rule, narrow: &Rule) -> bool {
    let takes_in = |wide: &[String], narrow: &[String]| {
        wide.is_empty() || (!narrow.is_empty() && all_in(narrow, wide))
    };
    let (mut when, mut unless) = (wide.when.iter(), wide.unless.iter());
    (wide.bridge.is_none() || wide.bridge == narrow.bridge)
        && (wide.tool.iter().any(|tool| tool == ANY) || all_in(&narrow.tool, &wide.tool))
        && takes_in(&wide.client, &narrow.client)
        && takes_in(&wide.place, &narrow.place)
        && when.all(|(path, own)| narrow.when.get(path).is_some_and(|it| it.implies(own)))
        && unless.all(|(path, own)| narrow.unless.get(path).is_some_and(|it| own.implies(it)))
}

fn allows_as_much(wide: &Rule, narrow: &Rule) -> bool {
    wide.decision == Some(Decision::Allow)
        && wide.kinds.is_empty() == narrow.kinds.is_empty()
        && wide.kinds.and(narrow.kinds) == narrow.kinds
}

fn demands_as_much(wide: &Rule, narrow: &Rule) -> bool {
    let (mut subtrees, mut sizes) = (narrow.subtree.iter(), narrow.sizes());
    let spans = match (wide.is_fence(), narrow.is_fence()) {
        (false, false) => true,
        // Who approves a call is not told of a subtree or a size, so only a denial covers those.
        (false, true) => wide.decision == Some(Decision::Deny),
        (true, false) => false,
        (true, true) => {
            subtrees.all(|inner| wide.subtree.iter().any(|outer| outer.holds(inner)))
                && sizes.all(|(verb, most)| wide.sizes().any(|own| own.0 == verb && own.1 <= most))
        }
    };
    let decisions = wide.decision.zip(narrow.decision);
    spans && decisions.is_some_and(|(wide, narrow)| stricter(wide, narrow) == wide)
}

/// A rule for each item of the first of its lists that has several.
fn parts(rule: &Rule) -> Option<Vec<Rule>> {
    fn split<T>(rule: &Rule, list: fn(&mut Rule) -> &mut Vec<T>) -> Option<Vec<Rule>> {
        let mut rest = rule.clone();
        let items = Some(std::mem::take(list(&mut rest))).filter(|items| items.len() > 1)?;
        let parts = items.into_iter().map(|item| {
            let mut part = rest.clone();
            list(&mut part).push(item);
            part
        });
        Some(parts.collect())
    }
    split(rule, |rule| &mut rule.tool)
        .or_else(|| split(rule, |rule| &mut rule.subtree))
        .or_else(|| split(rule, |rule| &mut rule.client))
        .or_else(|| split(rule, |rule| &mut rule.place))
}

/// As the rules that `policy accept --as deny` writes do.
fn denies_all_that_it_lists(rule: &Rule) -> bool {
    let mut paths = rule.arguments.iter().chain(rule.values.keys());
    let covered = match Vec::from_iter(&rule.when).as_slice() {
        [] => true,
        [(root, Condition::Present(true))] => {
            paths.all(|path| path == *root || path.starts_with(&format!("{root}.")))
        }
        [(root, condition)] => {
            let mut values = rule.values.values().flatten();
            rule.arguments.is_empty()
                && paths.all(|path| path == *root)
                && values.all(|value| condition.values().contains(&value))
        }
        _ => false,
    };
    // A class would outlast the denial, and who confirms the end of that is not told of it.
    rule.decision == Some(Decision::Deny)
        && rule.class.is_none()
        && rule.unless.is_empty()
        && covered
}

fn describe(rule: &Rule) -> String {
    let tools = Vec::from_iter(rule.tool.iter().map(|tool| match tool.as_str() {
        ANY => "every tool",
        named => named,
    }));
    let subtrees = rule.subtree.iter().map(|own| own.path.clone());
    let sizes = rule
        .sizes()
        .map(|(verb, count)| format!("a call that {verb} {count} instances"));
    let mut words = match rule.is_fence() {
        true => Vec::from_iter(subtrees.chain(sizes)).join(", "),
        false => tools.join(", "),
    };
    if !rule.kinds.is_empty() {
        let lets = Vec::from_iter(rule.kinds.iter().map(|kind| kind.lets.as_str()));
        words += &format!(" to {},", lets.join(", and to "));
    }
    let conditions = rule.when.iter().map(|(path, own)| format!("{path} {own}"));
    let exceptions = rule
        .unless
        .iter()
        .map(|(path, own)| format!("{path} {own}"));
    let arguments = rule.arguments.iter().chain(rule.values.keys()).cloned();
    for (word, list) in [
        ("when", conditions.collect()),
        ("unless", exceptions.collect()),
        ("with", arguments.collect()),
        ("for", rule.client.clone()),
        ("in", rule.place.clone()),
    ] {
        let list: Vec<String> = list;
        if !list.is_empty() {
            words += &format!(" {word} {}", list.join(", "));
        }
    }
    words
}
