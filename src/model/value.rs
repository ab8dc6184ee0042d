//! Engine values, tagged so that JSON loses nothing of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{SharedText, Target};

/// An engine value as its type and one canonical text, so equal texts mean equal bits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    /// Luau's `typeof`, or `bytes` for a string that is not UTF-8, or `json` for a DataStore's entry.
    #[serde(rename = "t")]
    pub kind: String,
    /// A string as it is, `bytes` as base64, anything else as its exact components joined by ", ".
    #[serde(rename = "v", default, skip_serializing_if = "SharedText::is_empty")]
    pub text: SharedText,
    /// Where an `Instance` value points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Box<Target>>,
}

impl Value {
    pub fn string(text: impl Into<String>) -> Self {
        Self {
            kind: "string".to_owned(),
            text: text.into().into(),
            to: None,
        }
    }

    /// A DataStore's entry, or that there is none.
    pub fn entry(json: Option<&str>) -> Self {
        Self {
            kind: json.map_or("nil", |_| "json").to_owned(),
            ..Self::string(json.unwrap_or_default())
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        (self.kind == "string").then_some(&*self.text)
    }
}

/// For people. It leaves control characters to whoever writes to a terminal.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind.as_str(), &self.to) {
            (_, Some(target)) => target.fmt(f),
            ("nil", _) => f.write_str("nil"),
            ("string", _) => write!(f, "{:?}", self.text),
            ("boolean" | "EnumItem" | "opaque", _) => f.write_str(&self.text),
            ("number", _) => f.write_str(&shortened(&self.text)),
            ("bytes" | "voxels", _) => write!(f, "({})", self.kind),
            (kind, _) => {
                let parts: Vec<String> = self.text.split(", ").map(shortened).collect();
                write!(f, "{kind}({})", parts.join(", "))
            }
        }
    }
}

/// The engine keeps most numbers in 32 bits, where 0.3 is 0.30000001192092896.
fn shortened(text: &str) -> String {
    match (text.parse::<f64>(), text.parse::<f32>()) {
        (Ok(wide), Ok(narrow)) if wide == f64::from(narrow) && wide.fract() != 0.0 => {
            format!("{narrow:?}")
        }
        _ => text.to_owned(),
    }
}
