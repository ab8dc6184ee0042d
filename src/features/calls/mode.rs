//! The modes as an agent is told them: the general one, and that of each Studio which it can see.

use std::time::Duration;

use jiff::Timestamp;

use crate::home::Home;
use crate::kernel::gate::{Modes, Setting};
use crate::model::{Mode, Window};
use crate::policy::StudioSelector;
use crate::studio::Link;
use crate::text;

/// A reply is held up meanwhile, and a bridge with no Studio can take far longer to say so.
const LISTING_PATIENCE: Duration = Duration::from_secs(2);
const MOST_PLACES: usize = 8;

/// What the modes came to at one moment. Two differ also where a time limit ran out between them.
#[derive(Debug, Clone, PartialEq)]
pub struct ModeSnapshot {
    general: Setting,
    /// By what a person named each Studio. A lock has no setting.
    own: Vec<(String, Option<Setting>)>,
}

/// The Studios that a client can see.
pub enum Sight {
    Studios(Vec<Window>),
    /// Its bridge is down, or slow to list them.
    Unlisted,
    /// Its bridge is a generic one, and so is in Safe mode while any Studio is.
    Blind,
}

impl ModeSnapshot {
    pub fn of(modes: &Modes) -> Self {
        let locks = modes.locks().iter().map(|name| (name.clone(), None));
        let own = modes
            .studios()
            .map(|(name, it)| (name.to_owned(), Some(it)));
        let own = own.filter(|(name, _)| !modes.locks().contains(name));
        Self {
            general: modes.general(),
            own: locks.chain(own).collect(),
        }
    }

    pub fn is_uniform(&self) -> bool {
        self.own.is_empty()
    }

    /// Without what is set for Studios that are out of sight.
    #[must_use]
    pub fn within(mut self, sight: &Sight) -> Self {
        self.own.retain(|(name, own)| match sight {
            Sight::Studios(open) => open.iter().any(|it| StudioSelector::from(it).is(name)),
            Sight::Unlisted => true,
            Sight::Blind => own.as_ref().is_none_or(|own| own.mode == Mode::Safe),
        });
        self
    }
}

impl Sight {
    /// Where the modes are `uniform` it makes no difference, and the bridge is not asked.
    pub async fn of(link: &Link, uniform: bool) -> Self {
        if uniform || link.bridge.uptime().is_err() {
            return Self::Unlisted;
        }
        if link.adapter().is_err() {
            return Self::Blind;
        }
        match tokio::time::timeout(LISTING_PATIENCE, link.windows()).await {
            Ok(Ok(open)) => Self::Studios(open),
            _ => Self::Unlisted,
        }
    }

    /// One line. The exceptions come first, since the only open place may be one.
    pub fn describe(&self, modes: &Modes) -> String {
        let ModeSnapshot { general, own } = ModeSnapshot::of(modes).within(self);
        let mut sentences = match self {
            Self::Studios(open) => Vec::from_iter(open.iter().filter_map(|window| {
                let studio = StudioSelector::from(window);
                let setting = (!modes.is_locked(studio)).then(|| modes.setting(studio));
                (setting.as_ref() != Some(&general))
                    .then(|| exception(&text::place(window), setting))
            })),
            Self::Unlisted | Self::Blind => {
                let each = own.into_iter();
                each.map(|(name, it)| exception(&text::quoted_name(&name), it))
                    .collect()
            }
        };
        let left_out = sentences.len().saturating_sub(MOST_PLACES);
        sentences.truncate(MOST_PLACES);
        if left_out > 0 {
            sentences.push(format!("Other places with their own mode: {left_out}."));
        }
        sentences.push(match (self, sentences.is_empty()) {
            (_, true) => sentence(&general, ""),
            (Self::Blind, false) => sentence(
                &modes.setting(StudioSelector::Unknown),
                " for this whole bridge, because it does not say which place a call goes to",
            ),
            (_, false) => sentence(&general, " elsewhere"),
        });
        text::shown(&sentences.join(" "))
    }
}

/// The modes of this moment, for a client of that bridge.
pub async fn describe_modes(home: &Home, link: &Link) -> String {
    let modes = Modes::in_force(home);
    let uniform = ModeSnapshot::of(&modes).is_uniform();
    Sight::of(link, uniform).await.describe(&modes)
}

/// All that an agent is told of one setting. `place` is empty, or reads like " in Town".
fn sentence(setting: &Setting, place: &str) -> String {
    let mut said = match (setting.mode, setting.until) {
        (Mode::Safe, _) => format!("Safe mode is on{place}: you can read, and change nothing."),
        (Mode::Edit, None) => format!("Edit mode is on{place}, with no time limit."),
        (Mode::Edit, Some(until)) => {
            let seconds = Timestamp::now().duration_until(until).as_secs().max(1);
            let left = humantime::format_duration(Duration::from_secs(seconds.unsigned_abs()));
            format!("Edit mode is on{place}, with {left} left.")
        }
    };
    if !setting.allow.is_empty() {
        said += &format!(
            " These need no approval: {}.",
            Vec::from(setting.allow).join(", ")
        );
    }
    if setting.away {
        said += " The user is away, so do not wait for them.";
    }
    said
}

fn exception(place: &str, setting: Option<Setting>) -> String {
    match setting {
        Some(setting) => sentence(&setting, &format!(" in {place}")),
        None => format!("{place} is locked to Safe mode, and only the user can unlock it."),
    }
}
