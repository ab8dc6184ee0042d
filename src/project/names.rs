//! The names that Rojo and Script Sync give script files, and escapes for the instance names that no file could bear.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::os::is_device;

/// An instance, from the class of its service down.
pub type Names = Vec<String>;

/// The file that stands for its folder.
pub(super) const INIT: &str = "init";
const EMPTY: &str = "%";
/// `~` could spell the short name that Windows gives another folder, such as `.git`.
const FORBIDDEN: &str = r#"<>:"/\|?*%~"#;
const EXTENSIONS: [&str; 2] = ["luau", "lua"];
/// Of the copy that a pull leaves of a file that it overwrites.
pub const COPY: &str = "orig";
const SUFFIXES: [(&str, Role); 5] = [
    ("server", Role::Server),
    ("client", Role::Client),
    ("plugin", Role::Plugin),
    ("legacy", Role::Legacy),
    ("local", Role::Local),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Script,
    LocalScript,
    ModuleScript,
}

/// What a file's suffix says of its script. These are also the names in a project's `syncRules`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[serde(rename = "moduleScript")]
    Module,
    #[serde(rename = "serverScript")]
    Server,
    #[serde(rename = "clientScript")]
    Client,
    #[serde(rename = "pluginScript")]
    Plugin,
    #[serde(rename = "legacyServerScript")]
    Legacy,
    #[serde(rename = "legacyClientScript")]
    Local,
    #[serde(rename = "runContextServerScript")]
    ServerContext,
    #[serde(rename = "runContextClientScript")]
    ClientContext,
}

/// How the suffixes are meant.
#[derive(Debug, Clone, Copy, Default)]
pub struct Dialect {
    /// Rojo takes `.local` and `.legacy` for a part of a module's name.
    pub is_rojo: bool,
    /// Whether `.server` and `.client` each name a Script's `RunContext`.
    pub has_contexts: bool,
}

impl Role {
    /// The class of a new script, and its `RunContext`.
    pub fn script(self, dialect: Dialect) -> (Class, Option<&'static str>) {
        match (self, dialect.has_contexts) {
            (Self::Module, _) => (Class::ModuleScript, None),
            (Self::Local, _) | (Self::Client, false) => (Class::LocalScript, None),
            (Self::Legacy, _) | (Self::Server, false) => (Class::Script, Some("Legacy")),
            (Self::Server | Self::ServerContext, _) => (Class::Script, Some("Server")),
            (Self::Client | Self::ClientContext, _) => (Class::Script, Some("Client")),
            (Self::Plugin, _) => (Class::Script, Some("Plugin")),
        }
    }

    /// Whether a script that is there already can be this file's, in any dialect.
    pub fn fits(self, class: Class, context: Option<&str>) -> bool {
        class == self.script(Dialect::default()).0
            || (self == Self::Client && context == Some("Client"))
    }

    /// For the new file of a script.
    pub fn of(class: Class, context: Option<&str>, dialect: Dialect) -> Self {
        let is_script_sync = dialect.has_contexts && !dialect.is_rojo;
        match (class, context) {
            (Class::ModuleScript, _) => Self::Module,
            (Class::LocalScript, _) if is_script_sync => Self::Local,
            (Class::LocalScript, _) => Self::Client,
            (Class::Script, Some("Client")) if dialect.has_contexts => Self::Client,
            (Class::Script, Some("Legacy")) if is_script_sync => Self::Legacy,
            (Class::Script, Some("Plugin")) => Self::Plugin,
            (Class::Script, _) => Self::Server,
        }
    }

    pub fn is_script_syncs(self) -> bool {
        matches!(self, Self::Local | Self::Legacy)
    }
}

/// What a file's name says: its script's name, unless it stands for its folder, and its role.
pub fn of_file(file: &str, dialect: Dialect) -> Option<(Option<String>, Role)> {
    let (stem, extension) = file.rsplit_once('.')?;
    if !EXTENSIONS.contains(&extension.to_ascii_lowercase().as_str()) {
        return None;
    }
    let suffixed = stem.rsplit_once('.').and_then(|(stem, suffix)| {
        let (_, role) = SUFFIXES
            .iter()
            .find(|(it, _)| it.eq_ignore_ascii_case(suffix))?;
        Some((stem, *role)).filter(|_| !(dialect.is_rojo && role.is_script_syncs()))
    });
    let (stem, role) = suffixed.unwrap_or((stem, Role::Module));
    Some(((stem != INIT).then(|| unescape(stem)), role))
}

pub fn file_for(name: Option<&str>, role: Role) -> String {
    let suffix = SUFFIXES.iter().find(|(_, it)| *it == role);
    let suffix = suffix
        .map(|(suffix, _)| format!(".{suffix}"))
        .unwrap_or_default();
    format!("{}{suffix}.luau", name.map_or(INIT.to_owned(), escape))
}

pub fn below(names: &[String], name: String) -> Names {
    names.iter().cloned().chain([name]).collect()
}

/// An instance and each one above it, the nearest first.
pub fn ancestry(names: &[String]) -> impl Iterator<Item = &[String]> {
    (1..=names.len())
        .rev()
        .filter_map(|depth| names.get(..depth))
}

/// The keys that are that instance, or inside it.
pub fn within<'a, T>(
    map: &'a BTreeMap<Names, T>,
    names: &[String],
) -> impl Iterator<Item = &'a Names> {
    let from_there = map.range(names.to_vec()..).map(|(at, _)| at);
    from_there.take_while(move |at| at.starts_with(names))
}

/// One harmless part of a path, on every system.
pub fn escape(name: &str) -> String {
    if name.is_empty() {
        return EMPTY.to_owned();
    }
    let lower = name.to_ascii_lowercase();
    let is_taken = lower == INIT || is_device(&lower);
    let ending = lower.rsplit_once('.');
    let ending = ending.filter(|(_, ending)| {
        *ending == COPY
            || EXTENSIONS.contains(ending)
            || SUFFIXES.iter().any(|(it, _)| it == ending)
    });
    let mut escaped = String::new();
    for (at, character) in name.char_indices() {
        let is_last = at + character.len_utf8() == name.len();
        if character.is_control()
            || FORBIDDEN.contains(character)
            || (at == 0 && (is_taken || character == '.'))
            || (is_last && matches!(character, '.' | ' '))
            || ending.is_some_and(|(stem, _)| stem.len() == at)
        {
            let bytes = character.to_string().into_bytes();
            escaped.extend(bytes.iter().map(|byte| format!("%{byte:02X}")));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// A `%` that begins no escape stands for itself.
pub fn unescape(part: &str) -> String {
    if part == EMPTY {
        return String::new();
    }
    let mut pieces = part.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let split = piece.split_at_checked(2);
        match split.and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend(byte.into_iter().chain(rest.bytes())),
            None => bytes.extend(format!("%{piece}").bytes()),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| part.to_owned())
}

/// The path as placeguard's tools read it.
pub fn path(names: &[String]) -> String {
    let mut path = String::new();
    for name in names {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            let quoted = name.replace('\\', r"\\").replace('"', "\\\"");
            path.push_str(&format!("[\"{quoted}\"]"));
        } else {
            path.extend((!path.is_empty()).then_some('.'));
            path.push_str(name);
        }
    }
    path
}
