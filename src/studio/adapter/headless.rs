//! The built-in headless Studio, run as a bridge of its own for `placeguard mcp --place`.
//! Our plugin has the same dialect, and lists and evaluates by its own socket.

use serde_json::{Value, json};

use super::interface::{Adapter, EDIT, Evaluation, Route};
use crate::model::{Arguments, Call, Window};
use crate::problem::Problem;
use crate::rpc::{ToolResult, object, text_at};
use crate::studio::runtime::{Dialect, Fault, Paths, Results};

pub struct Headless;

impl Adapter for Headless {
    fn dialect(&self) -> Dialect {
        Dialect {
            paths: Paths::Native,
            results: Results::Native,
        }
    }

    fn listing_tool(&self) -> Option<&'static str> {
        None
    }

    fn windows(&self, _listing: &Value) -> Vec<Window> {
        Vec::new()
    }

    fn studio_argument(&self) -> &'static str {
        "studio"
    }

    fn route_to(&self, data_model: &str) -> Route {
        Route {
            tool: "headless_evaluate".to_owned(),
            data_model: data_model.to_owned(),
        }
    }

    fn route_of(&self, _call: &Call) -> Result<Route, Problem> {
        Ok(self.route_to(EDIT))
    }

    fn evaluation(&self, _route: &Route, code: String) -> Arguments {
        object(json!({ "code": code }))
    }

    fn returned(&self, reply: &ToolResult) -> Result<String, Fault> {
        let body = reply.json().unwrap_or_default();
        match text_at(&body, "error") {
            None if !reply.is_error => Ok(text_at(&body, "value").unwrap_or_default().to_owned()),
            error => Err(Fault::Lost(Problem::new(
                error.map_or(reply.joined_text(), String::from),
            ))),
        }
    }

    /// It has no tools that a client calls, so there is no reply to restore.
    fn unwrapped(&self, _route: &Route, reply: ToolResult, _ended: Evaluation) -> ToolResult {
        reply
    }
}
