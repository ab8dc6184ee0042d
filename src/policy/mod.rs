//! What a call is, by the rules in `policy/` and the user's `rules.toml`. See `docs/reference/policy.md`.

mod allowance;
mod catalogue;
mod classification;
mod classify;
mod condition;
mod decide;
mod demand;
mod in_force;
mod listing;
mod load;
mod loosening;
pub mod novelty;
mod permissions;
mod protected;
mod recording;
mod rule;
mod scripts;
mod seen;
mod selector;
mod settings;
mod subtree;

pub use allowance::{Allowance, Allowances, Cause};
pub use catalogue::Catalogue;
pub use classification::{Classification, LuauArguments, UNGUARDED_RULE};
pub use decide::decide;
pub use in_force::{Hold, InForce, KEPT_FILE};
pub use listing::hide_new;
pub use load::{Policy, detect};
pub use permissions::{Coverage, Members, Permission, Permissions, Withheld};
pub use protected::{Limit, ProtectedPaths, REMOVES, SIZE_RULE, Source, Zone};
pub use recording::{Recording, Search};
pub use rule::{Control, USER_FILE};
pub use scripts::ShowsScript;
pub use selector::StudioSelector;
pub use subtree::Subtree;
