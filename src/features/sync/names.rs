//! Rojo's names for script files, and escapes for the instance names that no file could bear.

use serde::{Deserialize, Serialize};

use crate::os::is_device;

/// An instance, from the class of its service down.
pub type Names = Vec<String>;

/// The file that stands for its folder.
const INIT: &str = "init";
const EMPTY: &str = "%";
/// `~` could spell the short name that Windows gives another folder, such as `.git`.
const FORBIDDEN: &str = r#"<>:"/\|?*%~"#;
const ENDINGS: [&str; 5] = ["server", "client", "luau", "lua", "orig"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Script,
    LocalScript,
    ModuleScript,
}

/// What a file's name says: its script's name, unless it stands for its folder, and its class.
pub fn of_file(file: &str) -> Option<(Option<String>, Class)> {
    let (stem, extension) = file.rsplit_once('.')?;
    if !matches!(extension.to_ascii_lowercase().as_str(), "luau" | "lua") {
        return None;
    }
    let (stem, class) = match stem.rsplit_once('.') {
        Some((stem, kind)) if kind.eq_ignore_ascii_case("server") => (stem, Class::Script),
        Some((stem, kind)) if kind.eq_ignore_ascii_case("client") => (stem, Class::LocalScript),
        _ => (stem, Class::ModuleScript),
    };
    Some(((stem != INIT).then(|| unescape(stem)), class))
}

pub fn file_for(name: Option<&str>, class: Class) -> String {
    let kind = match class {
        Class::Script => ".server",
        Class::LocalScript => ".client",
        Class::ModuleScript => "",
    };
    format!("{}{kind}.luau", name.map_or(INIT.to_owned(), escape))
}

/// One harmless part of a path, on every system.
pub fn escape(name: &str) -> String {
    if name.is_empty() {
        return EMPTY.to_owned();
    }
    let lower = name.to_ascii_lowercase();
    let is_taken = lower == INIT || is_device(&lower);
    let ending = lower.rsplit_once('.');
    let ending = ending.filter(|(_, ending)| ENDINGS.contains(ending));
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
