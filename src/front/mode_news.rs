//! The line that a client's first result gains after a change of mode.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::features::calls::{ModeSnapshot, Sight, add_line, is_command};
use crate::home::Home;
use crate::kernel::Caller;
use crate::kernel::gate::Modes;
use crate::rpc::{Answer, ToolResult};

/// The key under which structured results carry the line.
const KEY: &str = "placeguard_mode";

/// A client can declare any number of names. One that is forgotten is told once more.
const MOST_CLIENTS: usize = 256;

/// What the clients on one connection know of the modes. They go by their declared names, since
/// nothing else tells the chats in one browser apart, or the modern clients of one HTTP token.
pub(super) struct ModeNews {
    home: Home,
    at_start: ModeSnapshot,
    told: Mutex<HashMap<String, ModeSnapshot>>,
}

impl ModeNews {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            at_start: ModeSnapshot::of(&Modes::in_force(home)),
            told: Mutex::default(),
        }
    }

    /// Adds the line to a result of `tool`, if there is news. An error of the protocol may never
    /// reach the model, so the news waits for the next result.
    pub async fn tell(&self, caller: &Caller, client: &str, tool: &str, answer: Answer) -> Answer {
        if answer.is_err() || is_command(caller) {
            return answer;
        }
        let modes = Modes::in_force(&self.home);
        let now = ModeSnapshot::of(&modes);
        let Some(before) = self.replace(client, &now) else {
            return answer;
        };
        let uniform = before.is_uniform() && now.is_uniform();
        let sight = Box::pin(Sight::of(&caller.attachment.link, uniform)).await;
        if before.within(&sight) == now.within(&sight) {
            return answer;
        }
        let line = format!(
            "placeguard: the mode has changed. {}",
            sight.describe(&modes)
        );
        let tool = caller
            .attachment
            .known_toolbox()
            .and_then(|it| it.tool(tool, None));
        let mut result = ToolResult::open(&answer);
        // A client that falls back on the structured result would now show the line alone.
        if let (true, Some(data)) = (result.content.is_empty(), &result.structured) {
            result.push_text(data.to_string());
        }
        add_line(tool.as_deref(), &mut result, KEY, &line);
        result.close()
    }

    /// Gives what the client knew, if that was anything else.
    fn replace(&self, client: &str, now: &ModeSnapshot) -> Option<ModeSnapshot> {
        let mut told = self.told.lock();
        let known = told.get(client).unwrap_or(&self.at_start);
        let known = (known != now).then(|| known.clone())?;
        if told.len() >= MOST_CLIENTS {
            told.clear();
        }
        told.insert(client.to_owned(), now.clone());
        Some(known)
    }
}
