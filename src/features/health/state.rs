//! What the facts about a Studio add up to, and how that is said.

use serde::{Deserialize, Serialize};

use crate::studio::app::Pulse;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Responding,
    Busy,
    Paused,
    Hung,
    Lost,
    /// Its process has gone, and nothing shows why.
    Exited,
    Crashed,
    Closed,
    /// By `placeguard restart`.
    Ended,
}

/// What the system says of its process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    /// No process is tied to it.
    Unknown,
    Gone,
    Suspended,
    /// Too briefly watched to say how hard it works.
    Running,
    Working,
    Idle,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Facts {
    pub pulse: Pulse,
    pub life: Life,
    /// Whether its place file's lock is still its own; `None` if no file is known.
    pub has_lock: Option<bool>,
    /// Our plugin says when it is unloaded. A bridge does not.
    pub would_say_goodbye: bool,
    /// It has been disconnected for longer than reconnecting takes.
    pub stays_away: bool,
    pub is_being_ended: bool,
}

impl Facts {
    /// `None` while it is too soon to say.
    pub fn state(self) -> Option<State> {
        Some(match (self.pulse, self.life) {
            (Pulse::Closed, _) => State::Closed,
            (_, Life::Gone) if self.is_being_ended => State::Ended,
            (_, Life::Gone) => match (self.has_lock, self.would_say_goodbye) {
                (Some(true), _) | (None, true) => State::Crashed,
                (Some(false), false) => State::Closed,
                (Some(false), true) | (None, false) => State::Exited,
            },
            (_, Life::Suspended) => State::Paused,
            (Pulse::Beating, _) => State::Responding,
            (Pulse::Cut, _) if !self.stays_away => return None,
            (Pulse::Cut, _) if self.has_lock == Some(false) => State::Closed,
            (Pulse::Cut, _) => State::Lost,
            (Pulse::Silent, Life::Unknown) if self.stays_away => State::Lost,
            (Pulse::Silent, Life::Running) => return None,
            (Pulse::Silent, Life::Working) => State::Busy,
            (Pulse::Silent, _) => State::Hung,
        })
    }
}

impl State {
    /// Its process is there, and may answer yet.
    pub fn is_silent(self) -> bool {
        matches!(self, Self::Busy | Self::Paused | Self::Hung)
    }

    pub fn is_over(self) -> bool {
        matches!(
            self,
            Self::Exited | Self::Crashed | Self::Closed | Self::Ended
        )
    }

    /// For a person and an agent alike. The commands hold nothing that Studio has said.
    pub(super) fn describe(self, name: &str, pid: Option<u32>) -> String {
        let finding = match (self, pid) {
            (Self::Responding, _) => "is responding again",
            (Self::Closed, _) => "has closed its place, or unloaded the plugin",
            (Self::Ended, _) => "was closed by the user, who is restarting it",
            (Self::Busy, _) => {
                "is not responding, but is busy: it may be on a long task, or in an endless loop"
            }
            (Self::Paused, _) => "is not responding: the system has suspended its process",
            (Self::Hung, Some(_)) => {
                "is not responding, and is idle: it may be frozen, or waiting at a dialog or a breakpoint"
            }
            (Self::Hung, None) => "is not responding: it may be frozen, busy or paused",
            (Self::Lost, Some(_)) => {
                "disconnected unexpectedly, but its process kept running: it may be showing a \
                 crash dialog"
            }
            (Self::Lost, None) => {
                "disconnected unexpectedly: it may have crashed, but placeguard cannot find \
                 its process to check"
            }
            (Self::Exited, _) => {
                "has exited, and placeguard cannot tell whether it crashed or was closed"
            }
            (Self::Crashed, _) => "has crashed or was forced to quit, and its unsaved work is lost",
        };
        let way_out = match (self, pid) {
            (Self::Responding | Self::Closed | Self::Ended, _) => String::new(),
            (_, None) if self.is_silent() => " Wait, or ask the user to look at it.".to_owned(),
            (_, Some(pid)) if self.is_silent() => format!(
                " It may recover. If not, the user can run `placeguard restart {pid}`, which \
                 loses its unsaved work."
            ),
            (_, None) => format!(" The user can open it again. {AFTERWARDS}"),
            (_, Some(pid)) => {
                format!(" The user can reopen it with `placeguard restart {pid}`. {AFTERWARDS}")
            }
        };
        format!("The Studio with {name} {finding}.{way_out}")
    }
}

pub const AFTERWARDS: &str = "`placeguard audit` shows which recorded changes are missing from \
    the reopened place, and `placeguard redo` applies them again.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_evidence_makes_a_crash_or_a_closing_of_an_exit() {
        let after_exit = |has_lock, would_say_goodbye| {
            let facts = Facts {
                pulse: Pulse::Cut,
                life: Life::Gone,
                has_lock,
                would_say_goodbye,
                stays_away: false,
                is_being_ended: false,
            };
            facts.state().unwrap()
        };
        let locks = [Some(true), Some(false), None];
        let with_plugin = [State::Crashed, State::Exited, State::Crashed];
        let with_bridge = [State::Crashed, State::Closed, State::Exited];
        assert_eq!(locks.map(|lock| after_exit(lock, true)), with_plugin);
        assert_eq!(locks.map(|lock| after_exit(lock, false)), with_bridge);
    }
}
