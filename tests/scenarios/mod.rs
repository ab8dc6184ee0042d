//! End-to-end scenarios: an MCP client, placeguard, a bridge with its plugin, and a Studio.

/// Runs each scenario over the real chrrxs bridge and over the double of the official one.
macro_rules! on_both_bridges {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            use crate::scenarios::rig::{Bridge, OFFICIAL};

            #[test]
            #[ignore = "needs Node 22 and the chrrxs bridge"]
            fn chrrxs() {
                super::$scenario(Bridge::Chrrxs);
            }

            #[test]
            fn official() {
                super::$scenario(OFFICIAL);
            }
        }
    )+};
}

mod approvals;
mod chrrxs;
pub mod chrrxs_later;
pub mod corpora;
mod doubt;
mod first_edit;
mod luau;
mod masked;
mod official;
mod pauses;
mod races;
pub mod rig;
pub mod rules;
mod scripts;
mod studios;
mod undo;
mod unseen;
