//! The `history` tool: the journal as an agent reads it.

mod query;
mod records;
mod work;

use std::sync::Arc;

use futures_util::future::BoxFuture;

use self::query::Query;
use crate::features::calls::{Served, Tool, describe_modes};
use crate::home::Home;
use crate::journal::{Journal, JournalWriter};
use crate::kernel::Routing;
use crate::model::Arguments;
use crate::problem::{Context, Result};
use crate::rpc::{Answer, ToolResult};

pub struct HistoryTool {
    pub home: Home,
    pub journal: Arc<JournalWriter>,
}

impl HistoryTool {
    /// On a connection of its own, since it may read many records, and no write should wait for that.
    async fn review(&self, client: &str, query: Query) -> Result<String> {
        let (home, client) = (self.home.clone(), client.to_owned());
        let work = move || work::answer(&Journal::open(&home)?, &client, &query);
        let answer = tokio::task::spawn_blocking(work).await;
        answer.context("The journal cannot be read")?
    }
}

impl Tool for HistoryTool {
    fn routing(&self, _: &Arguments) -> Routing {
        Routing {
            placeless: true,
            ..Routing::default()
        }
    }

    fn serve<'a>(&'a self, served: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let query: Query = served.call.parse()?;
            let records = match query.view.is_none() && query.path.is_none() {
                true => (self.journal.run(move |it| records::answer(it, query))).await?,
                false => {
                    self.review(&served.call.checked.call().client, query)
                        .await?
                }
            };
            let modes = describe_modes(&self.home, served.call.link()).await;
            Ok(ToolResult::text(format!("{}\n{modes}", records.trim_end())).close())
        })
    }
}
