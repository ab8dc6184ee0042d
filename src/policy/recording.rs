//! What to read before and after a write, so that it can be undone.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::condition::Fallible;
use crate::model::Arguments;

/// Paths are in the bridge's own spelling.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Recording {
    Source {
        path: String,
        may_create: bool,
    },
    Sources {
        under: String,
        /// Only scripts that hold this can change.
        matching: Option<Search>,
    },
    Properties {
        path: String,
        values: Arguments,
    },
    Subtree {
        path: String,
    },
    Insertion {
        parent: String,
        /// The model file in base64, if the call carries it.
        model: Option<String>,
        /// The keys, at any depth of the bridge's JSON reply, that hold inserted paths.
        paths: Vec<String>,
        /// The same for tags that mark what was inserted.
        tags: Vec<String>,
        /// The bridge leaves the result in a holding folder.
        staged: bool,
        /// The reply's key for a job id, if the place may change after the reply.
        job: Option<String>,
    },
    /// One of placeguard's own tools, which returns its changes.
    Itself,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Search {
    pub text: String,
    /// Whether `text` is a Lua pattern.
    pub pattern: bool,
    pub case_sensitive: bool,
}

/// A [`Recording`] as a rule writes it, with names of arguments in place of their values.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Template {
    Source {
        path: String,
        #[serde(default)]
        may_create: bool,
    },
    Sources {
        under: String,
        default: String,
        text: String,
        pattern: String,
        case_sensitive: String,
    },
    Properties {
        path: String,
        values: String,
    },
    Property {
        path: String,
        name: String,
        value: String,
    },
    Subtree {
        path: String,
    },
    Insertion {
        parent: Option<String>,
        default: Option<String>,
        model: Option<String>,
        #[serde(default)]
        paths: Vec<String>,
        #[serde(default)]
        tags: Vec<String>,
        #[serde(default)]
        staged: bool,
        job: Option<String>,
    },
    Itself,
}

impl Template {
    pub fn fill(&self, arguments: &Arguments) -> Fallible<Recording> {
        let required = |name: &str| text(arguments, name, None);
        Ok(match self {
            Self::Source { path, may_create } => Recording::Source {
                path: required(path)?,
                may_create: *may_create,
            },
            Self::Sources {
                under,
                default,
                text: search,
                pattern,
                case_sensitive,
            } => Recording::Sources {
                under: text(arguments, under, Some(default))?,
                matching: match required(search) {
                    Ok(text) => Some(Search {
                        text,
                        pattern: flag(arguments, pattern)?,
                        case_sensitive: flag(arguments, case_sensitive)?,
                    }),
                    Err(_) => None,
                },
            },
            Self::Properties { path, values } => Recording::Properties {
                path: required(path)?,
                values: match arguments.get(values) {
                    Some(Value::Object(values)) => values.clone(),
                    _ => return Err(format!("`{values}` must be an object")),
                },
            },
            Self::Property { path, name, value } => Recording::Properties {
                path: required(path)?,
                values: Arguments::from_iter([(
                    required(name)?,
                    arguments.get(value).cloned().unwrap_or_default(),
                )]),
            },
            Self::Subtree { path } => Recording::Subtree {
                path: required(path)?,
            },
            Self::Insertion {
                parent,
                default,
                model,
                paths,
                tags,
                staged,
                job,
            } => Recording::Insertion {
                parent: match parent {
                    Some(name) => text(arguments, name, default.as_deref())?,
                    None => default.clone().ok_or("the rule names no parent")?,
                },
                model: model.as_ref().and_then(|name| {
                    let mut keys = name.split('.');
                    let first = arguments.get(keys.next()?)?;
                    Some(
                        keys.try_fold(first, |value, key| value.get(key))?
                            .as_str()?
                            .to_owned(),
                    )
                }),
                paths: paths.clone(),
                tags: tags.clone(),
                staged: *staged,
                job: job.clone(),
            },
            Self::Itself => Recording::Itself,
        })
    }
}

/// Bridges take an empty path for none.
fn text(arguments: &Arguments, name: &str, default: Option<&str>) -> Fallible<String> {
    match (arguments.get(name), default) {
        (Some(Value::String(text)), _) if !text.is_empty() => Ok(text.clone()),
        (None | Some(Value::Null | Value::String(_)), Some(default)) => Ok(default.to_owned()),
        _ => Err(format!("`{name}` must be text, and not empty")),
    }
}

fn flag(arguments: &Arguments, name: &str) -> Fallible<bool> {
    match arguments.get(name) {
        None | Some(Value::Null) => Ok(false),
        Some(value) => value
            .as_bool()
            .ok_or_else(|| format!("`{name}` must be true or false")),
    }
}
