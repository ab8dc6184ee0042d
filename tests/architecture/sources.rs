//! What each file of a crate takes from the others.
//!
//! A module goes by its path under `src` with no ending, such as `journal/entry` or `journal`.

use std::collections::{BTreeMap, BTreeSet};

use super::tokens::{self, group, is_word};

type Path<'a> = Vec<&'a str>;

pub struct Sources<'a>(BTreeMap<&'a str, File<'a>>);

#[derive(Default)]
struct File<'a> {
    uses: Vec<Use<'a>>,
    /// Every path outside a `use`, even one of a single word.
    paths: BTreeSet<Path<'a>>,
    /// The types that it has an `impl` block for.
    extends: Vec<Path<'a>>,
}

struct Use<'a> {
    path: Path<'a>,
    /// `*` for a glob.
    name: &'a str,
    is_public: bool,
}

/// Where a path leads.
#[derive(Clone, Copy)]
struct Found<'a> {
    /// The last module that the path itself names.
    named: &'a str,
    /// The module that it comes to, through any re-exports.
    home: &'a str,
    /// `None` for that module itself.
    item: Option<&'a str>,
}

impl<'a> Sources<'a> {
    /// Each is a file's path under `src`, and its text.
    pub fn read(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let modules = files.into_iter().map(|(path, text)| {
            let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
            let module = if module == "lib" { "" } else { module };
            (module, File::read(&tokens::of(text)))
        });
        Self(modules.collect())
    }

    pub fn modules(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied().filter(|module| !module.is_empty())
    }

    /// The modules whose items it names, if only to re-export them.
    pub fn named_by(&self, module: &'a str) -> BTreeSet<&'a str> {
        let taken = self.taken_by(module, |_| true);
        taken.map(|found| found.named).collect()
    }

    /// The other modules that define what its code uses.
    pub fn needed_by(&self, module: &'a str) -> BTreeSet<&'a str> {
        let taken = self.taken_by(module, |it| !it.is_public);
        let homes = taken.map(|found| found.home);
        homes.filter(|home| *home != module).collect()
    }

    /// The types that it has `impl` blocks for, each with the module that defines it.
    pub fn extended_by(&self, module: &'a str) -> BTreeSet<(&'a str, &'a str)> {
        let types = self.0[module].extends.iter();
        let found = types.filter_map(|path| self.find(module, path));
        found.filter_map(|it| Some((it.home, it.item?))).collect()
    }

    fn taken_by(
        &self,
        module: &'a str,
        counts: impl Fn(&&Use) -> bool,
    ) -> impl Iterator<Item = Found<'a>> {
        let file = &self.0[module];
        let uses = file.uses.iter().filter(counts).map(|it| &it.path);
        let paths = uses.chain(&file.paths);
        let found = paths.filter_map(move |path| self.find(module, path));
        found.filter(|found| found.item.is_some())
    }

    /// `None` if it leads to another crate.
    fn find(&self, from: &'a str, path: &[&'a str]) -> Option<Found<'a>> {
        let is_ours = |first: &str| {
            ["crate", "self", "super"].contains(&first)
                || self.child(from, first).is_some()
                || self.0[from].uses.iter().any(|it| it.name == first)
        };
        if path.len() > 1 && !is_ours(path[0]) {
            return None;
        }
        let mut at = from;
        for (position, &word) in path.iter().enumerate() {
            let is_last = position + 1 == path.len();
            let found = self.step(at, word, is_last)?;
            if found.item.is_some() {
                // What a file's own `use` has brought in goes by the module that is named there.
                let named = if position == 0 { found.named } else { at };
                return Some(Found { named, ..found });
            }
            at = found.home;
        }
        Some(Found::module(at))
    }

    fn step(&self, at: &'a str, word: &'a str, is_last: bool) -> Option<Found<'a>> {
        let file = self.0.get(at)?;
        let module = match word {
            "crate" => Some(""),
            "self" => Some(at),
            "super" => Some(at.rsplit_once('/').map_or("", |(parent, _)| parent)),
            _ => self.child(at, word),
        };
        // `use other::other` brings in an item with the name of its crate or its module.
        let binds = |it: &&Use| it.name == word && (it.path[0] != word || is_last);
        match (file.uses.iter().find(binds), module) {
            (Some(_), Some(module)) if !is_last => Some(Found::module(module)),
            (Some(import), _) if import.path.len() > 1 => self.find(at, &import.path),
            (Some(_), None) => None,
            (_, Some(module)) => Some(Found::module(module)),
            (None, None) if file.uses.iter().any(|it| it.path[0] == word) && !is_last => None,
            (None, None) => Some(Found {
                named: at,
                home: self.through_glob(at, word).unwrap_or(at),
                item: Some(word),
            }),
        }
    }

    /// The module that a word may come from by a `pub use …::*`.
    fn through_glob(&self, at: &'a str, word: &'a str) -> Option<&'a str> {
        let globs = self.0[at].uses.iter();
        let globs = globs.filter(|it| it.name == "*" && it.is_public && word != "*");
        let mut modules = globs.filter_map(|it| self.child(at, it.path[it.path.len() - 2]));
        modules.find(|module| {
            let file = &self.0[module];
            let is_exported = |it: &Use| it.is_public && it.name == word;
            let is_imported = file.uses.iter().any(|it| it.name == word);
            let is_own = !is_imported && file.paths.contains(&vec![word]);
            file.uses.iter().any(is_exported) || (is_own && !self.0[at].paths.contains(&vec![word]))
        })
    }

    fn child(&self, parent: &str, name: &str) -> Option<&'a str> {
        let path = format!("{parent}/{name}");
        let found = self.0.get_key_value(path.trim_start_matches('/'));
        found.map(|(module, _)| *module)
    }
}

impl<'a> Found<'a> {
    fn module(module: &'a str) -> Self {
        Self {
            named: module,
            home: module,
            item: None,
        }
    }
}

impl<'a> File<'a> {
    fn read(tokens: &[&'a str]) -> Self {
        let (mut file, mut at) = (Self::default(), 0);
        while let Some(&token) = tokens.get(at) {
            let before = at.checked_sub(1).map_or(";", |before| tokens[before]);
            let after = &tokens[at + 1..];
            at += match token {
                "use" if after[0] != "<" => {
                    1 + file.read_use(after, Vec::new(), ["pub", ")"].contains(&before))
                }
                "impl" if [";", "{", "}", "]", "unsafe"].contains(&before) => {
                    file.extends.push(extended(after));
                    1
                }
                // Its name is no use of it.
                "mod" => 2,
                _ if is_word(token) && before != "." && before != "::" => {
                    let path = path(&tokens[at..]);
                    let length = path.len() * 2 - 1;
                    file.paths.insert(path);
                    length
                }
                _ => 1,
            };
        }
        file
    }

    /// Notes each leaf of the tree at the start of `tokens`, and gives the tree's length.
    fn read_use(&mut self, tokens: &[&'a str], mut path: Path<'a>, is_public: bool) -> usize {
        if tokens[0] == "{" {
            let mut at = 1;
            while tokens[at] != "}" {
                at += self.read_use(&tokens[at..], path.clone(), is_public);
                at += usize::from(tokens[at] == ",");
            }
            return at + 1;
        }
        if tokens[0] != "self" || path.is_empty() {
            path.push(tokens[0]);
        }
        let (name, length) = match tokens[1] {
            "::" => return 2 + self.read_use(&tokens[2..], path, is_public),
            "as" => (tokens[2], 3),
            _ => (path[path.len() - 1], 1),
        };
        self.uses.push(Use {
            path,
            name,
            is_public,
        });
        length
    }
}

/// The words of the path at the start.
fn path<'a>(tokens: &[&'a str]) -> Path<'a> {
    let steps = tokens[1..].chunks_exact(2);
    let steps = steps.take_while(|step| step[0] == "::" && is_word(step[1]));
    let words = std::iter::once(tokens[0]).chain(steps.map(|step| step[1]));
    words.collect()
}

/// The type that an `impl` block is for, from the tokens after that word.
fn extended<'a>(tokens: &[&'a str]) -> Path<'a> {
    let tokens = &tokens[group(tokens, "<", ">")..];
    let mut header = tokens.iter().take_while(|it| !["{", "where"].contains(it));
    let start = header.position(|it| *it == "for").map_or(0, |at| at + 1);
    path(&tokens[start..])
}
