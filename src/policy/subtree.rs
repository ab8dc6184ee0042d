//! The path of a protected subtree, as a person writes it.

use rbx_reflection::ClassTag;

use crate::model::Target;

/// It fits every instance that has these names, in any letter case: a rule that protects too much
/// is noticed, and one that protects nothing is not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subtree {
    /// As it was written.
    pub path: String,
    /// From the service down, with ASCII in lower case, as Luau's `string.lower` has it.
    pub names: Vec<String>,
}

impl Subtree {
    pub fn parse(path: &str) -> Result<Self, String> {
        let path = path.trim();
        let mut names = split(path).ok_or_else(|| {
            format!(
                "`{path}` is not a path like `Workspace.Map`; put a name with any of \
                 `{SPECIAL}` in it in brackets, like 'Workspace[\"v1.2\"]'"
            )
        })?;
        if names.first().is_some_and(|first| first == "game") {
            names.remove(0);
        }
        if !names.first().is_some_and(|first| is_service(first)) {
            return Err(format!(
                "`{path}` does not begin with a service, such as `Workspace`"
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            names,
        })
    }

    pub fn holds(&self, other: &Self) -> bool {
        other.names.starts_with(&self.names)
    }
}

/// Whether the two are on one branch: `target` is inside the subtree, or on the way to it.
pub(super) fn meets(names: &[String], target: &Target) -> bool {
    let mut pairs = names.iter().zip(&target.path).enumerate();
    pairs.all(|(depth, (name, segment))| {
        name.eq_ignore_ascii_case(&segment.name)
            || (depth == 0 && name.eq_ignore_ascii_case(&segment.class))
    })
}

/// In a bare name, each of these is more likely a pattern, a position or another notation.
const SPECIAL: &str = r".[]*#/\:";

fn split(path: &str) -> Option<Vec<String>> {
    let (mut names, mut rest) = (Vec::new(), path);
    while !rest.is_empty() {
        let (name, after) = match rest.strip_prefix('[') {
            Some(quoted) => unquote(quoted)?,
            None if names.is_empty() => bare(rest)?,
            None => bare(rest.strip_prefix('.')?)?,
        };
        names.push(name.to_ascii_lowercase());
        rest = after;
    }
    Some(names)
}

fn bare(text: &str) -> Option<(String, &str)> {
    let end = text.find(|c| SPECIAL.contains(c)).unwrap_or(text.len());
    let (name, rest) = text.split_at_checked(end)?;
    (!name.trim().is_empty()).then(|| (name.trim().to_owned(), rest))
}

/// The name in `"name"]`, and what follows.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next().filter(|c| matches!(c, '"' | '\''))?;
    let mut name = String::new();
    loop {
        match characters.next()? {
            '\\' => name.push(escaped(&mut characters)?),
            end if end == quote => return Some((name, characters.as_str().strip_prefix(']')?)),
            other => name.push(other),
        }
    }
}

/// As placeguard's own output spells a name, so that a path can be pasted from there.
fn escaped(characters: &mut std::str::Chars) -> Option<char> {
    Some(match characters.next()? {
        '0' => '\0',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'u' => {
            let (digits, rest) = characters.as_str().strip_prefix('{')?.split_once('}')?;
            *characters = rest.chars();
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
        }
        other => other,
    })
}

fn is_service(name: &str) -> bool {
    let mut classes = rbx_reflection_database::get_bundled().classes.values();
    classes.any(|class| {
        class.name.eq_ignore_ascii_case(name) && class.tags.contains(&ClassTag::Service)
    })
}
