//! Plain types that every other module shares. `plugin/runtime` uses the same nouns.

/// Shows a unit enum by its JSON name, so that text and JSON output use one word for one thing.
macro_rules! display_as_serialized {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}

mod approval;
mod call;
mod change;
mod clock;
mod evidence;
mod grant;
pub mod numbered;
mod portion;
mod preflight;
mod record;
mod seen;
mod shared_text;
mod target;
mod value;
mod version;
mod window;

pub use approval::{ApprovalScope, Preview};
pub use call::{
    Arguments, BridgeKind, Call, Class, Mode, PERSON, SHELL, SHELL_ENTRY, SYNC_ENTRY, Scope,
    asks_dry_run,
};
pub use change::{Change, Field, Forward, Receipt, Subtree};
pub use clock::now;
pub use evidence::{Evidence, EvidenceSource};
pub use grant::Grant;
pub use portion::{Portion, Units};
pub use preflight::{DestinationKind, Named, Preflight};
pub use record::{Decision, Intent, Outcome, Place, Record, Settlement, Undoable, fresh_id};
pub use seen::{Excerpt, Outline, PathPattern, ScriptPath, SeenScripts, SeenText};
pub use shared_text::SharedText;
pub use target::{Segment, SegmentData, Target};
pub use value::Value;
pub use version::{VERSION, this_version};
pub use window::Window;
