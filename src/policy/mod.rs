//! What a call is, by the rules in `policy/` and the user's `rules.toml`. See `docs/policy.md`.

mod aim;
mod catalogue;
mod classify;
mod condition;
mod decide;
mod demand;
mod fence;
mod in_force;
mod load;
mod loosening;
pub mod novelty;
mod permissions;
mod recording;
mod rule;
mod seen;
mod settings;
mod subtree;

pub use aim::StudioSelector;
pub use catalogue::Catalogue;
pub use classify::{Classification, LuauArguments, UNGUARDED_RULE};
pub use decide::decide;
pub use fence::{Limit, ProtectedPaths, SIZE_RULE, Source, Zone};
pub use in_force::{Hold, InForce, KEPT_FILE};
pub use load::{USER_FILE, detect};
pub use permissions::{Coverage, Members, Permission, Permissions, Withheld};
pub use recording::{Recording, Search};

use self::rule::Rule;
use self::settings::Settings;
use crate::model::{BridgeKind, Decision};

/// The built-in rules and the user's, all checked.
#[derive(Debug, Clone)]
pub struct Policy {
    /// The built-in ones come first.
    rules: Vec<Rule>,
    /// The built-in threshold.
    size: Limit,
    settings: Settings,
}

impl Policy {
    /// The rules that go by a call of this tool alone.
    fn rules_for(&self, bridge: BridgeKind, tool: &str) -> Vec<&Rule> {
        let rules = self.rules.iter();
        let fits = |rule: &&Rule| rule.covers(bridge, tool) && !rule.is_demand();
        rules.filter(fits).collect()
    }

    fn user_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.user_line.is_some())
    }

    /// Whether nothing in it is the user's.
    fn is_bare(&self) -> bool {
        self.user_rules().next().is_none() && self.settings == Settings::default()
    }

    /// Whether it lets through anything that the built-in rules know, and would stop.
    fn lifts_built_in_rules(&self) -> bool {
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
