//! Roblox's own MCP server, which is built into Studio.

use serde_json::{Value, json};

use super::interface::{Adapter, EDIT, Evaluation, JobState, Route, argument};
use crate::model::{Arguments, Call, Window};
use crate::problem::Problem;
use crate::rpc::{ToolResult, object, text_at};
use crate::studio::runtime::{Dialect, Fault, Paths, Results};

/// What its errors hold when the code never started.
const NOT_STARTED: [&str; 4] = [
    "`studio_id` is not connected",
    "missing the required `studio_id`",
    "datamodel is not available",
    "Failed to parse command code",
];

/// Said both when no Studio is open and when one died during the call.
const UNREACHABLE: &str = "Unable to reach Roblox Studio";

/// How it reports a job is not documented, so these are the words that a `status` may be…
const RUNNING: [&str; 8] = [
    "running",
    "pending",
    "queued",
    "polling",
    "processing",
    "progress",
    "timeout",
    "timed",
];
const FAILED: [&str; 3] = ["fail", "error", "cancel"];
const ENDED: [&str; 4] = ["succe", "complete", "finished", "done"];
/// …and those that a report with no such status may hold.
const STILL_RUNNING: [&str; 3] = ["still running", "in progress", "timed out"];
const NO_SUCH_JOB: [&str; 3] = ["no job", "not found", "unknown job"];

pub struct Official;

impl Adapter for Official {
    fn dialect(&self) -> Dialect {
        Dialect {
            paths: Paths::Official,
            results: Results::Official,
        }
    }

    fn listing_tool(&self) -> Option<&'static str> {
        Some("list_roblox_studios")
    }

    fn windows(&self, listing: &Value) -> Vec<Window> {
        let rows = listing.get("studios").unwrap_or(listing).as_array();
        rows.into_iter().flatten().filter_map(window).collect()
    }

    fn studio_argument(&self) -> &'static str {
        "studio_id"
    }

    fn switching_tool(&self) -> Option<&'static str> {
        Some("set_active_studio")
    }

    fn most_clients(&self) -> Option<usize> {
        Some(1)
    }

    fn play_button(&self) -> Option<(&'static str, Arguments)> {
        Some(("start_stop_play", object(json!({ "is_start": true }))))
    }

    fn route_to(&self, data_model: &str) -> Route {
        Route {
            tool: "execute_luau".to_owned(),
            data_model: data_model.to_lowercase(),
        }
    }

    fn route_of(&self, call: &Call) -> Result<Route, Problem> {
        Ok(self.route_to(argument(call, "datamodel_type").unwrap_or(EDIT)))
    }

    fn evaluation(&self, route: &Route, code: String) -> Arguments {
        let data_model = match route.data_model.as_str() {
            EDIT => "Edit",
            "server" => "Server",
            _ => "Client",
        };
        object(json!({ "code": code, "datamodel_type": data_model }))
    }

    fn returned(&self, reply: &ToolResult) -> Result<String, Fault> {
        let text = reply.joined_text();
        if !reply.is_error {
            return Ok(text);
        }
        let not_run = NOT_STARTED.iter().any(|phrase| text.contains(phrase));
        let problem = Problem::new(format!("The bridge answered: {text}"));
        Err(if not_run {
            Fault::NotRun(problem)
        } else {
            Fault::Lost(problem)
        })
    }

    /// It reports the first value alone, and no prints.
    fn unwrapped(&self, _route: &Route, mut reply: ToolResult, ended: Evaluation) -> ToolResult {
        reply.content.clear();
        reply.is_error = ended.value.is_err();
        reply.push_text(
            ended
                .value
                .map_or_else(|error| error, |value| value.unwrap_or("nil")),
        );
        reply
    }

    fn gave_up(&self, reply: &ToolResult) -> bool {
        reply.is_error && reply.joined_text().starts_with(UNREACHABLE)
    }

    fn job_tool(&self) -> Option<&'static str> {
        Some("wait_job_finished")
    }

    fn job_state(&self, report: &ToolResult) -> JobState {
        let (text, body) = (report.joined_text(), report.json().unwrap_or_default());
        let status = text_at(&body, "status").unwrap_or_default();
        let holds = |text: &str, words: &[&str]| {
            let text = text.to_lowercase();
            words.iter().any(|word| text.contains(word))
        };
        let was_routed = !NOT_STARTED.iter().any(|phrase| text.contains(phrase));
        match report.is_error {
            true if self.gave_up(report) || !was_routed => JobState::Unreached,
            _ if holds(status, &RUNNING) => JobState::Running,
            _ if holds(status, &FAILED) => JobState::Failed(text),
            false if holds(status, &ENDED) => JobState::Ended,
            _ if holds(&text, &STILL_RUNNING) => JobState::Running,
            true if holds(&text, &NO_SUCH_JOB) => JobState::Forgotten,
            true => JobState::Failed(text),
            false => JobState::Ended,
        }
    }
}

/// Older builds give the place's id only inside the name: `Lobby (placeId: 1)`.
fn window(row: &Value) -> Option<Window> {
    let id = text_at(row, "id")?;
    let title = text_at(row, "name").unwrap_or(id);
    let spelled = title
        .strip_suffix(')')
        .and_then(|title| title.rsplit_once(" (placeId: "));
    let (name, spelled_id) = spelled.unwrap_or((title, ""));
    let place_id = row
        .get("placeId")
        .and_then(|id| id.as_u64().or_else(|| id.as_str()?.parse().ok()));
    Some(Window {
        id: id.to_owned(),
        name: name.to_owned(),
        place_id: place_id.or(spelled_id.parse().ok()).unwrap_or(0),
        aliases: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_is_still_running_has_not_ended_however_that_is_put() {
        let state = |report: ToolResult| Official.job_state(&report);
        for running in [
            "The job is still running. Call again.",
            r#"{"status":"InProgress"}"#,
            r#"{"status":"ok","message":"Still running after 45 s"}"#,
        ] {
            assert_eq!(
                state(ToolResult::text(running)),
                JobState::Running,
                "{running}"
            );
        }
        let done = r#"{"status":"success","prompt":"a dog, still running"}"#;
        assert_eq!(state(ToolResult::text(done)), JobState::Ended);
        let failed = r#"{"status":"Failed"}"#;
        assert_eq!(
            state(ToolResult::text(failed)),
            JobState::Failed(failed.to_owned())
        );
        assert_eq!(state(ToolResult::error(UNREACHABLE)), JobState::Unreached);
        assert_eq!(
            state(ToolResult::error("No job with id 7")),
            JobState::Forgotten
        );
    }

    #[test]
    fn every_shape_of_listing_gives_the_name_and_the_place() {
        let listings = [
            json!({ "studios": [{ "id": "a", "name": "Lobby (placeId: 12)" }] }),
            json!({ "studios": [{ "id": "a", "name": "Lobby", "placeId": 12, "mode": "Edit" }] }),
            json!([{ "id": "a", "name": "Lobby (placeId: 12)" }]),
        ];
        for listing in listings {
            let windows = Official.windows(&listing);
            let found: Vec<_> = windows.iter().map(|it| (&*it.name, it.place_id)).collect();
            assert_eq!(found, [("Lobby", 12)], "{listing}");
        }
    }
}
