//! Gives short names to what the runtime's most used modules export, since each byte travels.

use std::collections::HashMap;

/// Every file knows each of these by this name, and only ever writes `Name.member`.
const MODULES: &str = "Call Classes Created Digest Field Frames Grant Log Order Pack Reach Receipt \
    Rules Snapshot State Studio Target Text Value View Voxels Wire Zones";

/// `chunks/link.luau` calls these.
const KEPT: [&str; 2] = ["Rules.load", "Wire.decode"];

/// The library's most used functions, each after the name that stands for it.
const ALIASES: [(&str, &str); 5] = [
    ("_I", "table.insert"),
    ("_C", "table.concat"),
    ("_F", "table.find"),
    ("_K", "table.clone"),
    ("_S", "string.sub"),
];

/// The statement with which a bundle declares those names.
pub fn aliases() -> String {
    let (names, functions): (Vec<_>, Vec<_>) = ALIASES.into_iter().unzip();
    format!("local {}={}", names.join(","), functions.join(","))
}

/// The names that it has given so far, by module. One bundle shares one.
#[derive(Default)]
pub struct Exports(HashMap<String, Vec<String>>);

impl Exports {
    pub fn shorten(&mut self, source: &str) -> String {
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
        let pieces = source.split_inclusive(|c| !is_name(c)).map(|piece| {
            let (path, after) = piece.split_at(piece.trim_end_matches(|c| !is_name(c)).len());
            self.short(path).unwrap_or_else(|| path.to_owned()) + after
        });
        pieces.collect()
    }

    fn short(&mut self, path: &str) -> Option<String> {
        if let Some((alias, _)) = ALIASES.iter().find(|(_, function)| *function == path) {
            return Some((*alias).to_owned());
        }
        let (module, rest) = path.split_once('.')?;
        let (member, below) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
        let is_listed = MODULES.split(' ').any(|listed| listed == module);
        if !is_listed || member.is_empty() || KEPT.contains(&path) {
            return None;
        }
        let members = self.0.entry(module.to_owned()).or_default();
        if !members.iter().any(|known| known == member) {
            members.push(member.to_owned());
        }
        let position = members.iter().position(|known| known == member)?;
        let letter = ('a'..='z').chain('A'..='Z').nth(position)?;
        Some(format!("{module}.{letter}{below}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Exports;

    #[test]
    fn a_member_has_one_short_name_in_every_file() {
        let mut exports = Exports::default();
        assert_eq!(
            exports.shorten("function Field.read() table.insert(Rules.inert.é, Field.PINNED) end"),
            "function Field.a() _I(Rules.a.é, Field.b) end"
        );
        let other = "Field.read(part.Value.R, settings().Studio.Theme, Wire.decode, 'in Studio.')";
        assert_eq!(exports.shorten(other), other.replace("read", "a"));
    }
}
