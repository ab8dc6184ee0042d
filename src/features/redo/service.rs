//! `placeguard redo`, and what `placeguard audit` says that a place lacks.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::place::{Reopened, seek_reopened};
use super::report::{Missing, Report};
use super::{apply, missing, rows};
use crate::features::undo::{Asker, Conflict, Request};
use crate::journal::JournalWriter;
use crate::kernel::Kernel;
use crate::problem::{Problem, Result};
use crate::studio::Bridges;
use crate::studio::locate::list;

pub struct Redo {
    pub kernel: Arc<Kernel>,
    pub journal: Arc<JournalWriter>,
    pub bridges: Arc<Bridges>,
}

impl Redo {
    /// It never forces.
    pub async fn run(&self, request: &Request, cancel: &CancellationToken) -> Result<Report> {
        let asker = Asker::of_command(&self.kernel, request, cancel)?;
        let rows = rows::load(&self.journal, request, rows::DEPTH).await?;
        let Some(place) = only(seek_reopened(&self.bridges, &rows, request).await?)? else {
            return Ok(Report::default());
        };
        let mut report = apply::redo(&asker, &self.journal, request, &place).await?;
        Conflict::abridge(&mut report.conflicts);
        Ok(report)
    }

    /// What the reopened places lack. It may start a bridge, and waits for Studio.
    pub async fn missing(&self, request: &Request) -> Result<Vec<Missing>> {
        let rows = rows::load(&self.journal, request, rows::DEPTH).await?;
        let mut all = Vec::new();
        for place in seek_reopened(&self.bridges, &rows, request).await? {
            all.push(missing::in_place(&self.journal, &place, rows.clone()).await?);
        }
        Ok(all)
    }

    /// The same, as far as the running bridges can say at once.
    pub async fn glance(&self) -> Vec<Missing> {
        missing::glance(&self.journal, &self.bridges).await
    }
}

fn only(mut places: Vec<Reopened>) -> Result<Option<Reopened>> {
    if places.len() < 2 {
        return Ok(places.pop());
    }
    let windows = places.iter().map(|it| it.open.studio.window.clone());
    Err(Problem::new(format!(
        "Several places have been reopened, and a redo works on one at a time:{}",
        list(&Vec::from_iter(windows))
    ))
    .hint("Choose one with --studio."))
}
