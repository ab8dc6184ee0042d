//! The files' side: which folders stand for which instances, and reading and writing below the root.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use super::digest::digest;
use super::report::{Event, Report};
use crate::luau::MAX_SOURCE;
use crate::os;
use crate::problem::{Context, Problem, Result};
use crate::project::names::{self, Names};
use crate::project::{self, LINK, Layout, SERVICES, Source, has_link, shown};
use crate::text::{self, BOM};

#[derive(Debug, Clone)]
pub struct Folder {
    pub root: PathBuf,
    pub source: Source,
}

pub struct Scan {
    pub layout: Layout,
    /// Each script's text, unless its file cannot be used.
    pub texts: BTreeMap<Names, Text>,
}

pub struct Text {
    /// As the file has it.
    pub saved: String,
    /// As the place would have it, and the digest of that.
    pub plain: String,
    pub digest: String,
}

impl From<String> for Text {
    fn from(saved: String) -> Self {
        let plain = text::plain(&saved);
        Self {
            digest: digest(&plain),
            saved,
            plain,
        }
    }
}

impl Folder {
    /// `path` is a project file, or a folder. With nothing in `watch` and no default project there,
    /// each service has a folder of its name.
    pub fn new(path: &Path, watch: &BTreeMap<String, String>) -> Result<Self> {
        let root = std::path::absolute(path).context(format!("Cannot use {}", path.display()))?;
        if root.is_file() {
            return Self::of_project_file(&root);
        } else if let Some(file) = project::default_project(&root).filter(|_| watch.is_empty()) {
            let source = Source::Project(file);
            return Ok(Self { root, source });
        }
        let mut mounts: Vec<(PathBuf, Names)> = Vec::new();
        for (folder, instance) in watch {
            let wrong = |why: &str| Problem::new(format!("The profile's `{folder}` {why}."));
            let path = PathBuf::from(folder.replace('\\', "/").trim_start_matches("./"));
            let is_plain = |part: Component| matches!(part, Component::Normal(_));
            if path.as_os_str().is_empty() || !path.components().all(is_plain) {
                return Err(wrong("must be a folder below its `folder`, with no `..`"));
            }
            let dotted = instance.strip_prefix("game.").unwrap_or(instance);
            let names: Names = dotted.split('.').map(str::to_owned).collect();
            let service = names.first().map_or("", String::as_str);
            if !SERVICES.contains(&service) || names.iter().any(String::is_empty) {
                return Err(wrong("must name an instance in a service").hint(services()));
            }
            if mounts.iter().any(|(other, at)| {
                path.starts_with(other)
                    || other.starts_with(&path)
                    || names.starts_with(at)
                    || at.starts_with(&names)
            }) {
                return Err(wrong("overlaps another of its folders"));
            }
            mounts.push((path, names));
        }
        if mounts.is_empty() {
            mounts.extend(SERVICES.map(|name| (name.into(), vec![name.to_owned()])));
        }
        let source = Source::Folders(mounts);
        Ok(Self { root, source })
    }

    /// A project may name files anywhere in the current folder, if it is inside that.
    fn of_project_file(file: &Path) -> Result<Self> {
        let doing = format!("Cannot use {}", file.display());
        let file = file.canonicalize().context(&doing)?;
        let current = Path::new(".").canonicalize().context(&doing)?;
        let root = Some(&*current)
            .filter(|it| file.starts_with(it))
            .or(file.parent());
        let root = root.unwrap_or(&current).to_owned();
        let source = Source::Project(file.strip_prefix(&root).context(doing)?.to_owned());
        Ok(Self { root, source })
    }

    pub fn nothing_found(&self, report: &mut Report) {
        let advice = match &self.source {
            Source::Project(file) => format!("{} does not point to any.", shown(file)),
            Source::Folders(mounts) => format!(
                "Put .luau files below {}, or get the place's with --pull.",
                Vec::from_iter(mounts.iter().map(|(folder, _)| shown(folder))).join(", ")
            ),
        };
        report.say(
            Event::Failed,
            "",
            format!("{} has no script to push.\n{advice}", self.root.display()),
        );
    }

    pub fn layout(&self) -> Result<Layout> {
        project::read(&self.root, &self.source)
    }

    pub fn scan(&self) -> Result<Scan> {
        let (mut layout, mut texts) = (self.layout()?, BTreeMap::new());
        let readable = layout.nodes.iter().filter(|(names, node)| {
            node.script.is_some() && node.problem.is_none() && !layout.is_unread(names)
        });
        let read =
            Vec::from_iter(readable.map(|(names, node)| (names.clone(), self.read(&node.path))));
        for (names, text) in read {
            match (text, layout.nodes.get_mut(&names)) {
                (Err(error), Some(node)) => node.problem = Some(error.to_string()),
                (text, _) => texts.extend(text.map(|text| (names, text.into()))),
            }
        }
        Ok(Scan { layout, texts })
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        project::read_saved(&self.root.join(path), MAX_SOURCE)
    }

    /// Never writes over a file.
    pub fn create(&self, path: &Path, text: &str) -> io::Result<()> {
        if has_link(&self.root, path) {
            return Err(io::Error::other(LINK));
        }
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        std::fs::File::create_new(path)?.write_all(text.as_bytes())
    }

    /// Copies what a file holds to a file beside it, and gives the path of that.
    pub fn set_aside(&self, path: &Path, saved: &str) -> io::Result<PathBuf> {
        let mark = blake3::hash(saved.as_bytes()).to_hex();
        let copy = path.with_added_extension(format!("{:.8}.{}", mark.as_str(), names::COPY));
        if !self.read(&copy).is_ok_and(|kept| kept == saved) {
            self.create(&copy, saved)?;
        }
        Ok(copy)
    }

    /// Replaces a file that still holds `saved`, and keeps its style and its rights.
    pub fn replace(&self, path: &Path, saved: &str, text: &str) -> io::Result<()> {
        if has_link(&self.root, path) || self.read(path)? != saved {
            return Err(io::Error::other(
                "it was saved again while sync was running",
            ));
        }
        let path = self.root.join(path);
        let rights = std::fs::metadata(&path)?.permissions();
        if rights.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        os::replace_file(&path, in_style_of(saved, text).as_bytes())?;
        std::fs::set_permissions(&path, rights)
    }
}

impl Scan {
    /// A line for each file and folder that cannot be used.
    pub fn troubles(&self, report: &mut Report) {
        let nodes = self.layout.nodes.values();
        let nodes = nodes.filter_map(|node| Some((&node.path, node.problem.as_ref()?)));
        for (path, why) in self
            .layout
            .unread
            .values()
            .map(|(path, why)| (path, why))
            .chain(nodes)
        {
            report.say(Event::Skipped, shown(path), why);
        }
    }

    /// A script's file, or else the instance.
    pub fn subject(&self, names: &[String]) -> String {
        let script = self.layout.script(names);
        script.map_or_else(|| names::path(names), |(node, _)| shown(&node.path))
    }
}

/// `text` with the byte-order mark and the line ends of `saved`.
fn in_style_of(saved: &str, text: &str) -> String {
    let mut styled = match saved.contains("\r\n") {
        true => text.replace('\n', "\r\n"),
        false => text.to_owned(),
    };
    if saved.starts_with(BOM) {
        styled.insert(0, BOM);
    }
    styled
}

fn services() -> String {
    format!("These are {}.", SERVICES.join(", "))
}
