//! One entry of a DataStore or of an ordered store: reading it, and writing it on a condition.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::api::{Api, Body, Fault, encode, universe_path};
use super::json;
use crate::kernel::gate::Lease;
use crate::model::{Segment, SegmentData, Target};
use crate::outside::http::Method;
use crate::problem::{Context, Problem, Result};

/// One scope of a store. No name is `.` or `..`, which no escape keeps a server from resolving.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Store {
    pub universe: u64,
    pub ordered: bool,
    pub name: String,
    pub scope: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub store: Store,
    pub key: String,
}

/// What an entry holds at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// An ordered store has none.
    pub etag: Option<String>,
    /// Its `value`, `users` and `attributes`, as [`json::lay_out`] writes them.
    pub content: String,
}

/// One write. `None` stands for no entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub entry: Entry,
    pub found: Option<Version>,
    pub wanted: Option<String>,
    /// In an ordered store: the service adds this, so that nobody's increment is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub add: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    users: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    attributes: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    etag: Option<String>,
    #[serde(skip_serializing)]
    state: Option<String>,
    #[serde(skip_serializing)]
    path: Option<String>,
}

impl Store {
    pub(super) fn entries(&self) -> String {
        let kind = if self.ordered { "ordered-" } else { "" };
        let (name, scope) = (encode(&self.name), encode(&self.scope));
        let universe = universe_path(self.universe);
        format!("{universe}/{kind}data-stores/{name}/scopes/{scope}/entries")
    }
}

impl Entry {
    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.store.entries(), encode(&self.key))
    }

    /// How a record names it. The handle is the etag that the write left.
    pub fn target(&self, etag: Option<String>) -> Target {
        let store = &self.store;
        let (kinds, kind) = match store.ordered {
            true => ("OrderedDataStores", "OrderedDataStore"),
            false => ("DataStores", "DataStore"),
        };
        let path = [
            (&format!("Universe_{}", store.universe), "Universe"),
            (&kinds.to_owned(), "DataStoreService"),
            (&store.name, kind),
            (&store.scope, "Scope"),
            (&self.key, "Entry"),
        ]
        .map(|(name, class)| {
            Segment::from(SegmentData {
                name: name.clone(),
                class: class.to_owned(),
                index: 1,
                count: 1,
                mark: None,
            })
        });
        Target {
            path: path.into(),
            handle: etag,
        }
    }

    /// The content with this value, and the users and attributes of `old`, which a write that left
    /// them out would clear.
    pub fn holding(&self, value: &str, old: Option<&Version>) -> Result<String> {
        let mut fields = match old {
            Some(old) => json::reply(&old.content)?,
            None => Fields::default(),
        };
        fields.value = Some(json::reply(value)?);
        self.content(&fields)
    }

    /// The service may leave out a field that has its default.
    fn content<'a>(&self, fields: &Fields<'a>) -> Result<String> {
        let or = |field: Option<&'a RawValue>, default| field.map_or(default, RawValue::get);
        json::lay_out(&match self.store.ordered {
            true => format!(r#"{{"value":{}}}"#, or(fields.value, "0")),
            false => format!(
                r#"{{"value":{},"users":{},"attributes":{}}}"#,
                or(fields.value, "null"),
                or(fields.users, "[]"),
                or(fields.attributes, "{}"),
            ),
        })
    }
}

impl Version {
    pub fn integer(&self) -> Option<i64> {
        integer(&self.content)
    }

    /// Whether the service has put a tagged object in place of something that JSON cannot hold.
    pub fn has_stand_ins(&self) -> bool {
        let tags = [r#""t": "numeric""#, r#""t": "buffer""#];
        tags.iter().any(|tag| self.content.contains(tag))
    }
}

fn integer(content: &str) -> Option<i64> {
    json::integer(json::reply::<Fields>(content).ok()?.value?.get())
}

impl Step {
    /// Whether the service itself keeps this write from replacing what was not read.
    pub fn is_conditional(&self) -> bool {
        let has_etag = !self.entry.store.ordered && self.wanted.is_some();
        self.found.is_none() || has_etag || self.add.is_some()
    }

    /// Whether this write could have left that.
    pub fn explains(&self, left: Option<&Version>) -> bool {
        match (left, &self.wanted) {
            (Some(left), Some(wanted)) if self.entry.store.ordered => {
                left.integer() == integer(wanted)
            }
            (Some(left), Some(wanted)) => json::alike(&left.content, wanted),
            (left, wanted) => left.is_none() && wanted.is_none(),
        }
    }

    fn request(&self) -> Result<(Method, String, Body)> {
        let (entry, path) = (&self.entry, self.entry.path());
        if let Some(amount) = self.add {
            let body = Body::json(format!(r#"{{"amount":{amount}}}"#));
            return Ok((Method::POST, format!("{path}:increment"), body));
        }
        let Some(wanted) = &self.wanted else {
            return Ok((Method::DELETE, path, Body::default()));
        };
        let wanted = json::compact(wanted)?;
        let fields = Fields {
            etag: self.found.as_ref().and_then(|found| found.etag.clone()),
            ..json::reply(&wanted)?
        };
        let body = Body::json(serde_json::to_string(&fields).context("Cannot write JSON")?);
        Ok(match self.found {
            Some(_) => (Method::PATCH, path, body),
            // This fails if the entry has come to exist.
            None => {
                let path = format!("{}?id={}", entry.store.entries(), encode(&entry.key));
                (Method::POST, path, body)
            }
        })
    }
}

impl Api {
    /// All that the service says of an entry, now or at a revision. `None` if there is none.
    pub async fn show(&self, entry: &Entry, revision: Option<&str>) -> Result<Option<String>> {
        let suffix = match revision {
            Some(revision) => format!("@{}", encode(revision)),
            // Else what follows the key's last `@` is taken for a revision.
            None if entry.key.contains('@') && !entry.store.ordered => "@latest".to_owned(),
            None => String::new(),
        };
        let path = entry.path() + &suffix;
        Ok(self.find(entry.store.universe, &path).await?)
    }

    /// The entry as a record may keep it.
    pub async fn read(&self, entry: &Entry) -> Result<Option<Version>> {
        let reply = self.show(entry, None).await?;
        reply.map_or(Ok(None), |reply| self.version(entry, &reply))
    }

    fn version(&self, entry: &Entry, reply: &str) -> Result<Option<Version>> {
        let fields: Fields = json::reply(reply)?;
        if fields.state.as_deref() == Some("DELETED") {
            return Ok(None);
        }
        let content = entry.content(&fields)?;
        let etag = (fields.etag).filter(|etag| !etag.is_empty() && !entry.store.ordered);
        let is_entry = match entry.store.ordered {
            true => fields.value.is_some() || fields.path.is_some(),
            false => etag.is_some(),
        };
        if !is_entry {
            return Err(json::unexpected());
        }
        let holds_key = |text: &String| self.key().is_in(text.as_bytes());
        if holds_key(&content) || etag.as_ref().is_some_and(holds_key) {
            let cause = "The entry contains the API key, which placeguard never records.";
            return Err(Problem::new(cause).hint("Tell the user, who should replace that key."));
        }
        Ok(Some(Version { etag, content }))
    }

    /// What the reply says that the write left.
    pub async fn take(&self, lease: &Lease, step: &Step) -> Result<Option<Version>, Fault> {
        let (method, path, mut body) = step.request().map_err(Fault::unsent)?;
        body.perishable = !step.is_conditional();
        let reply = match self.write(lease, method, &path, body).await {
            Err(mut fault) if matches!(fault.status, Some(409 | 412)) => {
                let hint = "Someone else has probably just written this entry. Read it again.";
                fault.problem = fault.problem.hint(hint);
                return Err(fault);
            }
            reply => reply?,
        };
        match step.wanted {
            Some(_) => self.version(&step.entry, &reply).map_err(Fault::unclear),
            None => Ok(None),
        }
    }
}
