//! What a call changed, as data that can be reversed.

use serde::{Deserialize, Serialize};

use super::{Target, Value};

/// One difference between the place before a call and after it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Change {
    Set {
        target: Target,
        field: Field,
        before: Value,
        after: Value,
    },
    Create {
        target: Target,
        subtree: Subtree,
    },
    Remove {
        target: Target,
        subtree: Subtree,
    },
    Move {
        target: Target,
        from: Target,
        to: Target,
        /// Its position among its siblings, before and after. The runtime writes this. If
        /// that is all that changed, `from` and `to` are the same.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        order: Option<Box<serde_json::Value>>,
        /// What release 0.1.0 recorded instead: its position among the siblings of its name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rank: Option<u32>,
    },
}

/// The part of an instance that a [`Change::Set`] concerns.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "lowercase")]
pub enum Field {
    Property(String),
    Attribute(String),
    /// Its value is a boolean: whether the instance has the tag.
    Tag(String),
    /// A script's text as the editor holds it.
    Source,
    /// The terrain in the region that the name spells.
    Voxels(String),
}

/// An instance with its descendants.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subtree {
    /// How many instances it holds, the root included.
    pub count: u64,
    /// What the runtime needs to recognise the subtree and to bring it back. A diff reads it too.
    #[serde(flatten)]
    pub state: serde_json::Map<String, serde_json::Value>,
}

/// What the runtime read back from Studio after a call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(default)]
    pub changes: Vec<Change>,
    /// What an undo would not bring back, one sentence each.
    #[serde(default)]
    pub gaps: Vec<String>,
    /// What is worth saying, and is no change that anyone would take back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forward: Option<Box<Forward>>,
}

/// What a redo needs besides the changes. A diff reads it too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forward {
    /// Where the targets were before the call, if that may differ from where they were after it.
    #[serde(default)]
    pub earlier: Vec<Target>,
    /// Copies of what the call created, as the runtime writes them.
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

impl Change {
    pub fn target(&self) -> &Target {
        match self {
            Self::Set { target, .. }
            | Self::Create { target, .. }
            | Self::Remove { target, .. }
            | Self::Move { target, .. } => target,
        }
    }

    /// For a DataStore's entry, its JSON before and after. That is empty where there is no entry.
    pub fn entry_texts(&self) -> Option<(&str, &str)> {
        match self {
            Self::Set { before, after, .. } if before.kind == "json" || after.kind == "json" => {
                Some((&before.text, &after.text))
            }
            _ => None,
        }
    }

    /// Whether it took a child from its parent, and has only the `rank` of release 0.1.0 to say from where.
    pub fn lacks_position(&self) -> bool {
        match self {
            Self::Remove { subtree, .. } => subtree.state.contains_key("rank"),
            Self::Move { rank, .. } => rank.is_some(),
            Self::Set { .. } | Self::Create { .. } => false,
        }
    }

    /// The change that takes this one back.
    #[must_use]
    pub fn reversed(&self) -> Self {
        match self.clone() {
            Self::Set {
                target,
                field,
                before,
                after,
            } => Self::Set {
                target,
                field,
                before: after,
                after: before,
            },
            Self::Create { target, subtree } => Self::Remove { target, subtree },
            Self::Remove { target, subtree } => Self::Create { target, subtree },
            Self::Move {
                target,
                from,
                to,
                order,
                rank,
            } => Self::Move {
                target,
                from: to,
                to: from,
                order,
                rank,
            },
        }
    }
}
