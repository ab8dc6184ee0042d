//! Lists of stores, entries and revisions, a page at a time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::{Api, encode, universe_path};
use super::entry::{Entry, Store};
use super::json;
use crate::problem::{Context, Result};

/// The service's own default is 10.
const USUAL_PAGE: u32 = 50;
const LONGEST_PAGE: u32 = 100;
const LONGEST_PAGE_OF_KEYS: u32 = 256;

/// An empty text, or 0, leaves one out.
#[derive(Clone, Copy, Default)]
pub struct Paging<'a> {
    pub prefix: &'a str,
    pub cursor: &'a str,
    pub limit: u32,
}

#[derive(Serialize, Deserialize)]
struct Page {
    #[serde(
        alias = "dataStores",
        alias = "dataStoreEntries",
        alias = "orderedDataStoreEntries"
    )]
    items: Option<Vec<BTreeMap<String, Box<RawValue>>>>,
    #[serde(alias = "nextPageToken", skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl Paging<'_> {
    pub(super) fn query(self, longest: u32) -> String {
        let size = Some(self.limit).filter(|limit| *limit > 0);
        let mut query = format!("?maxPageSize={}", size.unwrap_or(USUAL_PAGE).min(longest));
        if !self.prefix.is_empty() {
            let filter = format!("id.startsWith({})", Value::from(self.prefix));
            query += &format!("&filter={}", encode(&filter));
        }
        if !self.cursor.is_empty() {
            query += &format!("&pageToken={}", encode(self.cursor));
        }
        query
    }
}

impl Api {
    pub async fn stores(&self, universe: u64, paging: Paging<'_>) -> Result<String> {
        let (universe, query) = (universe_path(universe), paging.query(LONGEST_PAGE));
        self.page(&format!("{universe}/data-stores{query}"), false)
            .await
    }

    /// An ordered store comes with its highest value first.
    pub async fn entries(&self, store: &Store, paging: Paging<'_>) -> Result<String> {
        let query = match store.ordered {
            true => paging.query(LONGEST_PAGE) + "&orderBy=value%20desc",
            false => paging.query(LONGEST_PAGE_OF_KEYS),
        };
        // Across all scopes, the path is what tells an entry's own.
        self.page(&(store.entries() + &query), store.scope == "-")
            .await
    }

    pub async fn revisions(&self, entry: &Entry, paging: Paging<'_>) -> Result<String> {
        let (path, query) = (entry.path(), paging.query(LONGEST_PAGE));
        self.page(&format!("{path}:listRevisions{query}"), false)
            .await
    }

    async fn page(&self, path: &str, keep_paths: bool) -> Result<String> {
        let mut page: Page = json::reply(&self.get(path).await?)?;
        page.next.take_if(|token| token.is_empty());
        for item in page.items.get_or_insert_default() {
            item.retain(|name, _| keep_paths || name != "path");
        }
        serde_json::to_string(&page).context("Cannot write JSON")
    }
}
