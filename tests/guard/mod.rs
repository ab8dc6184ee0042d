//! The Luau runtime and its guard, on the headless Studio. What a call did is judged by the
//! engine's own dump, never by the runtime.

pub mod corpus;
mod rig;

mod asking;
mod attributes;
mod bulk;
mod carriers;
mod compact;
mod differential;
mod editing;
mod environments;
mod game;
mod growth;
mod inspections;
mod limits;
mod methods;
pub mod mixed;
mod order;
mod others;
mod pauses;
mod programs;
mod protocol;
mod queries;
pub mod random;
mod recorded;
mod redo;
mod reference;
mod routes;
mod saved_files;
mod side_effects;
mod syntax;
mod terrain;
mod tools;
mod twins;
mod undo;
mod unreadable;
mod welds;
mod workloads;
