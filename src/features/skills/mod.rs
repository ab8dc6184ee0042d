//! Skills: named Luau programs, with the permissions that they declare. See `docs/reference/skills.md`.

pub mod admin;
mod built_in;
mod name;
mod preflight;
mod report;
mod skill;
mod store;
mod tool;

pub use name::Name;
pub use preflight::{Need, preflight};
pub use report::{Details, Summary};
pub use skill::{Skill, read_source};
pub use store::{By, Deed, Store};
pub use tool::SkillsTool;
