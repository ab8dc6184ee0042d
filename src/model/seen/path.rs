//! One spelling for the path of an instance, whichever tool has named it.

use std::fmt;

use serde::Serialize;

use crate::model::{BridgeKind, Segment, SegmentData, Target};

/// From the service down, each name with its position among the siblings of that name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ScriptPath(Vec<(String, u32)>);

impl ScriptPath {
    pub fn of(target: &Target) -> Self {
        let segments = target.path.iter();
        Self(segments.map(|it| (it.name.clone(), it.index)).collect())
    }

    /// Roblox's bridge knows only dots, chrrxs also `["a.b"]`, and our own tools also `Door#2`.
    pub fn parse(path: &str, bridge: BridgeKind) -> Option<Self> {
        Some(PathPattern::parse(path, bridge)?.first())
    }

    pub fn name(&self) -> &str {
        self.0.last().map_or("", |(name, _)| name)
    }

    pub fn is_within(&self, root: &Self) -> bool {
        self.0.starts_with(&root.0)
    }

    pub fn steps(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.iter().map(|(name, index)| (name.as_str(), *index))
    }
}

/// A path in which a name with no number means all of the siblings that bear it.
#[derive(Debug, Clone)]
pub struct PathPattern(Vec<(String, Option<u32>)>);

impl PathPattern {
    pub fn parse(path: &str, bridge: BridgeKind) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), path);
        let has_brackets = bridge != BridgeKind::Official;
        while !rest.is_empty() {
            let (mut name, mut after) = match rest.strip_prefix('[').filter(|_| has_brackets) {
                Some(inside) => quoted(inside)?,
                None => (String::new(), rest),
            };
            let is_end = |c| c == '.' || (c == '[' && has_brackets);
            let bare;
            (bare, after) = after.split_at_checked(after.find(is_end).unwrap_or(after.len()))?;
            let numbered = bare
                .rsplit_once('#')
                .filter(|_| bridge == BridgeKind::Native);
            let numbered =
                numbered.and_then(|(bare, number)| Some((bare, Some(number.parse().ok()?))));
            let (bare, position) = numbered.unwrap_or((bare, None));
            name += bare;
            steps.push((name, position));
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        if steps.first()?.0 == "game" {
            steps.remove(0);
        }
        let (service, _) = steps.first_mut()?;
        if service == "workspace" {
            "Workspace".clone_into(service);
        }
        Some(Self(steps))
    }

    pub fn name(&self) -> &str {
        self.0.last().map_or("", |(name, _)| name)
    }

    /// Each name, with its position among its namesakes if that is given.
    pub fn steps(&self) -> impl Iterator<Item = (&str, Option<u32>)> {
        (self.0.iter()).map(|(name, position)| (name.as_str(), *position))
    }

    /// The first of those that it means.
    pub fn first(&self) -> ScriptPath {
        let steps = self
            .0
            .iter()
            .map(|(name, position)| (name.clone(), position.unwrap_or(1)));
        ScriptPath(steps.collect())
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spelled(self.steps()).fmt(f)
    }
}

/// As a [`Target`] is displayed, with no number for the first of a name.
impl fmt::Display for ScriptPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spelled(
            self.steps()
                .map(|(name, index)| (name, (index > 1).then_some(index))),
        )
        .fmt(f)
    }
}

/// A target that is displayed with just these numbers.
fn spelled<'a>(steps: impl Iterator<Item = (&'a str, Option<u32>)>) -> Target {
    let path = steps.map(|(name, position)| {
        Segment::from(SegmentData {
            name: name.to_owned(),
            index: position.unwrap_or(1),
            count: position.map_or(1, |_| 2),
            ..SegmentData::default()
        })
    });
    Target {
        path: path.collect(),
        handle: None,
    }
}

/// The name in `"…"]`, and what follows that.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut characters, mut name) = (text.chars(), String::new());
    let quote = characters.next().filter(|c| matches!(c, '"' | '\''))?;
    loop {
        name.push(match characters.next()? {
            c if c == quote => return Some((name, characters.as_str().strip_prefix(']')?)),
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                c => c,
            },
            c => c,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::ScriptPath;
    use crate::model::BridgeKind::{Chrrxs, Native, Official};

    #[test]
    fn each_tool_has_its_own_spelling() {
        for (bridge, path, expected) in [
            (
                Chrrxs,
                r#"game.Workspace["v1.2 \"a\""].B#2"#,
                r#"v1.2 "a" 1, B#2 1"#,
            ),
            (Native, "workspace['v1.2']#3.B#2", "v1.2 3, B 2"),
            (Official, "game.workspace.A[1].B", "A[1] 1, B 1"),
        ] {
            let steps = ScriptPath::parse(path, bridge).unwrap().0;
            let steps = Vec::from_iter(steps.iter().map(|(name, at)| format!("{name} {at}")));
            assert_eq!(steps.join(", "), format!("Workspace 1, {expected}"));
        }
        for path in ["", "game", "Workspace[", "Workspace['a", "Workspace['a'"] {
            assert_eq!(ScriptPath::parse(path, Native), None, "{path}");
        }
    }
}
