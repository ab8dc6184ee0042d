//! The user's rules that go by more than a call's tool and arguments, and those that allow. They
//! have their say last, once the call has its class and its Studio is known.

use super::allowance::Allowances;
use super::classification::Demand;
use super::decide::{decide, stricter};
use super::protected::{Limit, ProtectedPaths, SIZE_RULE, Zone};
use super::rule::Rule;
use super::{Classification, Policy, StudioSelector, UNGUARDED_RULE};
use crate::model::{BridgeKind, Call, Class, Decision, Mode};

impl Demand {
    /// `entry` is the name that the client was started under. The name that it declares could be
    /// any, and so counts only against it.
    pub fn of(rule: &Rule, call: &Call, entry: Option<&str>) -> Option<Self> {
        let names = |name: &str| rule.client.contains(&name.to_lowercase());
        let proven = rule.client.is_empty() || entry.is_some_and(names);
        let source = rule.source(call.bridge, &call.tool)?;
        if !(proven || rule.objects() && names(&call.client)) {
            return None;
        }
        let zones = rule.subtree.iter();
        let limits = rule.sizes().map(|(verb, count)| Limit {
            verb,
            count,
            source: source.clone(),
        });
        Some(Self {
            places: rule.place.clone(),
            zones: zones.map(|own| Zone::new(own, source.clone())).collect(),
            limits: limits.collect(),
            replaces_size: proven && rule.own_size().is_some(),
            kinds: rule.kinds,
            source,
        })
    }

    pub fn allows(&self) -> bool {
        self.source.decision == Decision::Allow
    }

    fn is_fence(&self) -> bool {
        !self.zones.is_empty() || !self.limits.is_empty()
    }
}

impl Policy {
    /// The subtrees that are protected there, from any client and any tool.
    pub fn zones(&self, selected: StudioSelector) -> ProtectedPaths {
        let here =
            |rule: &&Rule| rule.place.is_empty() || rule.place.iter().any(|own| selected.is(own));
        let zones = self.user_rules().filter(here).flat_map(|rule| {
            // A user's rule has the same id for every tool.
            let source = rule.source(BridgeKind::Generic, "");
            let subtrees = rule.subtree.iter();
            subtrees.filter_map(move |own| Some(Zone::new(own, source.clone()?)))
        });
        ProtectedPaths {
            zones: zones.collect(),
            limits: Vec::new(),
        }
    }

    /// The user's allows that do nothing for a tool: the line, the tool, and what the rule lacks.
    pub fn idle_allows(&self) -> Vec<(usize, &str, &'static str)> {
        let is_plain = |it: &&Rule| it.decision == Some(Decision::Allow) && it.kinds.is_empty();
        let idle = self.user_rules().filter(is_plain).flat_map(|rule| {
            rule.tool.iter().filter_map(move |tool| {
                let own = self.rules().filter(|own| {
                    own.tool.contains(tool) && rule.bridge.is_none_or(|it| own.bridge == Some(it))
                });
                let classes = Vec::from_iter(own.filter_map(|own| own.class));
                let lack = match classes.contains(&Class::Luau) {
                    _ if classes.is_empty() => "a rule gives it a class",
                    true if !classes.contains(&Class::Write) => {
                        "it says what the code may do, like `kinds = [\"store-reads\"]`"
                    }
                    _ => return None,
                };
                Some((rule.user_line?, tool.as_str(), lack))
            })
        });
        idle.collect()
    }
}

impl Classification {
    /// Whether a rule needs to know which Studio the call is for.
    pub fn awaits_place(&self) -> bool {
        self.demands.iter().any(|demand| !demand.places.is_empty())
    }

    /// Whether a rule would stop the call in some place, or hold it there for a person.
    pub fn bars_a_place(&self) -> bool {
        let bars = |it: &Demand| !(it.places.is_empty() || it.allows() || it.is_fence());
        self.demands.iter().any(bars)
    }

    /// With every rule applied, if that can be done without knowing where the call goes.
    #[must_use]
    pub fn settled(self) -> Self {
        match self.awaits_place() {
            true => self,
            false => self.at(StudioSelector::Nowhere),
        }
    }

    /// With every rule applied, for a call that goes there.
    #[must_use]
    pub fn at(mut self, selected: StudioSelector) -> Self {
        let unguarded = self.rule == UNGUARDED_RULE;
        let (mut allow, mut objected) = (None, false);
        for demand in std::mem::take(&mut self.demands) {
            let anywhere = demand.places.is_empty();
            let unknown = !anywhere && matches!(selected, StudioSelector::Unknown);
            if unknown && !demand.is_fence() {
                let why = "The rule cannot be applied to this call: the rule is for certain \
                    places, and this bridge does not say which place a call goes to.";
                self.raise(Decision::Deny, &demand.source.rule, why.to_owned());
            } else if !(anywhere || unknown || demand.places.iter().any(|own| selected.is(own))) {
                continue;
            } else if demand.is_fence() {
                self.enclose(demand);
            } else if !demand.kinds.is_empty() {
                (self.allowed).extend(demand.kinds.grants(Some(&demand.source.rule)));
            } else if demand.allows() {
                if self.starts_playtest {
                    let kinds = Allowances::with_tool();
                    self.allowed.extend(kinds.grants(Some(&demand.source.rule)));
                }
                allow = allow.or(Some(demand.source.rule));
            } else {
                objected = true;
                // That there is no guard matters more to who is asked than any rule's reason.
                if !unguarded || demand.source.decision == Decision::Deny {
                    let source = demand.source;
                    self.raise(source.decision, &source.rule, source.reason);
                }
            }
        }
        if objected {
            self.allowed.clear();
        }
        self.protected.sort();
        let unseen = unguarded || self.unrecorded || self.class == Class::Unknown;
        if unseen && let Some(zone) = self.protected.zones.first().cloned() {
            self.meet_unseen(&zone, unguarded);
        } else if self.class == Class::Write
            && !(objected || unguarded)
            && decide(&self, Mode::Edit) == Decision::Ask
        {
            self.allowed_by = allow;
        }
        self
    }

    /// For what is no agent's own wish: a person's undo, or taking a refused change back. There is
    /// nobody else to ask, and only a plain denial still binds it.
    #[must_use]
    pub fn unprotected(mut self) -> Self {
        self.demands.clear();
        if self.floor == Decision::Ask {
            self.floor = Decision::Allow;
        }
        self.protected = ProtectedPaths::default();
        self
    }

    fn enclose(&mut self, demand: Demand) {
        if demand.replaces_size {
            let limits = &mut self.protected.limits;
            limits.retain(|limit| limit.source.rule != SIZE_RULE);
        }
        self.protected.zones.extend(demand.zones);
        self.protected.limits.extend(demand.limits);
    }

    /// A call that is known to change the place, and not known where, cannot be held to a zone.
    /// Of an unknown call not even that much is known, and a person is asked in any case.
    fn meet_unseen(&mut self, zone: &Zone, unguarded: bool) {
        let (path, source) = (&zone.path, &zone.source);
        if source.decision == Decision::Deny && (unguarded || self.unrecorded) {
            let why = format!(
                "placeguard cannot see what it would change, and {path} is protected. {} To \
                 change the rest of the place, use Luau without `--!unguarded`.",
                source.reason
            );
            self.raise(Decision::Deny, &source.rule, why);
        } else if self.floor != Decision::Deny {
            self.reason +=
                &format!(" placeguard cannot keep it out of {path}, which is protected.");
        }
    }

    fn raise(&mut self, decision: Decision, rule: &str, reason: String) {
        if stricter(self.floor, decision) != self.floor {
            (self.floor, self.rule, self.reason) = (decision, rule.to_owned(), reason);
        }
    }
}
