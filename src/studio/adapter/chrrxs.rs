//! The chrrxs bridge (`@chrrxs/robloxstudio-mcp`).

use serde_json::{Value, json};

use super::interface::{Adapter, EDIT, Evaluation, JobState, Route, argument};
use crate::model::{Arguments, Call, Window};
use crate::problem::Problem;
use crate::rpc::{ToolResult, object, text_at};
use crate::studio::runtime::{Dialect, Fault, Paths, Results};

const EXECUTE: &str = "execute_luau";
const EVAL_SERVER: &str = "eval_server_runtime";
const EVAL_CLIENT: &str = "eval_client_runtime";

/// How its errors begin when the code never started.
const NOT_STARTED: [&str; 3] = [
    "Compile error",
    "ModuleScript Source set failed",
    "eval_*_runtime requires",
];

pub struct Chrrxs;

impl Adapter for Chrrxs {
    fn dialect(&self) -> Dialect {
        Dialect {
            paths: Paths::Chrrxs,
            results: Results::Chrrxs,
        }
    }

    fn listing_tool(&self) -> Option<&'static str> {
        Some("get_connected_instances")
    }

    /// 3.x lists one row a Studio. 2.x lists one a DataModel, under `instanceId`, at times as a
    /// bare array.
    fn windows(&self, listing: &Value) -> Vec<Window> {
        let rows = listing.get("instances").unwrap_or(listing).as_array();
        let mut windows: Vec<Window> = Vec::new();
        for row in rows.into_iter().flatten() {
            let Some(id) = text_at(row, "id").or(text_at(row, "instanceId")) else {
                continue;
            };
            if windows.iter().all(|window| window.id != id) {
                windows.push(Window {
                    id: id.to_owned(),
                    name: text_at(row, "placeName").unwrap_or(id).to_owned(),
                    place_id: row.get("placeId").and_then(Value::as_u64).unwrap_or(0),
                    aliases: group_members(listing, row),
                });
            }
        }
        windows
    }

    fn studio_argument(&self) -> &'static str {
        "instance_id"
    }

    fn manages_studios(&self, tool: &str) -> bool {
        tool == "manage_instance"
    }

    /// 2.x names a Studio for its place, and two can have one place open.
    fn names_one_window(&self, id: &str) -> bool {
        !id.starts_with("place:") && !id.starts_with("anon:")
    }

    fn route_to(&self, data_model: &str) -> Route {
        let data_model = if data_model == "client" {
            "client-1"
        } else {
            data_model
        };
        Route {
            tool: EXECUTE.to_owned(),
            data_model: data_model.to_owned(),
        }
    }

    /// The runtime sends many requests for one call, so the bridge's choice of a VM is made here.
    fn route_of(&self, call: &Call) -> Result<Route, Problem> {
        let named = argument(call, self.studio_argument()).and_then(role_in);
        let data_model = match (call.tool.as_str(), argument(call, "target"), named) {
            (EVAL_SERVER, ..) => "server",
            (_, Some(target), _) => target,
            (EVAL_CLIENT, None, Some(client)) if client != "server" => client,
            (EVAL_CLIENT, ..) => "client-1",
            // 3.1.5 would run it in the place, and later versions in the playtest.
            (_, None, Some(role)) => {
                let cause =
                    format!("`instance_id` names a playtest's {role}, and there is no `target`.");
                let hint = format!("Add `target`: \"{role}\", or \"edit\" for the place itself.");
                return Err(Problem::new(cause).hint(hint));
            }
            (_, None, None) => EDIT,
        };
        Ok(Route {
            tool: call.tool.clone(),
            data_model: data_model.to_owned(),
        })
    }

    fn evaluation(&self, route: &Route, code: String) -> Arguments {
        let mut arguments = Arguments::from_iter([("code".to_owned(), code.into())]);
        if route.tool != EVAL_SERVER {
            arguments.insert("target".to_owned(), route.data_model.clone().into());
        }
        arguments
    }

    fn returned(&self, reply: &ToolResult) -> Result<String, Fault> {
        let body = reply.json().unwrap_or_default();
        let value = text_at(&body, "returnValue").or(text_at(&body, "result"));
        if let (Some(value), false) = (value, reply.is_error) {
            return Ok(value.to_owned());
        }
        let error = text_at(&body, "error").unwrap_or_default();
        // A routing error comes with the list of instances.
        let not_run = body.get("instances").is_some()
            || text_at(&body, "outcome") == Some("not_executed")
            || text_at(&body, "bridge") == Some("missing")
            || NOT_STARTED.iter().any(|start| error.starts_with(start));
        let mut problem =
            Problem::new(format!("The bridge answered: {}", reply_text(reply, &body)));
        if body.get("instances") == Some(&json!([])) {
            problem = problem
                .hint("Ask the user to open the place in Studio, then send this call again.");
        }
        Err(if not_run {
            Fault::NotRun(problem)
        } else {
            Fault::Lost(problem)
        })
    }

    fn unwrapped(&self, route: &Route, mut reply: ToolResult, ended: Evaluation) -> ToolResult {
        let evaluates = [EVAL_SERVER, EVAL_CLIENT].contains(&route.tool.as_str());
        let (flag, value_key) = if evaluates {
            ("ok", "result")
        } else {
            ("success", "returnValue")
        };
        let mut body = object(reply.json().unwrap_or_default());
        body.insert(flag.to_owned(), ended.value.is_ok().into());
        match ended.value {
            Ok(Some(value)) => body.insert(value_key.to_owned(), value.into()),
            Ok(None) => body.shift_remove(value_key),
            Err(error) => {
                body.shift_remove(value_key);
                body.insert("error".to_owned(), error.into())
            }
        };
        body.insert("output".to_owned(), json!(ended.output));
        if !evaluates && ended.value.is_err() {
            body.insert("message".to_owned(), "Code execution failed".into());
        }
        let data = ToolResult::data(body.into());
        reply.content = data.content;
        reply.structured = data.structured;
        reply.is_error = ended.value.is_err();
        reply
    }

    fn gave_up(&self, reply: &ToolResult) -> bool {
        let body = reply.json().unwrap_or_default();
        let is_unknown = reply.is_error && text_at(&body, "outcome") == Some("unknown");
        is_unknown || self.abandoned_request(reply).is_some()
    }

    /// `generate_model` gives only a sentence: `Request timeout: ID; STAGE; unknown; …`.
    fn abandoned_request(&self, reply: &ToolResult) -> Option<String> {
        let body = reply.json().filter(|_| reply.is_error)?;
        let mut parts = text_at(&body, "error")?.split("; ");
        let (_, id) = parts.next()?.split_once(": ")?;
        (parts.nth(1)? == "unknown").then(|| id.to_owned())
    }

    fn job_tool(&self) -> Option<&'static str> {
        Some("get_request_status")
    }

    fn job_wait(&self) -> Option<(&'static str, u64)> {
        Some(("wait_ms", 60_000))
    }

    /// A request that the bridge has stopped waiting for goes on in Studio, and its result is kept.
    fn job_state(&self, report: &ToolResult) -> JobState {
        let body = report.json().unwrap_or_default();
        let response = body.get("response").unwrap_or(&body);
        match (text_at(&body, "state"), text_at(&body, "outcome")) {
            (Some("unknown"), _) => JobState::Forgotten,
            (_, Some("error" | "not_executed")) => JobState::Failed(report.joined_text()),
            (Some("settled"), _) => match text_at(response, "error") {
                Some(error) => JobState::Failed(error.to_owned()),
                None => JobState::Ended,
            },
            (None, None) => JobState::Unreached,
            _ => JobState::Running,
        }
    }
}

/// The id of a multiplayer test's server or client ends in its role.
fn role_in(id: &str) -> Option<&str> {
    let Some((head, number)) = id.rsplit_once("-client-") else {
        return id.ends_with("-server").then_some("server");
    };
    number.parse::<u32>().ok()?;
    id.get(head.len() + 1..)
}

/// The ids of the server and clients of a Studio's multiplayer test.
fn group_members(listing: &Value, row: &Value) -> Vec<String> {
    let groups = listing.get("multiplayerGroups").and_then(Value::as_array);
    let own = |group: &&Value| group.get("id") == row.get("multiplayerGroupId");
    let members = groups.into_iter().flatten().filter(own);
    let members = members.filter_map(|group| group.get("instances")?.as_object());
    members
        .flat_map(|members| members.keys().cloned())
        .collect()
}

fn reply_text(reply: &ToolResult, body: &Value) -> String {
    match (text_at(body, "error"), text_at(body, "message")) {
        (Some(error), Some(message)) => format!("{error} ({message})"),
        _ => reply.joined_text(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_2x_listing_gives_one_window_for_the_data_models_of_one_studio() {
        let listing = json!([
            { "instanceId": "place:7", "role": "edit", "placeId": 7, "isRunning": false },
            { "instanceId": "place:7", "role": "server", "placeId": 7, "isRunning": true },
            { "instanceId": "anon:c0de", "role": "edit", "placeId": 0, "isRunning": false },
        ]);
        let windows = Chrrxs.windows(&listing);
        let found: Vec<_> = windows
            .iter()
            .map(|window| (&*window.id, window.place_id))
            .collect();
        assert_eq!(found, [("place:7", 7), ("anon:c0de", 0)]);
    }
}
