//! Reads a [`Layout`] from the disk. It leaves the root by no path and no link.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use super::formats::{self, Meta, NodePath, Project, TreeNode, Values};
use super::layout::{Layout, Node, Script, Source, shown};
use super::names::{self, Dialect, Names, Role};
use super::patterns::{Rule, Usage};
use super::saved::{LINK, has_link};
use crate::problem::{Context, Problem, Result};

/// The services that hold a game's scripts.
pub const SERVICES: [&str; 14] = [
    "Workspace",
    "ReplicatedFirst",
    "ReplicatedStorage",
    "ServerScriptService",
    "ServerStorage",
    "StarterGui",
    "StarterPack",
    "StarterPlayer",
    "Lighting",
    "SoundService",
    "Teams",
    "Chat",
    "TextChatService",
    "TestService",
];

const PROJECT: [&str; 2] = [".project.json", ".project.jsonc"];
const META: [&str; 2] = [".meta.json", ".meta.jsonc"];
/// Rojo makes an instance of each of these, the longest first.
const MODELS: [&str; 11] = [
    ".model.jsonc",
    ".model.json",
    ".jsonc",
    ".json",
    ".rbxmx",
    ".rbxm",
    ".toml",
    ".yaml",
    ".yml",
    ".csv",
    ".txt",
];
/// What editors leave beside a file.
const LEFTOVERS: [&str; 4] = ["~", ".tmp", ".bak", ".swp"];

const DEEPEST: usize = 100;
/// Projects that hold each other many times over come to more than their files.
const MOST_VISITS: usize = 500_000;

struct Walk<'a> {
    root: &'a Path,
    layout: Layout,
    visits: usize,
}

/// What the nearest project file says.
struct Scope<'a> {
    dialect: Dialect,
    rules: Vec<Rule>,
    /// That file, and the scope around it.
    within: Option<(&'a Path, &'a Scope<'a>)>,
}

pub fn read(root: &Path, source: &Source) -> Result<Layout> {
    // Or every script would seem to have been deleted.
    std::fs::read_dir(root).context(format!("Cannot read {}", root.display()))?;
    let plain = read_as(root, source, Dialect::default())?;
    let mut scripts = plain.nodes.values().filter_map(|node| node.script);
    // Only Script Sync writes those, and it means the other suffixes in its own way.
    if scripts.any(|it| !it.dialect.is_rojo && it.role.is_script_syncs()) {
        let (is_rojo, has_contexts) = (false, true);
        return read_as(
            root,
            source,
            Dialect {
                is_rojo,
                has_contexts,
            },
        );
    }
    Ok(plain)
}

fn read_as(root: &Path, source: &Source, dialect: Dialect) -> Result<Layout> {
    let layout = Layout {
        dialect,
        ..Layout::default()
    };
    let mut walk = Walk {
        root,
        layout,
        visits: 0,
    };
    let scope = Scope {
        dialect,
        rules: Vec::new(),
        within: None,
    };
    match source {
        Source::Folders(folders) => {
            for (folder, names) in folders {
                walk.layout
                    .folders
                    .insert(names.clone(), Some(folder.clone()));
                walk.mount(folder, names, false, &scope);
            }
        }
        Source::Project(file) => {
            let unusable = |why| Problem::new(format!("{} cannot be used: {why}.", shown(file)));
            let project: Project = walk.json(file).map_err(unusable)?;
            if project.tree.class.as_deref() != Some("DataModel") {
                return Err(unusable(
                    "it describes a model, not a place, so sync cannot tell where its scripts go"
                        .into(),
                )
                .hint("Name a project file whose tree has \"$className\": \"DataModel\"."));
            }
            walk.layout.dialect = dialect_of(&project);
            walk.project(file, project, &[], &scope).map_err(unusable)?;
        }
    }
    if walk.visits > MOST_VISITS {
        let cause = format!("{} has more than {MOST_VISITS} files.", root.display());
        return Err(Problem::new(cause));
    }
    Ok(walk.layout)
}

/// The name of the project file that stands for a folder.
pub fn default_project(folder: &Path) -> Option<PathBuf> {
    let names = PROJECT.map(|ending| PathBuf::from(format!("default{ending}")));
    names.into_iter().find(|name| folder.join(name).exists())
}

fn dialect_of(project: &Project) -> Dialect {
    let (is_rojo, has_contexts) = (true, project.emit_legacy_scripts == Some(false));
    Dialect {
        is_rojo,
        has_contexts,
    }
}

impl Walk<'_> {
    fn json<T: serde::de::DeserializeOwned>(&self, file: &Path) -> Result<T, String> {
        formats::read(&self.root.join(file))
    }

    fn unread(&mut self, path: &Path, names: &[String], why: impl Into<String>) {
        (self.layout.unread).insert(names.to_vec(), (path.to_owned(), why.into()));
    }

    fn unmirrored(&mut self, path: &Path, why: impl Into<String>) {
        self.layout.unmirrored.insert((path.to_owned(), why.into()));
    }

    /// Whether the walk may go on to that instance.
    fn admits(&mut self, path: &Path, names: &[String]) -> bool {
        self.visits += 1;
        match names.first() {
            Some(first) if !SERVICES.contains(&first.as_str()) => {
                self.unmirrored(path, format!("sync does not mirror {first}"));
            }
            _ if names.len() > DEEPEST => {
                self.unread(
                    path,
                    names,
                    format!("it is more than {DEEPEST} levels down"),
                );
            }
            _ => return self.visits <= MOST_VISITS,
        }
        false
    }

    /// A file or a folder whose instance has been given its name.
    fn mount(&mut self, path: &Path, names: &[String], is_required: bool, scope: &Scope) {
        let whole = self.root.join(path);
        if has_link(self.root, path) {
            self.unread(path, names, LINK);
        } else if whole.is_dir() {
            self.folder(path, names, None, scope);
        } else if whole.exists() {
            self.file(path, |_| names.to_vec(), scope);
        } else if is_required {
            self.unread(
                path,
                names,
                "the project file lists it, but it does not exist",
            );
        } else if scope.within.is_some() {
            self.layout.in_doubt.insert(names.to_vec());
        }
    }

    /// With a `parent`, a project in the folder may give its instance another name.
    fn folder(&mut self, path: &Path, names: &[String], parent: Option<&[String]>, scope: &Scope) {
        let whole = self.root.join(path);
        if let Some(file) = default_project(&whole) {
            let renamed = |name: Option<String>| match parent.zip(name) {
                Some((parent, name)) => names::below(parent, name),
                None => names.to_vec(),
            };
            return self.nested(&path.join(file), renamed, scope);
        }
        let entries = std::fs::read_dir(&whole).and_then(Iterator::collect);
        let mut entries: Vec<std::fs::DirEntry> = match entries {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => return self.unread(path, names, error.to_string()),
        };
        entries.sort_by_key(std::fs::DirEntry::file_name);
        self.layout
            .folders
            .insert(names.to_vec(), Some(path.to_owned()));
        for entry in entries {
            let (name, path) = (entry.file_name(), path.join(entry.file_name()));
            let name = name.to_string_lossy();
            if name.starts_with('.') || self.layout.ignored.has(&path) {
                continue;
            }
            let inner = names::below(names, names::unescape(&name));
            if !entry.path().is_dir() {
                let of =
                    |own: Option<String>| own.map_or(names.to_vec(), |it| names::below(names, it));
                self.file(&path, of, scope);
            } else if entry.path().is_symlink() {
                self.unread(&path, &inner, LINK);
            } else if self.admits(&path, &inner) {
                self.folder(&path, &inner, Some(names), scope);
            }
        }
        if let Some((file, meta)) = self.meta(&path.join(names::INIT)) {
            self.describe(names, &file, meta);
        }
    }

    /// `instance` is given the name that the file has for it. An `init` file has none.
    fn file(&mut self, path: &Path, instance: impl Fn(Option<String>) -> Names, scope: &Scope) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = |endings: &[&str]| {
            let stem = endings.iter().find_map(|ending| name.strip_suffix(ending));
            stem.map(str::to_owned)
        };
        let script = names::of_file(&name, scope.dialect);
        let (own, usage) = match (scope.rules.iter().find_map(|rule| rule.apply(path)), script) {
            (_, Some((None, role))) => (None, Usage::Script(role)),
            (Some((own, usage)), _) => (Some(own), usage),
            (None, Some((own, role))) => (own, Usage::Script(role)),
            _ if stem(&META)
                .or(stem(&LEFTOVERS))
                .or(stem(&[names::COPY]))
                .is_some() =>
            {
                return;
            }
            _ => match (stem(&PROJECT), stem(&MODELS)) {
                (Some(stem), _) => {
                    let named = |name: Option<String>| instance(name.or(Some(stem.clone())));
                    return self.nested(path, named, scope);
                }
                (_, Some(stem)) => (Some(stem), Usage::Other),
                _ => return self.unmirrored(path, "it is not a script"),
            },
        };
        let names = instance(own.clone());
        match usage {
            Usage::Ignore => {}
            _ if !self.admits(path, &names) => {}
            Usage::Script(role) => self.script(path, names, (own, role), scope.dialect),
            Usage::Other => {
                self.unmirrored(path, "sync mirrors only scripts, not models or data");
                // Only Rojo would have put it in the place.
                self.layout
                    .models
                    .extend(scope.dialect.is_rojo.then(|| (names, path.to_owned())));
            }
        }
    }

    fn script(
        &mut self,
        path: &Path,
        names: Names,
        (own, role): (Option<String>, Role),
        dialect: Dialect,
    ) {
        let is_init = own.is_none();
        let script = Some(Script {
            role,
            dialect,
            is_init,
        });
        self.layout.add(
            names.clone(),
            Node {
                script,
                ..Node::new(path)
            },
        );
        let Some(own) = own else { return };
        if dialect.is_rojo {
            // Rojo would take a folder of its name for a second instance.
            self.layout.folders.entry(names.clone()).or_default();
        }
        let spelt = [names::escape(&own), own].into_iter();
        if let Some((file, meta)) = spelt
            .map(|stem| path.with_file_name(stem))
            .find_map(|it| self.meta(&it))
        {
            self.describe(&names, &file, meta);
        }
    }

    fn meta(&self, stem: &Path) -> Option<(PathBuf, Result<Meta, String>)> {
        let files = META.map(|ending| stem.with_added_extension(ending.trim_start_matches('.')));
        let file = files
            .into_iter()
            .find(|file| self.root.join(file).exists())?;
        let meta = self.json(&file);
        Some((file, meta))
    }

    /// Adds what `file` says of an instance.
    fn describe(&mut self, names: &[String], file: &Path, meta: Result<Meta, String>) {
        let Meta { class, values } = match meta {
            Ok(meta) => meta,
            // A script must not arrive without its `Disabled`, nor in a holder of the wrong class.
            Err(why) => return self.unread(file, names, why),
        };
        let class = class.filter(|_| names.len() > 1);
        if names.is_empty() || (class.is_none() && values.is_empty()) {
            return;
        }
        let node = self
            .layout
            .nodes
            .entry(names.to_vec())
            .or_insert_with(|| Node::new(file));
        if let (Some(class), Some(_)) = (&class, node.script) {
            node.problem = Some(format!(
                "{} says that it is a {class}, but it is a script",
                shown(file)
            ));
        }
        node.class = class.or(node.class.take());
        node.values.extend(values);
    }

    /// `instance` is given the project's own name.
    fn nested(&mut self, file: &Path, instance: impl Fn(Option<String>) -> Names, scope: &Scope) {
        let mut around = std::iter::successors(scope.within, |(_, outer)| outer.within);
        let project = match around.any(|(outer, _)| outer == file) {
            true => Err("this project includes itself".to_owned()),
            false => self.json::<Project>(file),
        };
        let names = instance(project.as_ref().ok().and_then(|it| it.name.clone()));
        if let Err(why) = project.and_then(|project| self.project(file, project, &names, scope)) {
            self.layout
                .in_doubt
                .extend(names::ancestry(&names).nth(1).map(<[_]>::to_vec));
            self.unread(file, &names, why);
        }
    }

    fn project(
        &mut self,
        file: &Path,
        project: Project,
        names: &[String],
        outer: &Scope,
    ) -> Result<(), String> {
        let base = file.parent().unwrap_or(file);
        self.layout.ignored.add(base, &project.glob_ignore_paths)?;
        let dialect = dialect_of(&project);
        let rules = project
            .sync_rules
            .into_iter()
            .map(|rule| Rule::new(base, rule));
        let scope = Scope {
            dialect,
            rules: rules.collect::<Result<_, _>>()?,
            within: Some((file, outer)),
        };
        self.tree(file, project.tree, names, &scope);
        Ok(())
    }

    fn tree(&mut self, file: &Path, node: TreeNode, names: &[String], scope: &Scope) {
        if !self.admits(file, names) {
            return;
        }
        self.layout.folders.entry(names.to_vec()).or_default();
        if let Some(path) = &node.path {
            let (NodePath::Required(written) | NodePath::Optional { optional: written }) = path;
            match beside(file, written) {
                Some(found) => {
                    self.mount(&found, names, matches!(path, NodePath::Required(_)), scope)
                }
                None => self.unread(
                    file,
                    names,
                    format!("{written} is outside the folder that is mirrored"),
                ),
            }
        }
        let (properties, attributes) = (node.properties, node.attributes);
        let (class, values) = (
            node.class,
            Values {
                properties,
                attributes,
            },
        );
        self.describe(names, file, Ok(Meta { class, values }));
        for (name, child) in node.children {
            // A service is known by its class.
            let name = child
                .class
                .clone()
                .filter(|_| names.is_empty())
                .unwrap_or(name);
            self.tree(file, child, &names::below(names, name), scope);
        }
    }
}

/// A project's `$path`, from the root, unless it leaves that.
fn beside(file: &Path, written: &str) -> Option<PathBuf> {
    let mut path = file.parent()?.to_owned();
    for part in Path::new(&written.replace('\\', "/")).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => path.pop().then_some(())?,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(path)
}
