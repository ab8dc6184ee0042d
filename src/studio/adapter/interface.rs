//! What every bridge's adapter provides.

use crate::model::{Arguments, Call, Window};
use crate::problem::Problem;
use crate::rpc::ToolResult;
use crate::studio::runtime::{Dialect, Fault};

pub const EDIT: &str = "edit";

/// The way into one Luau VM of a Studio.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Route {
    pub tool: String,
    /// `edit`, `server`, `client` or `client-N`.
    pub data_model: String,
}

/// How the caller's code ended, in the terms that a bridge reports.
pub struct Evaluation<'a> {
    pub value: Result<Option<&'a str>, &'a str>,
    pub output: &'a [String],
}

/// What a bridge says of a job that outlasts its call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JobState {
    Running,
    Ended,
    Failed(String),
    /// The bridge no longer knows it. Studio may still be at work.
    Forgotten,
    /// Studio was not reached, so this says nothing of the job.
    Unreached,
}

pub trait Adapter: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// The tool that lists the open Studios; `None` where there is always exactly one.
    fn listing_tool(&self) -> Option<&'static str>;

    fn windows(&self, listing: &serde_json::Value) -> Vec<Window>;

    /// The argument that names a Studio.
    fn studio_argument(&self) -> &'static str;

    /// Whether an id stays with one Studio window for as long as that is open.
    fn names_one_window(&self, _id: &str) -> bool {
        true
    }

    /// In builds where a tool picks the Studio for all later calls, that tool.
    fn switching_tool(&self) -> Option<&'static str> {
        None
    }

    /// Whether a tool starts and stops Studios, and so is for none unless it names one.
    fn manages_studios(&self, _tool: &str) -> bool {
        false
    }

    /// How many of a playtest's clients it can tell apart, if not all.
    fn most_clients(&self) -> Option<usize> {
        None
    }

    /// The call with which it starts a solo playtest, if its Luau may be kept from that.
    fn play_button(&self) -> Option<(&'static str, Arguments)> {
        None
    }

    /// The usual route into a DataModel.
    fn route_to(&self, data_model: &str) -> Route;

    /// The route that a call of one of the bridge's own Luau tools takes.
    fn route_of(&self, call: &Call) -> Result<Route, Problem>;

    /// The arguments that run `code` along a route.
    fn evaluation(&self, route: &Route, code: String) -> Arguments;

    /// The string that a chunk of ours returned.
    fn returned(&self, reply: &ToolResult) -> Result<String, Fault>;

    /// The reply that the bridge would have given for the caller's code, had it not been wrapped.
    fn unwrapped(&self, route: &Route, reply: ToolResult, ended: Evaluation) -> ToolResult;

    /// Whether the bridge has only given up waiting, while Studio may still be at work.
    fn gave_up(&self, _reply: &ToolResult) -> bool {
        false
    }

    /// The id of the request that it has given up on, where only its error's text has that.
    fn abandoned_request(&self, _reply: &ToolResult) -> Option<String> {
        None
    }

    /// The tool that waits for a job which outlasts its call.
    fn job_tool(&self) -> Option<&'static str> {
        None
    }

    /// The argument that makes that tool wait, in builds that list it, and its value.
    fn job_wait(&self) -> Option<(&'static str, u64)> {
        None
    }

    fn job_state(&self, _report: &ToolResult) -> JobState {
        JobState::Forgotten
    }
}

pub(super) fn argument<'a>(call: &'a Call, name: &str) -> Option<&'a str> {
    call.arguments
        .get(name)?
        .as_str()
        .filter(|value| !value.is_empty())
}
