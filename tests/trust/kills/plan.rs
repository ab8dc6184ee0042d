//! What each number of the campaign kills, and when.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Carrier {
    Official,
    Plugin,
    Chrrxs,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Luau,
    /// The bridge's own tool for editing a script.
    Tool,
    AgentUndo,
    /// `placeguard undo`, whose process then counts as the front.
    ShellUndo,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Victim {
    Front,
    Controller,
    Bridge,
    Studio,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    /// The tap has let this many messages by, and holds the next.
    Message(usize),
    /// The journal shows a `pending` record.
    Intent,
    /// The code has made one of its two changes.
    Midway,
    Answered,
    Random,
}

#[derive(Debug)]
pub struct Kill {
    pub number: usize,
    pub act: Action,
    pub victim: Victim,
    pub moment: Moment,
    /// For a random moment: how far into the time that a write takes.
    pub share: f64,
    /// Whether a held message is lost with the controller, or still arrives.
    pub loses_message: bool,
    /// Whether a killed Studio had saved just before.
    pub saved: bool,
    /// Whether an undo takes back the bridge's tool, and not Luau.
    pub undoes_tool: bool,
}

impl Carrier {
    pub fn of(number: usize) -> Self {
        match number % 1000 {
            0..650 => Self::Official,
            650..850 => Self::Plugin,
            _ => Self::Chrrxs,
        }
    }

    pub fn acts(self) -> &'static [Action] {
        match self {
            Self::Plugin => &[Action::Luau, Action::AgentUndo, Action::ShellUndo],
            _ => &[
                Action::Luau,
                Action::Tool,
                Action::AgentUndo,
                Action::ShellUndo,
            ],
        }
    }

    fn victims(self) -> &'static [Victim] {
        use Victim::{Bridge, Controller, Front, Studio};
        match self {
            Self::Plugin => &[Front, Controller, Studio],
            _ => &[Front, Controller, Bridge, Studio],
        }
    }
}

impl Action {
    pub fn is_undo(self) -> bool {
        matches!(self, Self::AgentUndo | Self::ShellUndo)
    }
}

impl Kill {
    /// Consecutive numbers go through every act, victim and moment once before any comes again.
    /// `messages` says how many cross the tap in each act.
    pub fn numbered(number: usize, messages: &[(Action, usize)]) -> Self {
        let carrier = Carrier::of(number);
        let mut cases = Vec::new();
        for &(act, count) in messages {
            let moments = (0..count)
                .map(Moment::Message)
                .chain([Moment::Intent, Moment::Answered])
                .chain([Moment::Random; 3])
                .chain((act == Action::Luau).then_some(Moment::Midway));
            for moment in moments {
                cases.extend(
                    carrier
                        .victims()
                        .iter()
                        .map(|&victim| (act, victim, moment)),
                );
            }
        }
        cases.shuffle(&mut StdRng::seed_from_u64(0));
        let (act, victim, moment) = cases[number % cases.len()];
        let mut dice = StdRng::seed_from_u64(number as u64);
        Self {
            number,
            act,
            victim,
            moment,
            share: dice.random_range(0.0..1.2),
            loses_message: dice.random_bool(0.5),
            // Saving takes time, in which a call that nothing holds would move on.
            saved: dice.random_bool(0.5) && moment.stands_still(),
            undoes_tool: dice.random_bool(0.5) && carrier != Carrier::Plugin,
        }
    }
}

impl Moment {
    pub fn stands_still(self) -> bool {
        !matches!(self, Self::Intent | Self::Random)
    }
}
