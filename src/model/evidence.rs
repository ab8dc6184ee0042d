//! What showed the outcome of a write.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The journal and `--json` hold it as words: "receipt", "late read-back".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Evidence {
    pub source: EvidenceSource,
    /// The write's client never heard the outcome.
    pub late: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EvidenceSource {
    /// The runtime's own account of what it ran.
    Receipt,
    /// The targets, read again after the write.
    ReadBack,
    /// The answer of the bridge or the service.
    Reply,
}

display_as_serialized!(EvidenceSource);

const LATE: &str = "late ";

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.late { LATE } else { "" }, self.source)
    }
}

impl Serialize for Evidence {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Evidence {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let words = String::deserialize(from)?;
        let source = words.strip_prefix(LATE).unwrap_or(&words);
        Ok(Self {
            source: EvidenceSource::deserialize(serde::de::value::StrDeserializer::new(source))?,
            late: words.starts_with(LATE),
        })
    }
}
