//! Reads the parts around a change, for its picture, if a running bridge has the place open.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::status::PATIENCE;
use super::wiring::Controller;
use crate::features::review::scene::Live;
use crate::model::Place;
use crate::problem::{Problem, Result};
use crate::studio::locate::{self, Found};
use crate::studio::runtime::Wanted;

/// The query takes a share of each frame, so a large one is slow.
const READING_LIMIT: Duration = Duration::from_secs(15);

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub place: Place,
    pub wanted: Wanted,
}

/// `None` if the place is not open.
pub async fn answer(controller: &Controller, request: &Request) -> Result<Option<Live>> {
    let attached = controller.bridges.attached();
    let searches = attached.iter().map(|attachment| {
        let search = locate::find(&attachment.link, &request.place, None);
        timeout(PATIENCE, search)
    });
    let found = join_all(searches).await.into_iter().flatten().flatten();
    let found = found.map(|found| match found {
        Found::Open(open) | Found::Reopened(open) => (open, true),
        Found::Likely(open) => (open, false),
    });
    let Some((open, is_certain)) = found.max_by_key(|(_, is_certain)| *is_certain) else {
        return Ok(None);
    };
    let query = (open.vm).nearby(&open.identity.place.session, &request.wanted);
    let nearby = timeout(READING_LIMIT, query).await;
    let nearby = nearby.map_err(|_| Problem::new("Studio did not answer in time."))??;
    Ok(Some(Live { nearby, is_certain }))
}
