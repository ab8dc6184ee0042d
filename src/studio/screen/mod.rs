//! Pictures of Studio's windows, from the operating system.
//!
//! A window is Studio's if the process that owns it runs Studio's program. Its title proves nothing.

#[cfg(any(windows, target_os = "macos"))]
#[path = "desktop.rs"]
mod system;
#[cfg(target_os = "linux")]
#[path = "x11.rs"]
mod system;

mod owner;
mod picture;

use std::time::Duration;

use image::RgbImage;
use serde::Serialize;
use tokio::sync::{Semaphore, oneshot};

pub use picture::Picture;

use crate::problem::{Context, Problem, Result};

const PATIENCE: Duration = Duration::from_secs(5);

/// Windows has a window draw itself, so a frozen Studio holds the thread that asks. One is enough to lose.
static SYSTEM: Semaphore = Semaphore::const_new(1);

/// One of Studio's windows. Only this module can make one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pane {
    id: u32,
    title: String,
    pid: u32,
    width: u32,
    height: u32,
    minimised: bool,
}

impl Pane {
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// Whether it has the title that Studio gives the window of that place: its name, or its file's path.
    pub fn shows(&self, place: &str) -> bool {
        let stem = |name: &str| {
            let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
            let name = name.trim_matches([' ', '*']).to_lowercase();
            let name = name.trim_end_matches(".rbxlx").trim_end_matches(".rbxl");
            name.to_owned()
        };
        let title = self.title.rsplit_once(" - Roblox Studio");
        title.is_some_and(|(name, _)| stem(name) == stem(place))
    }
}

/// The largest first, which of one Studio's windows is its main one.
pub async fn panes() -> Result<Vec<Pane>> {
    let mut panes = ask(|| system::panes(&mut owner::Owners::default())).await?;
    panes.sort_by_key(|pane| std::cmp::Reverse(u64::from(pane.width) * u64::from(pane.height)));
    Ok(panes)
}

/// What to say when there are none.
pub fn none_found() -> Problem {
    Problem::new(match cfg!(target_os = "macos") {
        true => {
            "placeguard cannot find a Studio window. It may be closed, minimised or on \
             another desktop, or the app that started placeguard may need macOS's Screen \
             Recording permission."
        }
        false => "placeguard cannot find a Studio window on this desktop.",
    })
}

pub async fn capture(pane: &Pane) -> Result<RgbImage> {
    if pane.minimised {
        return Err(Problem::new("Studio's window is minimised."));
    }
    let pane = pane.clone();
    let image = ask(move || system::capture(&pane)).await?;
    // As a window that has drawn nothing gives, or one that the system withholds.
    let first = image.pixels().next();
    match image.pixels().all(|pixel| Some(pixel) == first) {
        true => Err(Problem::new("Studio's window came out blank.")),
        false => Ok(image),
    }
}

/// An id can pass to another program's window, so the owner is looked at again for each capture.
fn closed() -> Problem {
    Problem::new("That window of Studio has closed.")
}

/// Not on the runtime's own threads, which it would wait for as it ends.
async fn ask<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    const DOING: &str = "Cannot capture the screen";
    let asked = async {
        let (turn, (reply, replied)) = (SYSTEM.acquire().await.context(DOING)?, oneshot::channel());
        let thread = std::thread::Builder::new().name("screen".to_owned());
        let spawned = thread.spawn(move || {
            let _ = reply.send(work());
            drop(turn);
        });
        spawned.context(DOING)?;
        replied.await.context(DOING)?
    };
    tokio::time::timeout(PATIENCE, asked).await.map_err(|_| {
        let seconds = PATIENCE.as_secs();
        Problem::new(format!(
            "The system gave no answer about Studio's window in {seconds} s. Studio may be busy."
        ))
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_shows_its_own_place_and_no_other() {
        let shows = |title: &str, place| {
            let (id, pid, width, height, minimised) = Default::default();
            let title = title.to_owned();
            let pane = Pane {
                id,
                title,
                pid,
                width,
                height,
                minimised,
            };
            pane.shows(place)
        };
        assert!(shows("Live - Roblox Studio", "live"));
        assert!(shows(
            r"C:\José\My - Game.rbxl* - Roblox Studio",
            "My - Game"
        ));
        assert!(shows("/Users/a/Dev.rbxlx - Roblox Studio", "Dev.rbxlx"));
        assert!(!shows("LiveTest - Roblox Studio", "Live"));
        assert!(!shows("Live", "Live"));
    }
}
