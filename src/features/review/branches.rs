//! A diff's entries, hung under their unchanged ancestors as Studio's Explorer would have them.

use std::collections::HashMap;

use super::net::{Entry, Status};

pub(super) const ROOT: usize = 0;

/// One instance. Its children come after it in the list.
#[derive(Default)]
pub(super) struct Branch<'a> {
    /// `None` if it only holds what has changed.
    pub entry: Option<&'a Entry>,
    /// The last step of its path, as that is written: `.Door#2`, or `["v1.2"]`.
    pub step: &'a str,
    /// At the end. That of an instance which only lost children is not known.
    pub path: Option<&'a str>,
    pub children: Vec<usize>,
}

#[derive(Default)]
struct Growth<'a> {
    branches: Vec<Branch<'a>>,
    /// By parent and step, and by whether that step led to another instance at the end.
    found: HashMap<(usize, &'a str, bool), usize>,
}

pub(super) fn grow(entries: &[Entry]) -> Vec<Branch<'_>> {
    let mut growth = Growth::default();
    growth.branches.push(Branch::default());
    let (removed, present): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| it.status == Status::Removed);
    let mut formerly = HashMap::new();
    for entry in present {
        let own = growth.at_end(entry);
        formerly.extend(entry.former_path.as_deref().map(|path| (path, own)));
    }
    let mut above = Vec::new();
    for entry in removed {
        above.truncate(entry.depth);
        let parent = above.last().copied();
        let parent = parent.unwrap_or_else(|| growth.at_start(&entry.parent, &formerly));
        let branch = Branch {
            entry: Some(entry),
            step: steps(&entry.path).last().map_or("", |(step, _)| step),
            ..Branch::default()
        };
        above.push(growth.add(parent, branch));
    }
    growth.branches
}

/// Each step of a path, with the path up to and with it.
pub(super) fn steps(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let (mut is_quoted, mut is_escaped, mut start) = (false, false, 0);
    let starts = path.bytes().enumerate().filter(move |&(at, byte)| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        at > 0 && !is_quoted && matches!(byte, b'.' | b'[')
    });
    let ends = starts.map(|(at, _)| at).chain([path.len()]);
    ends.filter_map(move |end| {
        let start = std::mem::replace(&mut start, end);
        path.get(start..end).zip(path.get(..end))
    })
}

impl<'a> Growth<'a> {
    fn add(&mut self, parent: usize, branch: Branch<'a>) -> usize {
        let own = self.branches.len();
        self.branches.push(branch);
        if let Some(parent) = self.branches.get_mut(parent) {
            parent.children.push(own);
        }
        own
    }

    fn child(&mut self, key: (usize, &'a str, bool), path: Option<&'a str>) -> usize {
        if let Some(&own) = self.found.get(&key) {
            return own;
        }
        let (parent, step, _) = key;
        let branch = Branch {
            step,
            path,
            ..Branch::default()
        };
        let own = self.add(parent, branch);
        self.found.insert(key, own);
        own
    }

    fn at_end(&mut self, entry: &'a Entry) -> usize {
        let (mut parent, mut own) = (ROOT, ROOT);
        for (step, path) in steps(&entry.path) {
            (parent, own) = (own, self.child((own, step, false), Some(path)));
        }
        match self.branches.get_mut(own) {
            Some(branch) if branch.entry.is_none() => {
                branch.entry = Some(entry);
                own
            }
            // After an edit by hand, two entries may have one path.
            taken => {
                let twin = Branch {
                    entry: Some(entry),
                    step: taken.map_or("", |it| it.step),
                    path: Some(&entry.path),
                    children: Vec::new(),
                };
                self.add(parent, twin)
            }
        }
    }

    /// The instance that had that path at the start, wherever it is at the end.
    fn at_start(&mut self, path: &'a str, formerly: &HashMap<&str, usize>) -> usize {
        let steps = Vec::from_iter(steps(path));
        let mut known = steps.iter().enumerate().rev();
        let known = known.find_map(|(at, (_, path))| Some((at + 1, *formerly.get(path)?)));
        let (done, mut own) = known.unwrap_or((0, ROOT));
        for (step, _) in steps.into_iter().skip(done) {
            let namesake = self.found.get(&(own, step, false));
            let namesake = namesake.and_then(|&it| self.branches.get(it)?.entry);
            let is_another =
                namesake.is_some_and(|it| it.status == Status::Added || it.former_path.is_some());
            own = self.child((own, step, is_another), None);
        }
        own
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_is_split_outside_its_quotes() {
        let path = r#"Workspace["a.\"[b\\"]#2.Door["é"]"#;
        let steps = Vec::from_iter(super::steps(path).map(|(step, _)| step));
        let expected = ["Workspace", r#"["a.\"[b\\"]#2"#, ".Door", r#"["é"]"#];
        assert_eq!(steps, expected);
    }
}
