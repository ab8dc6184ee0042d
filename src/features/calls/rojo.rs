//! Rojo writes a file's text over its script, so an edit in the place will not last. Its sourcemap
//! says which scripts those are, or else its project file does.

use std::collections::{HashMap, HashSet};
use std::io::Read as _;
use std::path::Path;

use serde::Deserialize;

use crate::kernel::CallContext;
use crate::model::{Change, Field, Segment, SegmentData, Target};
use crate::project::{self, Source};
use crate::text;

const SOURCEMAP: &str = "sourcemap.json";
const LARGEST: u64 = 32 << 20;
const MOST_NAMED: usize = 5;
const LONGEST_PATH: usize = 300;
/// JSON that is nested further does not parse.
const DEEPEST: usize = 128;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    name: String,
    class_name: String,
    #[serde(default)]
    file_paths: Vec<String>,
    #[serde(default)]
    children: Vec<Node>,
}

/// Where the instances that a call renamed or moved were before it, by their paths after it.
#[derive(Default)]
struct Former<'a> {
    names: HashMap<&'a [Segment], &'a str>,
    parents: HashMap<&'a [Segment], &'a [Segment]>,
}

/// Sentences for a write's note. The files are read only when a script may have changed.
pub(super) fn warning(call: &CallContext, changes: &[Change]) -> String {
    let Some(folder) = call
        .caller
        .workspace
        .as_ref()
        .filter(|_| changes.iter().any(upsets))
    else {
        return String::new();
    };
    let file = folder.join(SOURCEMAP);
    let root = match file.is_file().then(|| read(&file)) {
        Some(Ok(Some(root))) if root.class_name == "DataModel" => Some(root),
        Some(Err(why)) => {
            return format!(" Rojo may own what this changed, but {SOURCEMAP} {why}.");
        }
        // A library's sourcemap does not say where in a place it goes.
        Some(Ok(_)) | None => of_project(folder),
    };
    let Some(root) = root else {
        return String::new();
    };
    let (former, mut seen) = (Former::of(changes), HashSet::new());
    let owned = (changes.iter().filter(|change| upsets(change)))
        .map(|change| former.target(change.target()))
        .filter(|target| seen.insert(target.path.clone()))
        .filter_map(|target| root.warning(&target));
    let owned = Vec::from_iter(owned);
    let more = owned.len().saturating_sub(MOST_NAMED);
    let more = (more > 0).then(|| format!(" It owns {more} more of these."));
    owned.into_iter().take(MOST_NAMED).chain(more).collect()
}

/// Whether it changes a script's text, or takes an instance from its path.
fn upsets(change: &Change) -> bool {
    match change {
        Change::Set { field, .. } => *field == Field::Source || old_name(change).is_some(),
        Change::Remove { .. } | Change::Move { .. } => true,
        Change::Create { .. } => false,
    }
}

fn old_name(change: &Change) -> Option<&str> {
    match change {
        Change::Set {
            field: Field::Property(property),
            before,
            ..
        } if property == "Name" => before.as_str(),
        _ => None,
    }
}

impl<'a> Former<'a> {
    fn of(changes: &'a [Change]) -> Self {
        let mut former = Self::default();
        for change in changes {
            if let Change::Move { target, from, .. } = change {
                former.parents.insert(&target.path, &from.path);
            } else if let Some(name) = old_name(change) {
                former.names.insert(&change.target().path, name);
            }
        }
        former
    }

    fn target(&self, target: &Target) -> Target {
        let (mut path, mut rest) = (Vec::new(), target.path.as_slice());
        // The moves come from Studio, and may go round in a circle.
        while let Some((last, parent)) = rest.split_last().filter(|_| path.len() < DEEPEST) {
            path.push(Segment::from(SegmentData {
                name: (self.names.get(rest).copied().unwrap_or(&last.name)).to_owned(),
                class: last.class.clone(),
                ..SegmentData::default()
            }));
            rest = self.parents.get(rest).copied().unwrap_or(parent);
        }
        path.reverse();
        Target { path, handle: None }
    }
}

/// What its sourcemap would hold, but for what is inside models.
fn of_project(folder: &Path) -> Option<Node> {
    let layout = project::read(folder, &Source::Project(project::default_project(folder)?)).ok()?;
    let mut root = Node::default();
    for (names, node) in &layout.nodes {
        if let Some(script) = node.script {
            let class = script.role.script(script.dialect).0;
            root.add_script(names, format!("{class:?}"), project::shown(&node.path));
        }
    }
    Some(root)
}

/// Rojo writes `null` for a project with no scripts.
fn read(file: &Path) -> Result<Option<Node>, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() as u64 > LARGEST {
        return Err(format!("is over {} MiB", LARGEST >> 20));
    }
    // `rojo sourcemap > sourcemap.json` in Windows PowerShell gives UTF-16.
    let json = match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => {
            let units = wide.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            String::from_utf16_lossy(&Vec::from_iter(units))
        }
        None => String::from_utf8_lossy(&bytes).into_owned(),
    };
    serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
        format!(
            "is not a valid sourcemap (line {}, column {})",
            error.line(),
            error.column()
        )
    })
}

impl Node {
    /// Scripts must be added in the order of their paths.
    fn add_script(&mut self, names: &[String], class: String, file: String) {
        let Some((name, rest)) = names.split_first() else {
            (self.class_name, self.file_paths) = (class, vec![file]);
            return;
        };
        let latest = self.children.pop_if(|child| child.name == *name);
        let mut child = latest.unwrap_or_else(|| Self {
            name: name.clone(),
            ..Self::default()
        });
        child.add_script(rest, class, file);
        self.children.push(child);
    }

    fn warning(&self, target: &Target) -> Option<String> {
        let file = self.owner(&target.path, None)?.replace('\\', "/");
        let file = text::shorten(&file, LONGEST_PATH);
        let file = text::escape(&file);
        Some(match target.path.last() {
            Some(last) if last.class.ends_with("Script") => {
                format!(" Rojo owns {target} and will overwrite this change: edit {file} instead.")
            }
            _ => format!(
                " Rojo owns scripts in {target}, and will put them back: change its files \
                 instead, such as {file}."
            ),
        })
    }

    /// The file of the instance at `path` below this, or else of the first script inside it.
    /// `model` is the model file that this is inside.
    fn owner<'a>(&'a self, path: &[Segment], model: Option<&'a str>) -> Option<&'a str> {
        let model = self.file(&[".rbxm", ".rbxmx", ".model.json"]).or(model);
        let mut children = self.children.iter();
        match path.split_first() {
            Some((next, rest)) => children
                .filter(|child| child.name == next.name)
                .filter(|child| {
                    !rest.is_empty()
                        || child.class_name.is_empty()
                        || child.class_name == next.class
                })
                .find_map(|child| child.owner(rest, model)),
            None if self.class_name.ends_with("Script") => {
                let mut others = self.file_paths.iter().map(String::as_str);
                let other = others.find(|file| !file.ends_with(".meta.json"));
                self.file(&[".luau", ".lua"]).or(other).or(model)
            }
            None => children.find_map(|child| child.owner(path, model)),
        }
    }

    fn file(&self, endings: &[&str]) -> Option<&str> {
        let mut files = self.file_paths.iter().map(String::as_str);
        files.find(|file| endings.iter().any(|ending| file.ends_with(ending)))
    }
}
