//! A picture of Studio: of its window if the system gives one, and else the engine's own.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use image::RgbImage;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::kernel::gate::{Checked, Lease};
use crate::problem::{Context, Problem, Result};
use crate::studio::runtime::Mutation;
use crate::studio::screen::{self, Pane, Picture};
use crate::studio::{Link, Vm};

const USUAL_SIZE: u32 = 1280;
/// For the dashboard. They are never written to disk.
const MOST_KEPT: usize = 8;

/// What is asked for. Some clients fill in every argument, so 0 and "" mean nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Wish {
    pub window: u32,
    pub max_size: u32,
    /// The path of what the camera is to look at meanwhile. It takes a lease.
    pub frame: String,
    /// Leaves the window alone, which also shows scripts and the output.
    #[serde(skip)]
    pub viewport_only: bool,
}

#[derive(Debug, Serialize)]
pub struct Shot {
    /// `window` or `engine`.
    pub source: &'static str,
    #[serde(flatten)]
    pub picture: Picture,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<Pane>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub time: Timestamp,
    #[serde(skip)]
    pub client: String,
}

#[derive(Default)]
pub struct Camera {
    latest: Mutex<VecDeque<Arc<Shot>>>,
    /// Whoever borrowed the camera second would otherwise put it back where the first had moved it.
    position: tokio::sync::RwLock<()>,
}

/// All that taking one needs, apart from the call, which may be dropped halfway.
pub struct Sitting {
    link: Arc<Link>,
    /// An error where no Studio can be reached, as through a generic bridge.
    vm: Result<Vm>,
    /// It takes one to move the camera.
    lease: Option<Lease>,
    client: String,
    wish: Wish,
    studio: Option<String>,
    /// Nothing proves which place a window shows.
    bars_a_place: bool,
}

impl Camera {
    /// Newest first.
    pub fn latest(&self) -> Vec<Arc<Shot>> {
        self.latest.lock().iter().cloned().collect()
    }

    pub async fn take(self: &Arc<Self>, sitting: Sitting) -> Result<Arc<Shot>> {
        let camera = Arc::clone(self);
        // A task of its own, so that a cancelled call still puts the camera back.
        let taken = tokio::spawn(async move {
            let shot = Arc::new(sitting.framed(&camera.position).await?);
            let mut latest = camera.latest.lock();
            latest.push_front(Arc::clone(&shot));
            latest.truncate(MOST_KEPT);
            Ok(shot)
        });
        taken.await.context("The screenshot was interrupted")?
    }
}

impl Sitting {
    pub fn new(
        link: &Arc<Link>,
        checked: &Checked,
        vm: Result<Vm>,
        lease: Option<Lease>,
        wish: Wish,
    ) -> Self {
        let studio = vm.as_ref().ok().map(|vm| vm.window.id.clone());
        Self {
            link: Arc::clone(link),
            studio: studio.filter(|id| !id.is_empty()),
            bars_a_place: checked.bars_a_place(),
            client: checked.call().client.clone(),
            vm,
            lease,
            wish,
        }
    }

    async fn framed(&self, position: &tokio::sync::RwLock<()>) -> Result<Shot> {
        if self.link.place_file().is_some() {
            return Err(Problem::new(
                "The headless Studio has no window to take a screenshot of.",
            ));
        }
        if self.wish.frame.is_empty() {
            let _camera_is_at_rest = position.read().await;
            return self.take().await;
        }
        let (vm, _camera) = (self.vm.clone()?, position.write().await);
        if !vm.is_edit() {
            return Err(Problem::new(
                "The camera cannot be moved in a playtest, because the game's scripts control it.",
            )
            .hint("Leave out `frame` or `dm`."));
        }
        let lease = self.lease.as_ref().ok_or_else(|| {
            Problem::new("This call counts as a read, so it cannot move the camera.")
        })?;
        let path = self.wish.frame.clone();
        let loan = vm.step(lease, Mutation::Frame { path }).await?;
        let mut shot = self.take().await;
        if let Err(fault) = vm
            .wind_down::<IgnoredAny>(lease, Mutation::PutBack(loan))
            .await
        {
            let warning = format!("The camera goes back by itself within 20 s. {fault}");
            match &mut shot {
                Ok(shot) => shot.warnings.push(warning),
                Err(problem) => problem.cause += &format!("\n{warning}"),
            }
        }
        shot
    }

    async fn take(&self) -> Result<Shot> {
        let longest = Some(self.wish.max_size).filter(|&size| size > 0);
        let longest = longest.unwrap_or(USUAL_SIZE);
        let of_window = match self.wish.viewport_only {
            true => None,
            false => Some(self.of_window().await),
        };
        let (image, window, warnings) = match of_window {
            None => (self.of_engine(longest).await?, None, Vec::new()),
            Some(Ok((image, pane))) => (image, Some(pane), Vec::new()),
            Some(Err(why)) if self.wish.window != 0 => return Err(why),
            Some(Err(why)) => {
                let neither = |also: Problem| Problem::new(format!("No picture. {why}\n{also}"));
                let image = self.of_engine(longest).await.map_err(neither)?;
                let warning = format!("This shows only the viewport. {why}");
                (image, None, vec![warning])
            }
        };
        Ok(Shot {
            source: if window.is_some() { "window" } else { "engine" },
            picture: Picture::of(image, longest).await?,
            window,
            warnings,
            time: Timestamp::now(),
            client: self.client.clone(),
        })
    }

    async fn of_engine(&self, longest: u32) -> Result<RgbImage> {
        let vm = self.vm.clone()?;
        Ok(vm.viewport(longest).await?)
    }

    async fn of_window(&self) -> Result<(RgbImage, Pane)> {
        if self.bars_a_place {
            return Err(Problem::new(
                "A rule blocks this call in some places, and placeguard cannot be sure which \
                 place a window shows.",
            ));
        }
        let pane = self.choose(screen::panes().await?).await?;
        Ok((screen::capture(&pane).await?, pane))
    }

    /// Every one of these is Studio's. A title only chooses among them.
    async fn choose(&self, panes: Vec<Pane>) -> Result<Pane> {
        let main = panes.first().ok_or_else(screen::none_found)?;
        let ask = |cause: &str| {
            let rows = panes
                .iter()
                .map(|it| format!("\n  {}: {}", it.id(), it.title()));
            Problem::new(cause).hint(format!("Name one in `window`:{}", String::from_iter(rows)))
        };
        if self.wish.window != 0 {
            let named = panes.iter().find(|pane| pane.id() == self.wish.window);
            return (named.cloned()).ok_or_else(|| ask("No window of Studio has that id."));
        }
        let is_alone = panes.iter().all(|pane| pane.pid() == main.pid());
        if is_alone && self.studio.is_none() {
            return Ok(main.clone());
        }
        let open = self.link.windows().await.unwrap_or_default();
        let studio = match (&self.studio, open.as_slice()) {
            (Some(id), _) => (open.iter()).find(|it| it.id == *id || it.aliases.contains(id)),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        if is_alone && studio.is_some() && open.len() == 1 {
            return Ok(main.clone());
        }
        // A multiplayer test has a process for each DataModel, and no known title.
        let in_edit = self.vm.as_ref().is_ok_and(Vm::is_edit);
        let studio = studio.filter(|studio| {
            in_edit && open.iter().filter(|it| it.name == studio.name).count() == 1
        });
        let shows = |pane: &&Pane| studio.is_some_and(|studio| pane.shows(&studio.name));
        let pids = BTreeSet::from_iter(panes.iter().filter(shows).map(Pane::pid));
        let found = panes.iter().find(shows).filter(|_| pids.len() == 1);
        (found.cloned()).ok_or_else(|| ask("placeguard cannot tell which Studio window you mean."))
    }
}
