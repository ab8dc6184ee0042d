//! What anyone may ask of a VM. [`Query`] says what each of these means.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use image::RgbImage;
use serde_json::Value;

use super::across::{self, Span};
use super::carrier::{Guarded, Vm};
use crate::config::Geometry;
use crate::model::{Arguments, Change, Field, Grant, Receipt, Target, fresh_id};
use crate::policy::ProtectedPaths;
use crate::problem::Problem;
use crate::scan::Node;
use crate::studio::adapter::EDIT;
use crate::studio::exchange::Exchange;
use crate::studio::runtime::{
    Added, Captured, Deed, Experience, Fault, Kept, List, Listing, Nearby, Observed, Pixels, Query,
    Replay, Replayed, Review, Run, Saved, Scripts, TrialEnd, Wanted, Watch,
};

/// The properties that say what room a part takes.
const PLACEMENT: [&str; 3] = ["CFrame", "Size", "Shape"];

impl Vm {
    /// Runs the caller's code behind the guard, which refuses every write.
    pub async fn run_read_only(
        &self,
        run: &Run,
        exchange: Option<&Exchange>,
    ) -> Result<Guarded, Fault> {
        let way = self.way_for(Some(run), exchange, None).await?;
        let ran = way.runtime().query(&way, &Query::Run(run)).await?;
        Ok(way.reply(ran))
    }

    pub async fn try_reading(
        &self,
        run: &Run,
        after: Option<&str>,
        exchange: &Exchange,
    ) -> Result<TrialEnd<Guarded>, Fault> {
        let way = self.way_for(Some(run), Some(exchange), None).await?;
        let ended = way
            .runtime()
            .query(&way, &Query::Trial { run, after })
            .await;
        Ok(match ended? {
            TrialEnd::Read(ran) => TrialEnd::Read(Box::new(way.reply::<Guarded>(*ran))),
            TrialEnd::Behind => TrialEnd::Behind,
            TrialEnd::NeedsTurn => TrialEnd::NeedsTurn,
        })
    }

    pub async fn capture(
        &self,
        operation: &str,
        watch: &Watch,
        grants: &[Grant],
        protected: &ProtectedPaths,
    ) -> Result<Captured, Fault> {
        let query = Query::Capture {
            operation,
            watch,
            grants,
            protected,
        };
        self.query(&query).await
    }

    /// A capture for a preview. No write follows it, so no protected path need stop it.
    pub async fn peek(&self, watch: &Watch, grants: &[Grant]) -> Result<Captured, Fault> {
        let nothing = ProtectedPaths::default();
        self.capture(&fresh_id(), watch, grants, &nothing).await
    }

    pub async fn count_roots(&self, protected: &ProtectedPaths) -> Result<Vec<u64>, Fault> {
        self.list(Query::Roots { protected }).await
    }

    pub async fn read_back(
        &self,
        operation: &str,
        pre_state: &Value,
        added: &Added,
    ) -> Result<Receipt, Fault> {
        let query = Query::ReadBack {
            operation,
            pre_state,
            added,
        };
        self.query(&query).await
    }

    pub async fn receipt(&self, session: &str, operation: &str) -> Result<Kept, Fault> {
        match self.query(&Query::Receipt { session, operation }).await {
            Err(Fault::OtherPlace) => Ok(Kept::Unknowable),
            other => other,
        }
    }

    pub async fn observe(&self, arguments: &Arguments) -> Result<Observed, Fault> {
        match Span::of(arguments).map_err(Fault::NotRun)? {
            Some(span) => Box::pin(across::observe(self, span, arguments)).await,
            None => self.query(&Query::Observe { arguments }).await,
        }
    }

    pub async fn nearby(&self, session: &str, arguments: &Wanted) -> Result<Nearby, Fault> {
        self.query(&Query::Nearby { session, arguments }).await
    }

    /// Studio is asked only if one of the changes could break the rule.
    pub async fn review(&self, changes: &[Change], rule: Geometry) -> Result<Review, Fault> {
        let placing = changes.iter().filter(|change| match change {
            Change::Create { .. } | Change::Move { .. } => true,
            Change::Set {
                field: Field::Property(name),
                ..
            } => PLACEMENT.contains(&name.as_str()),
            Change::Set { .. } | Change::Remove { .. } => false,
        });
        let changes = &Vec::from_iter(placing);
        if rule == Geometry::Off || changes.is_empty() {
            return Ok(Review::default());
        }
        self.query(&Query::Review { changes, rule }).await
    }

    pub async fn tree(&self, session: &str, roots: &[&Target]) -> Result<Vec<Node>, Fault> {
        self.list(Query::Tree { session, roots }).await
    }

    pub async fn scripts(&self, deeds: &[Deed], edits: &[&Target]) -> Result<Scripts, Fault> {
        self.query(&Query::Scripts { deeds, edits }).await
    }

    pub async fn experience(&self) -> Result<Experience, Fault> {
        self.query(&Query::Experience).await
    }

    pub async fn listing(&self, asset: u64) -> Result<Listing, Fault> {
        self.query(&Query::Listing { asset }).await
    }

    pub async fn survey(
        &self,
        session: &str,
        closed: &[Vec<Replayed<'_>>],
        open: &[Replayed<'_>],
        older: bool,
        limit: Option<Duration>,
    ) -> Result<Vec<Saved>, Fault> {
        let seconds = limit.map(|limit| limit.as_secs_f64());
        self.list(Query::Survey {
            session,
            closed,
            open,
            older,
            seconds,
        })
        .await
    }

    pub async fn replay(&self, session: &str, records: &[Replayed<'_>]) -> Result<Replay, Fault> {
        self.query(&Query::Replay { session, records }).await
    }

    pub async fn viewport(&self, longest: u32) -> Result<RgbImage, Fault> {
        let exposure = &self.query(&Query::Shoot).await?;
        // A playtest's client can take a picture, and only the editor can read it.
        let editor = self.in_data_model(EDIT).map_err(Fault::NotRun)?;
        let picture: Pixels = editor.query(&Query::Develop { exposure, longest }).await?;
        let pixels = BASE64_STANDARD.decode(picture.pixels).unwrap_or_default();
        RgbImage::from_raw(picture.width, picture.height, pixels)
            .ok_or_else(|| Fault::NotRun(Problem::new("Studio's screenshot arrived incomplete.")))
    }

    async fn list<T: serde::de::DeserializeOwned>(
        &self,
        query: Query<'_>,
    ) -> Result<Vec<T>, Fault> {
        Ok(self.query::<List<T>>(&query).await?.list)
    }
}
