//! What a person is shown of the events and the screenshots. No rule binds a person's look.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wiring::Controller;
use crate::events::{EventKind, Filter};
use crate::problem::{Problem, Result};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Request {
    /// The events since a cursor, and what screenshots there are.
    Since {
        cursor: Option<String>,
        kinds: Vec<EventKind>,
    },
    /// The screenshot of that time.
    Picture(Timestamp),
}

pub fn answer(controller: &Controller, request: Request) -> Result<Value> {
    let shots = controller.camera.latest();
    match request {
        Request::Since { cursor, kinds } => {
            controller.events.want();
            let cursor = cursor.map(|cursor| cursor.parse()).transpose()?;
            let mut cursor = cursor.unwrap_or_else(|| controller.events.beginning());
            let filter = Filter {
                kinds,
                ..Filter::default()
            };
            let page = controller.events.read(&mut cursor, &filter);
            let shots = shots.iter();
            let shots =
                shots.map(|it| json!({ "time": it.time, "client": it.client, "about": it }));
            Ok(json!({ "cursor": cursor, "page": page, "shots": Vec::from_iter(shots) }))
        }
        Request::Picture(time) => {
            let shot = shots.iter().find(|shot| shot.time == time);
            let shot = shot.ok_or_else(|| Problem::new("That screenshot is no longer kept."))?;
            // A stretch of base64 could pass for a key, and be masked.
            Ok(json!({ "hex": hex::encode(&shot.picture.jpeg) }))
        }
    }
}
