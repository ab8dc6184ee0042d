//! MCP as clients and bridges see it, over stdio and HTTP.

mod conformance;
pub mod drift;
mod eras;
mod gate;
mod http;
mod limits;
mod mode_news;
mod passing;
mod prompts;
pub mod rig;
mod rules;
mod sdks;
mod standing;
mod supervision;
pub mod web;
